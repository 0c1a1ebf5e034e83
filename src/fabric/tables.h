/*
 * Fills the switches' forwarding tables from a dump of any format, and checks that the dump is of
 * this fabric. An entry starts as ENTRY_NO_DATA and becomes ENTRY_NONE only where the dump vouches
 * for it, so that a gap in a file never looks like a dead end. Whatever returns false has failed
 * `lines`.
 */
#pragma once

#include "fabric/fabric.h"
#include "fabric/lines.h"

#define OTHER_FABRIC "the files are from different fabrics, or were made at different times"

/* The table that is being read. */
struct table {
	bool open;
	const struct fabric_node *node; /* NULL for a switch that the topology lacks */
	uint16_t own_lid;		/* in the topology; 0 for none */
	uint64_t next_lid, rows;
	uint64_t self_lid; /* the first that goes to port 0 */
	unsigned self_line;
};

struct tables {
	struct fabric *fabric;
	struct lines *lines;
	struct table current;
	uint32_t known, strangers; /* tables of switches that the topology has, and lacks */
	uint64_t stranger_guid;	   /* the first */
	unsigned stranger_line;
};

bool tables_open(struct tables *tables, uint64_t guid);
/* For a header that tells the switch's LID. */
bool tables_check_own_lid(struct tables *tables, uint64_t lid);
/* LIDs must ascend. */
bool tables_set(struct tables *tables, uint64_t lid, uint64_t port);
/* Whether the switch keeps the LID that the topology gives it. */
bool tables_judge_own_lid(struct tables *tables, const struct table *table);
/* Does that for the open table, if there is one, and ends it. */
bool tables_close(struct tables *tables);
/* After the last table: a few strangers get a note, and a file of nothing else is refused. */
bool tables_judge_strangers(struct tables *tables);
