#include "fabric/figures.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "fabric/ranking.h"

/* Between hosts no LID is unknown, so these are all the faults of a route. */
static const enum fabric_loss losses[OUTCOME_COUNT] = {
	[OUTCOME_NO_ENTRY] = LOSS_NO_ENTRY,
	[OUTCOME_LINK_DOWN] = LOSS_LINK_DOWN,
	[OUTCOME_LOOP] = LOSS_LOOP,
	[OUTCOME_WRONG_HOST] = LOSS_WRONG_HOST,
	[OUTCOME_WRONG_SWITCH] = LOSS_WRONG_SWITCH,
	[OUTCOME_DETOUR] = LOSS_DETOUR,
};

static void list_nodes(struct fabric_figures *figures, const struct fabric *fabric)
{
	figures->node_count = fabric->node_count;
	figures->nodes = xcalloc(fabric->node_count, sizeof(*figures->nodes));
	for (uint32_t i = 0; i < fabric->node_count; i++) {
		struct node_row *row = &figures->nodes[i];

		row->guid = fabric->nodes[i].guid;
		row->is_switch = fabric->nodes[i].kind == NODE_SWITCH;
		row->name = xstrdup(fabric->nodes[i].name);
		TEXT_COPY(row->guid_text, guid_label(row->guid).text);
	}
	for (uint32_t link = 0; link < fabric->port_count; link++) {
		const struct fabric_port *port = &fabric->ports[link];

		if (port->peer != NOWHERE && !fabric_lacks_lid(fabric, port->peer))
			figures->nodes[port->node].has_active_link = true;
	}
}

static void list_links(struct fabric_figures *figures, const struct fabric *fabric,
		       const struct load *load, bool is_shift)
{
	figures->links = xcalloc(2 * (size_t)fabric->cable_count, sizeof(*figures->links));
	for (uint32_t link = 0; link < fabric->port_count; link++) {
		const struct fabric_port *port = &fabric->ports[link];
		int32_t mbps = (int32_t)rate_nominal_mbps(port->rate);

		if (!fabric_starts_at_switch(fabric, link))
			continue;
		figures->links[figures->link_count++] = (struct link_row){
			.node = &figures->nodes[port->node],
			.peer = &figures->nodes[port->peer_node],
			.port = port->number,
			.peer_port = fabric->ports[port->peer].number,
			.speed_mbps = mbps ? mbps : -1,
			.routes = load->routes[link],
			.worst_flows = is_shift ? (int32_t)load->peaks[link] : -1,
		};
	}
}

static struct cable_rate cable_rate_of(struct link_rate rate)
{
	struct cable_rate result = { rate_data_mbps(rate), "" };

	TEXT_COPY(result.name, rate_label(rate).text);
	return result;
}

/*
 * Lists each cable once, by the first of its two links that leaves a switch. find_slow_cables() has
 * the same order, so one pass merges the two lists.
 */
static void list_cables(struct fabric_figures *figures, const struct fabric *fabric)
{
	struct link_list slow = find_slow_cables(fabric);
	size_t next_slow = 0;

	figures->cable_rows = xcalloc(fabric->cable_count, sizeof(*figures->cable_rows));
	for (uint32_t link = 0; link < fabric->port_count; link++) {
		const struct fabric_port *port = &fabric->ports[link];
		struct cable_rate usual = { 0 };

		if (next_slow < slow.count && slow.links[next_slow].link == link)
			usual = cable_rate_of(slow.links[next_slow++].usual);
		if (!fabric_starts_at_switch(fabric, link) ||
		    !figures->nodes[port->node].has_active_link ||
		    (fabric_leads_to_switch(fabric, link) && port->peer < link))
			continue;
		struct cable_row *row = &figures->cable_rows[figures->cable_row_count++];

		row->id = (struct cable_id){ fabric_port_id(fabric, link),
					     fabric_port_id(fabric, port->peer) };
		row->peer = &figures->nodes[port->peer_node];
		row->usual = usual;
		if (!fabric_lacks_lid(fabric, port->peer))
			row->rate = cable_rate_of(port->rate);
	}
	free(slow.links);
}

static void list_without_lid(struct fabric_figures *figures, const struct fabric *fabric)
{
	figures->ports_without_lid =
		xcalloc(fabric_count_without_lid(fabric), sizeof(*figures->ports_without_lid));
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		if (!fabric_lacks_lid(fabric, port))
			continue;
		if (!figures->without_lid)
			TEXT_COPY(figures->first_without_lid, link_label(fabric, port).text);
		figures->ports_without_lid[figures->without_lid++] = fabric_port_id(fabric, port);
	}
}

/* FNV-1a, by words. Hosts come and go all the time, so their cables count only if they are slow. */
static uint64_t hash_cabling(const struct fabric_figures *figures)
{
	uint64_t hash = 0xcbf29ce484222325 ^ (figures->without_lid > 0);

	for (size_t i = 0; i < figures->cable_row_count; i++) {
		const struct cable_row *row = &figures->cable_rows[i];
		const uint64_t words[] = { row->id.near.guid, row->id.near.number, row->id.far.guid,
					   row->id.far.number, row->rate.mbps };

		if (row->peer->is_switch || row->usual.mbps)
			for (size_t word = 0; word < COUNT_OF(words); word++)
				hash = (hash ^ words[word]) * 0x100000001b3;
	}
	return hash;
}

static void list_dead_ends(struct fabric_figures *figures, const struct fabric *fabric,
			   const struct faults *faults)
{
	figures->dead_ends = xcalloc(faults->count, sizeof(*figures->dead_ends));
	for (size_t i = 0; i < faults->count; i++) {
		struct path_end end = faults->groups[i].end;

		if (end.node != NOWHERE &&
		    (end.outcome == OUTCOME_LINK_DOWN || end.outcome == OUTCOME_DETOUR))
			figures->dead_ends[figures->dead_end_count++] =
				(struct node_port){ fabric->nodes[end.node].guid, end.port };
	}
	ARRAY_SORT(figures->dead_ends, figures->dead_end_count, node_port_compare);
}

static int compare_faults(const void *left, const void *right)
{
	const struct fault *a = left, *b = right;

	if (outcome_is_loss(a->end.outcome) != outcome_is_loss(b->end.outcome))
		return outcome_is_loss(a->end.outcome) ? -1 : 1;
	if (a->pairs != b->pairs)
		return COMPARE(b->pairs, a->pairs);
	return a->end.node != b->end.node ? COMPARE(a->end.node, b->end.node)
					  : a->end.lid - b->end.lid;
}

static void list_faults(struct fabric_figures *figures, const struct fabric *fabric,
			struct faults *faults)
{
	size_t count = 0;

	/* Pairs without data come last, and are no faults. */
	while (count < faults->count && losses[faults->groups[count].end.outcome])
		count++;
	ARRAY_SORT(faults->groups, count, compare_faults);
	figures->fault_count = MIN(count, FABRIC_FAULT_ROWS);
	figures->faults = xcalloc(figures->fault_count, sizeof(*figures->faults));
	for (uint32_t i = 0; i < figures->fault_count; i++) {
		struct path_end end = faults->groups[i].end;

		figures->faults[i] = (struct fault_row){
			.rank = i + 1,
			.loss = losses[end.outcome],
			.node = end.node == NOWHERE ? NULL : &figures->nodes[end.node],
			.destination =
				&figures->nodes[fabric->ports[fabric->lid_owners[end.lid]].node],
			.port = end.node == NOWHERE || end.port == ENTRY_NONE ? -1 : end.port,
			.lid = end.lid,
			.pairs = faults->groups[i].pairs,
		};
		TEXT_COPY(figures->faults[i].text, path_end_label(fabric, end).text);
	}
}

struct fabric_figures *figures_compute(const struct fabric *fabric, bool with_shift,
				       struct progress *progress)
{
	struct fabric_figures *figures = fabric_figures_hold(xcalloc(1, sizeof(*figures)));
	struct hosts hosts = hosts_in_order(fabric, with_shift ? ORDER_TOPOLOGY : ORDER_LID);
	struct traffic shift = traffic_shift(hosts);
	struct load load;

	/* The stages of a shift have each pair once, so they also count all pairs. */
	if (with_shift)
		load_traffic(fabric, &shift, &(struct load_options){ .progress = progress }, &load);
	else
		load_all_pairs(fabric, hosts, progress, &load);

	figures->switches = fabric->switch_count;
	figures->hosts = fabric->host_count;
	figures->cables = fabric->cable_count;
	figures->worst_flows = with_shift ? (int32_t)load_worst(&load) : -1;
	figures->delivered = load.outcomes[OUTCOME_OK];
	figures->undeliverable = load_undeliverable(&load);
	figures->no_data = load.outcomes[OUTCOME_NO_DATA];
	for (size_t outcome = 0; outcome < OUTCOME_COUNT; outcome++)
		if (losses[outcome])
			figures->lost[losses[outcome]] = load.outcomes[outcome];
	list_nodes(figures, fabric);
	list_links(figures, fabric, &load, with_shift);
	list_cables(figures, fabric);
	list_without_lid(figures, fabric);
	figures->cabling_hash = hash_cabling(figures);
	list_dead_ends(figures, fabric, &load.faults);
	list_faults(figures, fabric, &load.faults);
	if (with_shift) {
		figures->load_count = load.link_histogram.count;
		figures->loads = xcopy(load.link_histogram.bars, figures->load_count,
				       sizeof(*figures->loads));
		figures->stage_count = load.stage_histogram.count;
		figures->stages = xcopy(load.stage_histogram.bars, figures->stage_count,
					sizeof(*figures->stages));
	}
	load_free(&load);
	traffic_free(&shift);
	free(hosts.lids);
	return figures;
}
