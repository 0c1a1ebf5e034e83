/*
 * A switch forwards by destination alone, so the paths of all hosts to one LID form a tree over
 * the switches. Each switch is visited once for each destination, and carries the number of
 * sources behind it.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "fabric/load.h"

struct visit {
	uint32_t hosts;	    /* the chosen ones that are cabled to this switch */
	uint32_t delivered; /* for each of those: how many destinations it reaches */

	/* For the current destination. */
	uint32_t round;	      /* the sweep's, once the rest is valid */
	uint32_t link, next;  /* the way on and the switch there, or NOWHERE */
	uint32_t sources;     /* the hosts whose paths come through here */
	struct ending ending; /* OUTCOME_ONWARD while it is not known */
};

struct sweep {
	const struct fabric *fabric;
	struct load *load;
	struct stage stage;
	struct visit *visits; /* by node */
	uint32_t *leaves, leaf_count;
	uint32_t *order, order_count; /* every switch comes after its next */
	uint32_t *trail;	      /* the switches that follow() has just passed */
	uint32_t round;		      /* counts the destinations */
};

static struct ending loop_ending(const struct sweep *sweep, uint32_t on_loop, uint16_t lid)
{
	uint32_t lowest = on_loop;

	for (uint32_t node = on_loop; (node = sweep->visits[node].next) != on_loop;)
		lowest = MIN(lowest, node);
	return path_ending(sweep->fabric, OUTCOME_LOOP, lowest, lid);
}

/* Follows the tables until the path ends or joins one that is known. */
static void follow(struct sweep *sweep, uint32_t node, uint16_t lid, uint32_t target)
{
	const struct fabric *fabric = sweep->fabric;
	struct visit *visit;
	uint32_t length = 0;

	while ((visit = &sweep->visits[node])->round != sweep->round) {
		enum outcome outcome = path_step(fabric, node, lid, target, &visit->link);

		sweep->trail[length++] = node;
		visit->round = sweep->round;
		visit->sources = 0;
		visit->ending = path_ending(fabric, outcome, node, lid);
		visit->next =
			outcome == OUTCOME_ONWARD ? fabric->ports[visit->link].peer_node : NOWHERE;
		if (visit->next != NOWHERE)
			node = visit->next;
	}
	struct ending ending = visit->ending.outcome == OUTCOME_ONWARD
				       ? loop_ending(sweep, node, lid)
				       : visit->ending;

	while (length--) {
		sweep->visits[sweep->trail[length]].ending = ending;
		sweep->order[sweep->order_count++] = sweep->trail[length];
	}
}

static void count_pairs(struct load *load, struct ending ending, uint32_t pairs)
{
	load->outcomes[ending.outcome] += pairs;
	if (ending.outcome != OUTCOME_OK && pairs)
		faults_add(&load->faults, ending, pairs);
}

static void sweep_to(struct sweep *sweep, uint16_t lid)
{
	uint32_t target = sweep->fabric->lid_owners[lid];
	uint32_t home = sweep->fabric->ports[target].peer_node;

	sweep->round++;
	sweep->order_count = 0;
	for (uint32_t i = 0; i < sweep->leaf_count; i++) {
		uint32_t node = sweep->leaves[i];
		struct visit *leaf = &sweep->visits[node];

		follow(sweep, node, lid, target);
		leaf->sources = leaf->hosts - (node == home);
		count_pairs(sweep->load, leaf->ending, leaf->sources);
		if (leaf->ending.outcome != OUTCOME_OK)
			continue;
		leaf->delivered++;
		/* `delivered` is added to all the leaf's hosts later, but none sends to itself. */
		sweep->stage.loads[target] -= node == home;
	}
	while (sweep->order_count--) {
		const struct visit *visit = &sweep->visits[sweep->order[sweep->order_count]];

		if (visit->ending.outcome != OUTCOME_OK)
			continue;
		sweep->stage.loads[visit->link] += visit->sources;
		if (visit->next != NOWHERE)
			sweep->visits[visit->next].sources += visit->sources;
	}
}

/* A host that is cabled to another has no switch to stand for it. */
static void trace_from(struct sweep *sweep, uint16_t source, struct hosts hosts)
{
	uint32_t link;
	struct path path = { .links = &link };

	for (size_t i = 0; i < hosts.count; i++) {
		if (hosts.lids[i] == source)
			continue;
		if (path_trace(sweep->fabric, (struct pair){ source, hosts.lids[i] }, &path) ==
		    OUTCOME_OK)
			sweep->stage.loads[link]++;
		count_pairs(sweep->load, path.ending, 1);
	}
}

static int compare_lids(const void *left, const void *right)
{
	return *(const uint16_t *)left - *(const uint16_t *)right;
}

static void sweep_all(struct sweep *sweep, struct hosts hosts, progress_fn *progress)
{
	const struct fabric *fabric = sweep->fabric;

	for (size_t i = 0; i < hosts.count; i++) {
		uint32_t port = fabric->lid_owners[hosts.lids[i]];

		if (!fabric_leads_to_switch(fabric, port))
			trace_from(sweep, hosts.lids[i], hosts);
		else if (!sweep->visits[fabric->ports[port].peer_node].hosts++)
			sweep->leaves[sweep->leaf_count++] = fabric->ports[port].peer_node;
	}
	for (size_t i = 0; i < hosts.count; i++) {
		sweep_to(sweep, hosts.lids[i]);
		if (progress)
			progress("tracing", i + 1, hosts.count);
	}
	for (size_t i = 0; i < hosts.count; i++) {
		uint32_t port = fabric->lid_owners[hosts.lids[i]];

		sweep->stage.loads[port] += sweep->visits[fabric->ports[port].peer_node].delivered;
	}
	for (uint32_t link = 0; link < fabric->port_count; link++)
		if (sweep->stage.loads[link])
			sweep->stage.busy[sweep->stage.busy_count++] = link;
}

void load_all_pairs(const struct fabric *fabric, struct hosts hosts, progress_fn *progress,
		    struct load *load)
{
	struct sweep sweep = { .fabric = fabric,
			       .load = load,
			       .visits = xcalloc(fabric->node_count, sizeof(struct visit)),
			       .leaves = xcalloc(fabric->switch_count, sizeof(uint32_t)),
			       .order = xcalloc(fabric->switch_count, sizeof(uint32_t)),
			       .trail = xcalloc(fabric->switch_count, sizeof(uint32_t)) };
	/* In the order of LIDs, the entries for one destination are in the cache from the last. */
	struct hosts sorted = { .lids = xcalloc(hosts.count, sizeof(uint16_t)) };

	for (size_t i = 0; i < hosts.count; i++)
		if (hosts.lids[i] != GAP)
			sorted.lids[sorted.count++] = hosts.lids[i];
	qsort(sorted.lids, sorted.count, sizeof(uint16_t), compare_lids);
	load_init(load, fabric);
	stage_init(&sweep.stage, fabric);
	sweep_all(&sweep, sorted, progress);
	load_add_stage(load, fabric, &sweep.stage);
	faults_settle(&load->faults);
	stage_free(&sweep.stage);
	free(sorted.lids);
	free(sweep.trail);
	free(sweep.order);
	free(sweep.leaves);
	free(sweep.visits);
}
