/*
 * A switch forwards by destination alone, so the paths of all hosts to one LID form a tree over
 * the switches. Each switch is visited once for each destination, and carries the number of
 * sources behind it. Under adaptive routing that tree gives only the outcomes.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "fabric/load.h"

struct switch_state {
	uint32_t hosts;	    /* the selected hosts that are cabled to this switch */
	uint32_t delivered; /* for each of those: how many destinations it reaches */

	/* For the current destination. */
	uint32_t round;	     /* equals the tree's if the fields below are valid */
	uint32_t link, next; /* the outgoing link and the switch behind it, or NOWHERE */
	uint32_t sources;    /* the hosts whose paths come through here */
	struct path_end end; /* OUTCOME_FORWARDED while it is not known */
};

struct route_tree {
	const struct fabric *fabric;
	struct load *load;
	struct stage stage;
	struct switch_state *switches; /* by node */
	uint32_t *leaves, leaf_count;
	uint32_t *order, order_count; /* every switch comes after its next */
	uint32_t *trail;	      /* the switches that follow() has just passed */
	uint32_t round;		      /* counts the destinations */
};

static struct path_end loop_end(const struct route_tree *tree, uint32_t on_loop, uint16_t lid)
{
	uint32_t lowest = on_loop;

	for (uint32_t node = on_loop; (node = tree->switches[node].next) != on_loop;)
		lowest = MIN(lowest, node);
	return path_end_at(tree->fabric, OUTCOME_LOOP, lowest, lid);
}

/* Follows the tables until the path ends or joins one that is known. */
static void follow(struct route_tree *tree, uint32_t node, uint16_t lid, uint32_t target)
{
	const struct fabric *fabric = tree->fabric;
	struct switch_state *state;
	uint32_t length = 0;

	while ((state = &tree->switches[node])->round != tree->round) {
		enum outcome outcome = path_step(fabric, node, lid, target, &state->link);

		tree->trail[length++] = node;
		state->round = tree->round;
		state->sources = 0;
		state->end = path_end_at(fabric, outcome, node, lid);
		state->next = outcome == OUTCOME_FORWARDED ? fabric->ports[state->link].peer_node
							   : NOWHERE;
		if (state->next != NOWHERE)
			node = state->next;
	}
	struct path_end end =
		state->end.outcome == OUTCOME_FORWARDED ? loop_end(tree, node, lid) : state->end;

	while (length--) {
		tree->switches[tree->trail[length]].end = end;
		tree->order[tree->order_count++] = tree->trail[length];
	}
}

static void trace_to(struct route_tree *tree, uint16_t lid)
{
	struct adaptive *adaptive = tree->stage.adaptive;
	uint32_t target = tree->fabric->lid_owners[lid];
	uint32_t target_switch = tree->fabric->ports[target].peer_node;

	tree->round++;
	tree->order_count = 0;
	for (uint32_t i = 0; i < tree->leaf_count; i++) {
		uint32_t node = tree->leaves[i];
		struct switch_state *leaf = &tree->switches[node];

		follow(tree, node, lid, target);
		leaf->sources = leaf->hosts - (node == target_switch);

		struct path_end end =
			adaptive ? adaptive_end(adaptive, node, leaf->end) : leaf->end;

		load_count_pairs(tree->load, end, leaf->sources);
		if (adaptive && adaptive_carries(end)) {
			adaptive_add(adaptive, node, leaf->sources);
			tree->stage.loads[tree->fabric->ports[target].peer] += leaf->sources;
		} else if (end.outcome != OUTCOME_OK) {
			continue;
		}
		leaf->delivered++;
		/* `delivered` is added to all the leaf's hosts later, but none sends to itself. */
		tree->stage.loads[target] -= node == target_switch;
	}
	while (!adaptive && tree->order_count--) {
		const struct switch_state *state = &tree->switches[tree->order[tree->order_count]];

		if (state->end.outcome != OUTCOME_OK)
			continue;
		tree->stage.loads[state->link] += state->sources;
		if (state->next != NOWHERE)
			tree->switches[state->next].sources += state->sources;
	}
}

/* For a source that is cabled to no switch: it is in no tree, so each of its pairs is traced. */
static void trace_from(struct route_tree *tree, uint16_t source, struct hosts hosts)
{
	uint32_t link;
	struct path path = { .links = &link };

	for (size_t i = 0; i < hosts.count; i++) {
		if (hosts.lids[i] == source)
			continue;
		if (path_trace(tree->fabric, (struct pair){ source, hosts.lids[i] }, &path) ==
		    OUTCOME_OK)
			tree->stage.loads[link]++;
		load_count_pairs(tree->load, path.end, 1);
	}
}

static uint32_t last_node(const struct fabric *fabric, uint16_t lid)
{
	return fabric->ports[fabric->lid_owners[lid]].peer_node;
}

/*
 * By LID, so that a destination's table entries are in the CPU cache from the previous one. Under
 * adaptive routing by switch first, so that the flows to all its hosts are split at once.
 */
static int compare_destinations(const void *left, const void *right, void *context)
{
	const struct fabric *fabric = context;
	uint16_t a = *(const uint16_t *)left, b = *(const uint16_t *)right;
	int order = fabric->adaptive ? COMPARE(last_node(fabric, a), last_node(fabric, b)) : 0;

	return order ? order : COMPARE(a, b);
}

static void trace_all(struct route_tree *tree, struct hosts hosts, struct progress *progress)
{
	const struct fabric *fabric = tree->fabric;

	for (size_t i = 0; i < hosts.count; i++) {
		uint32_t port = fabric->lid_owners[hosts.lids[i]];

		if (!fabric_leads_to_switch(fabric, port))
			trace_from(tree, hosts.lids[i], hosts);
		else if (!tree->switches[fabric->ports[port].peer_node].hosts++)
			tree->leaves[tree->leaf_count++] = fabric->ports[port].peer_node;
	}
	for (size_t i = 0; i < hosts.count; i++) {
		if (fabric->adaptive)
			stage_set_destination(&tree->stage, last_node(fabric, hosts.lids[i]));
		trace_to(tree, hosts.lids[i]);
		progress_report(progress, "tracing", i + 1, hosts.count);
	}
	for (size_t i = 0; i < hosts.count; i++) {
		uint32_t port = fabric->lid_owners[hosts.lids[i]];

		tree->stage.loads[port] += tree->switches[fabric->ports[port].peer_node].delivered;
	}
	for (uint32_t link = 0; fabric->adaptive && link < fabric->port_count; link++)
		tree->stage.split_loads[link] += tree->stage.loads[link];
}

void load_all_pairs(const struct fabric *fabric, struct hosts hosts, struct progress *progress,
		    struct load *load)
{
	struct route_tree tree = {
		.fabric = fabric,
		.load = load,
		.switches = xcalloc(fabric->node_count, sizeof(struct switch_state)),
		.leaves = xcalloc(fabric->switch_count, sizeof(uint32_t)),
		.order = xcalloc(fabric->switch_count, sizeof(uint32_t)),
		.trail = xcalloc(fabric->switch_count, sizeof(uint32_t)),
	};
	struct hosts sorted = { .lids = xcalloc(hosts.count, sizeof(uint16_t)) };

	for (size_t i = 0; i < hosts.count; i++)
		if (hosts.lids[i] != GAP)
			sorted.lids[sorted.count++] = hosts.lids[i];
	qsort_r(sorted.lids, sorted.count, sizeof(uint16_t), compare_destinations, (void *)fabric);
	load_begin(load, &tree.stage, fabric);
	trace_all(&tree, sorted, progress);
	load_add_stage(load, &tree.stage);
	load_end(load, &tree.stage);
	free(sorted.lids);
	free(tree.trail);
	free(tree.order);
	free(tree.leaves);
	free(tree.switches);
}
