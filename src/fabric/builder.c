#include "fabric/builder.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"

/* What some adapters have until the subnet manager gives them a LID. */
enum {
	PERMISSIVE_LID = 0xffff
};

bool builder_add_node(struct builder *builder, struct node_input node, const char *name,
		      size_t name_length)
{
	struct error *error = &builder->error;

	if (node.port_count < 1 || node.port_count > MAX_NODE_PORTS)
		return fail(error, "a node must have 1 to %d ports", MAX_NODE_PORTS);
	/*
	 * opensm-subnet.lst repeats a node for each of its cables, in any order, so this count can
	 * be as high as that of the ports. store_node() checks MAX_NODES itself.
	 */
	if (builder->node_count == MAX_FABRIC_PORTS)
		return fail(error, "more than %d nodes", MAX_NODES);
	if (builder->node_count) {
		const struct node_input *last = &builder->nodes[builder->node_count - 1];

		if (last->guid == node.guid && last->kind == node.kind &&
		    last->port_count == node.port_count)
			return true;
	}
	node.line = builder->line;
	node.name = node_name_clean(name, name_length, node.guid);
	*ARRAY_APPEND(builder->nodes, builder->node_count) = node;
	return true;
}

bool builder_add_port(struct builder *builder, struct port_input port)
{
	struct error *error = &builder->error;

	if (!builder->node_count)
		return fail(error,
			    "a port comes before any node; the start of the file is missing");
	const struct node_input *node = &builder->nodes[builder->node_count - 1];

	if (port.number > node->port_count || (!port.number && node->kind != NODE_SWITCH))
		return fail(error, "%s has no port %" PRIu64, node->name, port.number);
	if (port.lid == PERMISSIVE_LID)
		port.lid = 0;
	if (port.lid > MAX_LID || port.lmc > MAX_LMC || port.lid + (1U << port.lmc) - 1 > MAX_LID)
		return fail(error, "LID %" PRIu64 " with LMC %" PRIu64 " is no unicast address",
			    port.lid, port.lmc);
	/* Twice the limit, since opensm-subnet.lst repeats a switch's port 0 with each cable. */
	if (builder->port_count == 2 * (size_t)MAX_FABRIC_PORTS)
		return fail(error, "more than %d ports", MAX_FABRIC_PORTS);
	port.line = builder->line;
	port.node = (uint32_t)builder->node_count - 1;
	*ARRAY_APPEND(builder->ports, builder->port_count) = port;
	return true;
}

static int compare_nodes(const void *left, const void *right)
{
	const struct node_input *a = left, *b = right;

	return a->guid != b->guid ? COMPARE(a->guid, b->guid) : COMPARE(a->line, b->line);
}

static bool store_node(struct fabric *fabric, const struct node_input *node, struct error *error)
{
	struct fabric_node *next = &fabric->nodes[fabric->node_count];

	if (fabric->node_count && next[-1].guid == node->guid)
		return (next[-1].kind == node->kind && next[-1].port_count == node->port_count) ||
		       fail(error, "%s has the GUID of %s", node->name, next[-1].name);
	*next = (struct fabric_node){ .guid = node->guid,
				      .description = xstrdup(node->name),
				      .name = xstrdup(node->name),
				      .first_port = fabric->port_count,
				      .port_count = (uint8_t)node->port_count,
				      .kind = (uint8_t)node->kind };
	fabric->node_count++;
	fabric->switch_count += node->kind == NODE_SWITCH;
	fabric->port_count += next->port_count + 1U;
	if (fabric->node_count > MAX_NODES || fabric->switch_count > MAX_SWITCHES ||
	    fabric->port_count > MAX_FABRIC_PORTS)
		return fail(
			error,
			"the fabric is too large: the limits are %d nodes, %d switches and %d ports",
			MAX_NODES, MAX_SWITCHES, MAX_FABRIC_PORTS);
	return true;
}

static bool store_nodes(struct fabric *fabric, struct builder *builder)
{
	struct node_input *sorted = xcopy(builder->nodes, builder->node_count, sizeof(*sorted));
	bool fine = true;

	qsort(sorted, builder->node_count, sizeof(*sorted), compare_nodes);
	fabric->nodes = xcalloc(builder->node_count, sizeof(*fabric->nodes));
	builder->line = 0; /* without a node, no line is to blame */
	for (size_t i = 0; fine && i < builder->node_count; i++) {
		builder->line = sorted[i].line;
		fine = store_node(fabric, &sorted[i], &builder->error);
	}
	free(sorted);
	return fine;
}

static void allocate_ports_and_lids(struct fabric *fabric, const struct builder *builder)
{
	uint64_t top_lid = 0;

	for (size_t i = 0; i < builder->port_count; i++)
		top_lid = MAX(top_lid, builder->ports[i].lid);
	/* With room for further LIDs, also where the topology has no LMC. */
	fabric->lid_limit = (uint32_t)MIN(top_lid + (1 << MAX_LMC), MAX_LID + 1);
	fabric->lid_owners = xcalloc(fabric->lid_limit, sizeof(*fabric->lid_owners));
	fabric->blank_table = xcalloc(fabric->lid_limit, 1);
	for (uint32_t lid = 0; lid < fabric->lid_limit; lid++) {
		fabric->lid_owners[lid] = NOWHERE;
		fabric->blank_table[lid] = ENTRY_NO_DATA;
	}
	fabric->ports = xcalloc(fabric->port_count, sizeof(*fabric->ports));
	for (uint32_t i = 0; i < fabric->node_count; i++) {
		struct fabric_node *node = &fabric->nodes[i];

		if (node->kind == NODE_SWITCH)
			node->table = fabric->blank_table;
		for (uint8_t number = 0; number <= node->port_count; number++)
			fabric->ports[node->first_port + number] = (struct fabric_port){
				.node = i, .number = number, .peer = NOWHERE, .peer_node = NOWHERE
			};
	}
}

static bool set_address(struct fabric *fabric, uint32_t index, const struct port_input *input,
			struct error *error)
{
	struct fabric_port *port = &fabric->ports[index];
	const char *name = fabric->nodes[port->node].name;

	if (port->lid && port->lid != input->lid)
		return fail(error, "%s had LID %u on an earlier line", name, port->lid);
	port->guid = input->guid;
	port->lid = (uint16_t)input->lid;
	port->lmc = (uint8_t)input->lmc;
	for (uint32_t lid = port->lid; lid && lid < port->lid + (1U << port->lmc); lid++) {
		uint32_t *owner = &fabric->lid_owners[lid];

		if (*owner != NOWHERE && *owner != index)
			return fail(error, "both %s and %s have LID %u",
				    fabric_node_of(fabric, *owner)->name, name, lid);
		*owner = index;
	}
	return true;
}

static bool connect_cable(struct fabric *fabric, uint32_t index, const struct port_input *input,
			  struct error *error)
{
	struct fabric_port *port = &fabric->ports[index];
	const char *name = fabric->nodes[port->node].name;

	if (!port->number)
		return true;
	uint32_t node = fabric_find_node(fabric, input->peer_guid);

	if (node == NOWHERE)
		return fail(error,
			    "the topology is truncated: %s[%u] leads to node 0x%016" PRIx64
			    ", which it never describes",
			    name, port->number, input->peer_guid);
	if (!input->peer_number || input->peer_number > fabric->nodes[node].port_count)
		return fail(error, "%s has no port %" PRIu64, fabric->nodes[node].name,
			    input->peer_number);
	uint32_t peer = fabric->nodes[node].first_port + (uint32_t)input->peer_number;

	if (peer == index || (port->peer != NOWHERE && port->peer != peer))
		return fail(error, "%s[%u] has two cables; is a GUID used twice?", name,
			    port->number);
	port->peer = peer;
	port->peer_node = node;
	port->rate = input->rate;
	return true;
}

static bool check_far_end(struct fabric *fabric, uint32_t index, const struct port_input *input,
			  struct error *error)
{
	if (!input->number)
		return true;
	uint32_t back = fabric->ports[fabric->ports[index].peer].peer;

	if (back == NOWHERE)
		return fail(error,
			    "the topology is truncated: it has the cable %s from this end only",
			    link_label(fabric, index).text);
	return back == index ||
	       fail(error, "the far end of %s has another cable; is a GUID used twice?",
		    link_label(fabric, index).text);
}

typedef bool port_step(struct fabric *fabric, uint32_t index, const struct port_input *input,
		       struct error *error);

static bool each_port(struct fabric *fabric, struct builder *builder, port_step *step)
{
	for (size_t i = 0; i < builder->port_count; i++) {
		const struct port_input *input = &builder->ports[i];
		uint32_t node = fabric_find_node(fabric, builder->nodes[input->node].guid);

		builder->line = input->line;
		if (!step(fabric, fabric->nodes[node].first_port + (uint32_t)input->number, input,
			  &builder->error))
			return false;
	}
	return true;
}

static bool build(struct fabric *fabric, struct builder *builder)
{
	struct error *error = &builder->error;

	if (*error->text || !store_nodes(fabric, builder))
		return false;
	allocate_ports_and_lids(fabric, builder);
	if (!each_port(fabric, builder, set_address) ||
	    !each_port(fabric, builder, connect_cable) ||
	    !each_port(fabric, builder, check_far_end))
		return false;
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		fabric->cable_count += fabric->ports[port].peer < port;
		fabric->host_count += fabric_is_host(fabric, port);
	}
	if (!fabric->cable_count)
		return fail(error, "the topology is truncated: it has no cables");
	/* With no pairs none is undeliverable, so a dead fabric would pass for a sound one. */
	return fabric->host_count || fail(error, "no host has a LID; is a subnet manager running?");
}

struct fabric *builder_finish(struct builder *builder)
{
	struct fabric *fabric = xcalloc(1, sizeof(*fabric));
	bool fine = build(fabric, builder);

	for (size_t i = 0; i < builder->node_count; i++)
		free(builder->nodes[i].name);
	free(builder->nodes);
	free(builder->ports);
	if (fine)
		return fabric;
	fabric_free(fabric);
	return NULL;
}
