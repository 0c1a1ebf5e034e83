/* A topology as its source tells it, node by node, before it is checked and becomes a fabric. */
#pragma once

#include "base/error.h"
#include "fabric/fabric.h"

/* Numbers are as wide as they were read; the draft checks their ranges. */
struct draft_node {
	uint64_t guid, port_count;
	enum node_kind kind;
	unsigned line;
	char *name;
};

/* One end of a cable, or with `number` 0 a switch's own address. */
struct draft_port {
	uint64_t number, guid, lid, lmc;
	uint64_t peer_guid, peer_number;
	struct link_rate rate;
	unsigned line;
	uint32_t node; /* set by the draft */
};

struct draft {
	struct draft_node *nodes;
	struct draft_port *ports;
	size_t node_count, port_count;
	unsigned bad_line; /* what draft_finish() objects to */
};

/* A node may come many times. A port belongs to the node that was added last. */
bool draft_add_node(struct draft *draft, struct draft_node node, const char *name,
		    size_t name_length, struct error *error);
bool draft_add_port(struct draft *draft, struct draft_port port, struct error *error);

/* NULL unless every cable is known from both ends and every LID has one owner. */
struct fabric *draft_finish(struct draft *draft, struct error *error);
void draft_free(struct draft *draft);
