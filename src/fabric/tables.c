#include <inttypes.h>

#include "fabric/formats.h"

bool tables_open(struct tables *tables, uint64_t guid)
{
	struct fabric *fabric = tables->fabric;
	uint32_t node = fabric_find_node(fabric, guid);

	tables->current = (struct table){ .open = true };
	if (node == NOWHERE || fabric->nodes[node].kind != NODE_SWITCH) {
		if (!tables->unknown++) {
			tables->unknown_guid = guid;
			tables->unknown_line = tables->lines->number;
		}
		return true;
	}
	tables->known++;
	tables->current.node = &fabric->nodes[node];
	tables->current.own_lid = fabric->ports[fabric->nodes[node].first_port].lid;
	return fabric_add_table(fabric, node) ||
	       lines_fail(tables->lines, "a second table for %s; were two dumps joined?",
			  fabric->nodes[node].name);
}

static bool wrong_own_lid(struct tables *tables, const struct table *table, uint64_t lid,
			  unsigned line)
{
	return lines_fail_at(tables->lines, line,
			     "%s has LID %" PRIu64 " here, but %u in the topology; " OTHER_FABRIC,
			     table->node->name, lid, table->own_lid);
}

bool tables_check_header_lid(struct tables *tables, uint64_t lid)
{
	return !tables->current.own_lid || lid == tables->current.own_lid ||
	       wrong_own_lid(tables, &tables->current, lid, tables->lines->number);
}

bool tables_set(struct tables *tables, uint64_t lid, uint64_t port)
{
	struct table *table = &tables->current;

	if (!table->open)
		return lines_fail(tables->lines,
				  "a route outside any table; its header is missing or damaged");
	if (lid > MAX_LID || port > ENTRY_NONE)
		return lines_reject(tables->lines, "a unicast LID and a port");
	if (lid < table->next_lid)
		return lines_fail(tables->lines,
				  "LID %" PRIu64 " comes after %" PRIu64
				  "; a table's header is missing, or lines are damaged",
				  lid, table->next_lid - 1);
	table->next_lid = lid + 1;
	table->rows++;
	if (!table->node || !lid || lid >= tables->fabric->lid_limit)
		return true;
	if (port > table->node->port_count && port < ENTRY_NO_DATA)
		return lines_fail(tables->lines,
				  "%s has no port %" PRIu64 " in the topology; " OTHER_FABRIC,
				  table->node->name, port);
	if (!port && !table->self_lid) {
		table->self_lid = lid;
		table->self_line = tables->lines->number;
	}
	table->node->table[lid] = (uint8_t)port;
	return true;
}

bool tables_check_self_route(struct tables *tables, const struct table *table)
{
	/*
	 * A switch that sends another LID to port 0 has a routing fault. But if it also doesn't
	 * send its own LID there, the routes are not of this topology.
	 */
	if (table->own_lid && table->self_lid && table->node->table[table->own_lid] != 0)
		return wrong_own_lid(tables, table, table->self_lid, table->self_line);
	return true;
}

bool tables_close(struct tables *tables)
{
	bool was_open = tables->current.open;

	tables->current.open = false;
	return !was_open || tables_check_self_route(tables, &tables->current);
}

void tables_check_unknown(struct tables *tables)
{
	if (tables->unknown && !tables->known)
		lines_fail_at(tables->lines, tables->unknown_line,
			      "neither switch 0x%016" PRIx64
			      " nor any other in this file is in the topology; " OTHER_FABRIC,
			      tables->unknown_guid);
	else if (tables->unknown)
		fabric_note(
			tables->fabric,
			"tables ignored because the topology lacks their switches: %u, such as 0x%016" PRIx64,
			tables->unknown, tables->unknown_guid);
}
