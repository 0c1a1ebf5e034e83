/* Collects the nodes and ports of a dump or a scan, checks them, and makes a fabric of them. */
#pragma once

#include "base/error.h"
#include "fabric/fabric.h"

/* Numbers are as wide as they were read; the builder checks their ranges. */
struct node_input {
	uint64_t guid, port_count;
	enum node_kind kind;
	unsigned line;
	char *name;
};

/* One end of a cable, or with `number` 0 a switch's own address. */
struct port_input {
	uint64_t number, guid, lid, lmc;
	uint64_t peer_guid, peer_number;
	struct link_rate rate;
	unsigned line;
	uint32_t node; /* set by the builder */
};

struct builder {
	struct node_input *nodes;
	struct port_input *ports;
	size_t node_count, port_count;
	unsigned bad_line; /* the line at which builder_finish() failed */
};

/* A node may be added repeatedly. A port belongs to the node that was added last. */
bool builder_add_node(struct builder *builder, struct node_input node, const char *name,
		      size_t name_length, struct error *error);
bool builder_add_port(struct builder *builder, struct port_input port, struct error *error);

/* NULL unless every cable is known from both ends and every LID has one owner. */
struct fabric *builder_finish(struct builder *builder, struct error *error);
void builder_free(struct builder *builder);
