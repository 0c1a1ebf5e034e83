/*
 * The reader of each format, for dump.c. Each starts at `line`, by which its format was recognized,
 * and leaves the cause of a failure in `lines`. Only the first cause counts there, so a check that
 * comes after a failure does no harm; and what was read is then to be freed.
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
	uint64_t top_lid;  /* the last that the table covers */
	uint64_t self_lid; /* the first that goes to port 0 */
	unsigned self_line;
};

/*
 * Fills the switches' forwarding tables from a dump of any format, and checks that the dump is of
 * this fabric. An entry starts as ENTRY_NO_DATA and becomes ENTRY_NONE only where the dump says
 * so, so that a gap in a file never looks like a dead end. A function that returns false has set
 * the error of `lines`.
 */
struct tables {
	struct fabric *fabric;
	struct lines *lines;
	struct table current;
	uint32_t known, unknown; /* tables of switches that the topology has, and lacks */
	uint64_t unknown_guid;	 /* the first */
	unsigned unknown_line;
};

bool tables_open(struct tables *tables, uint64_t guid);
/* For a header that gives the switch's LID. */
bool tables_check_header_lid(struct tables *tables, uint64_t lid);
/* LIDs must ascend. */
bool tables_set(struct tables *tables, uint64_t lid, uint64_t port);
/* Whether the switch routes the LID that the topology gives it to its own port 0. */
bool tables_check_self_route(struct tables *tables, const struct table *table);
/* Ends the open table, if there is one, and checks it with tables_check_self_route(). */
bool tables_close(struct tables *tables);
/* After the last table: unknown switches get a note, and a file of only such is refused. */
void tables_check_unknown(struct tables *tables);

/* How a node's line begins in ibnetdiscover's syntax, by enum node_kind. */
extern const char *const node_keywords[];

/* Also for a saved topology, which has the same syntax. */
struct fabric *ibnetdiscover_read(struct lines *lines, const char *line);
struct fabric *subnet_list_read(struct lines *lines, const char *line);

void lfts_read(struct tables *tables, const char *line);
void fdbs_read(struct tables *tables, const char *line);
void saved_routes_read(struct tables *tables, const char *line);

/* For the line that starts a saved file: checks its version and takes its id. */
bool saved_id_read(struct lines *lines, const char *line, uint64_t *id);

/* scan_unsigned() for the numbers of a route, inline. One that is too long is no number. */
static inline const char *scan_digits(const char *text, unsigned base, uint64_t *value)
{
	/* One more than each digit's value. */
	static const uint8_t digits[256] = {
		['0'] = 1, 2,  3,  4,  5,  6,	       7,  8,  9,  10, ['A'] = 11,
		12,	   13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16
	};
	uint64_t sum = 0;
	size_t length = 0;

	for (unsigned digit; (digit = digits[(uint8_t)text[length]] - 1U) < base; length++)
		sum = sum * base + digit;
	*value = sum;
	return length && length < 16 ? text + length : NULL;
}

/* "0x0001 005" or "0x0001 : 005". There are millions, which is too many for match(). */
static inline const char *scan_route(const char *line, uint64_t *lid, uint64_t *port)
{
	const char *text = scan_digits(line + 2, 16, lid);

	if (!text)
		return NULL;
	while (*text == ' ' || *text == '\t' || *text == ':')
		text++;
	return scan_digits(text, 10, port);
}
