#include "fabric/figures.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "fabric/load.h"

/* Between hosts no LID is unknown, so these are all the ways to be undeliverable. */
static const enum fabric_loss losses[OUTCOME_COUNT] = {
	[OUTCOME_NO_ENTRY] = LOSS_NO_ENTRY,
	[OUTCOME_LINK_DOWN] = LOSS_LINK_DOWN,
	[OUTCOME_LOOP] = LOSS_LOOP,
	[OUTCOME_WRONG_HOST] = LOSS_WRONG_HOST,
	[OUTCOME_WRONG_SWITCH] = LOSS_WRONG_SWITCH,
};

static void list_nodes(struct fabric_figures *figures, const struct fabric *fabric)
{
	figures->node_count = fabric->node_count;
	figures->nodes = xcalloc(fabric->node_count, sizeof(*figures->nodes));
	for (uint32_t i = 0; i < fabric->node_count; i++) {
		struct node_row *row = &figures->nodes[i];

		row->guid = fabric->nodes[i].guid;
		row->name = xstrdup(fabric->nodes[i].name);
		TEXT_COPY(row->guid_text, guid_label(row->guid).text);
	}
}

static void list_links(struct fabric_figures *figures, const struct fabric *fabric,
		       const struct load *load, bool is_shift)
{
	figures->links = xcalloc(2 * (size_t)fabric->cable_count, sizeof(*figures->links));
	for (uint32_t link = 0; link < fabric->port_count; link++) {
		const struct fabric_port *port = &fabric->ports[link];
		int32_t mbps = (int32_t)rate_nominal_mbps(port->rate);

		if (port->peer == NOWHERE || fabric->nodes[port->node].kind != NODE_SWITCH)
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

static int compare_faults(const void *left, const void *right)
{
	const struct fault *a = left, *b = right;

	if (a->pairs != b->pairs)
		return a->pairs > b->pairs ? -1 : 1;
	if (a->end.node != b->end.node)
		return a->end.node < b->end.node ? -1 : 1;
	return a->end.lid - b->end.lid;
}

static void list_faults(struct fabric_figures *figures, const struct fabric *fabric,
			struct faults *faults)
{
	size_t count = 0;

	/* Pairs without data come last, and are no faults. */
	while (count < faults->count && losses[faults->groups[count].end.outcome])
		count++;
	if (count)
		qsort(faults->groups, count, sizeof(*faults->groups), compare_faults);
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

static struct fabric_figures *figures_of(const struct fabric *fabric, struct load *load,
					 bool is_shift)
{
	struct fabric_figures *figures = fabric_figures_hold(xcalloc(1, sizeof(*figures)));

	figures->switches = fabric->switch_count;
	figures->hosts = fabric->host_count;
	figures->cables = fabric->cable_count;
	figures->worst_flows = is_shift ? (int32_t)load_worst(load) : -1;
	figures->delivered = load->outcomes[OUTCOME_OK];
	figures->undeliverable = load_undeliverable(load);
	figures->no_data = load->outcomes[OUTCOME_NO_DATA];
	for (size_t outcome = 0; outcome < OUTCOME_COUNT; outcome++)
		if (losses[outcome])
			figures->lost[losses[outcome]] = load->outcomes[outcome];
	list_nodes(figures, fabric);
	list_links(figures, fabric, load, is_shift);
	list_faults(figures, fabric, &load->faults);
	if (is_shift) {
		const struct histogram *links = &load->link_histogram,
				       *stages = &load->stage_histogram;

		figures->load_count = links->count;
		figures->loads = xcopy(links->bars, links->count, sizeof(*links->bars));
		figures->stage_count = stages->count;
		figures->stages = xcopy(stages->bars, stages->count, sizeof(*stages->bars));
	}
	return figures;
}

struct fabric_figures *figures_compute(const struct fabric *fabric, bool with_shift,
				       struct progress *progress)
{
	struct hosts hosts = hosts_in_order(fabric, with_shift ? ORDER_TOPOLOGY : ORDER_LID);
	struct traffic shift = traffic_shift(hosts);
	struct load load;

	/* The stages of a shift have each pair once, so they also count all pairs. */
	if (with_shift)
		load_traffic(fabric, &shift, &(struct load_options){ .progress = progress }, &load);
	else
		load_all_pairs(fabric, hosts, progress, &load);

	struct fabric_figures *figures = figures_of(fabric, &load, with_shift);

	load_free(&load);
	traffic_free(&shift);
	free(hosts.lids);
	return figures;
}
