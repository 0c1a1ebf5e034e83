/* Collects the nodes and ports of a dump or a scan, checks them, and makes a fabric of them. */
#pragma once

#include "base/error.h"
#include "fabric/fabric.h"

/* Numbers are as wide as they were read; the builder checks their ranges. */
struct node_input {
	uint64_t guid, port_count;
	enum node_kind kind;

	/* Set by the builder. */
	unsigned line;
	char *name;
};

/* One end of a cable, or with `number` 0 a switch's own address. */
struct port_input {
	uint64_t number, guid, lid, lmc;
	uint64_t peer_guid, peer_number;
	struct link_rate rate;

	/* Set by the builder. */
	unsigned line;
	uint32_t node;
};

/* All zero at first. */
struct builder {
	unsigned line; /* the caller sets it before it adds; after a failure, where the cause is */
	struct error error;
	struct node_input *nodes;
	struct port_input *ports;
	size_t node_count, port_count;
};

/* A node may be added repeatedly. A port belongs to the node that was added last. */
bool builder_add_node(struct builder *builder, struct node_input node, const char *name,
		      size_t name_length);
bool builder_add_port(struct builder *builder, struct port_input port);

/*
 * Makes the fabric, and frees what was added. Returns NULL if `error` is set already, if a cable is
 * known from one end only, or if a LID has two owners.
 */
struct fabric *builder_finish(struct builder *builder);
