#include "fabric/hosts.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "fabric/path.h"

/* Appends a name to the list in `text`, or ", ..." once that is full. */
static void list_missing(char *text, size_t size, const char *name, size_t earlier)
{
	if (strlen(text) + strlen(name) + sizeof(", , ...") < size)
		text_append(text, size, "%s%s", earlier ? ", " : "", name);
	else if (!strstr(text, ", ..."))
		text_append(text, size, ", ...");
}

bool hosts_select(const struct names *names, const char *list, struct hosts *hosts,
		  struct error *error)
{
	const struct fabric *fabric = names->fabric;
	bool *candidates = xcalloc(fabric->port_count, sizeof(bool));
	bool *chosen = xcalloc(fabric->port_count, sizeof(bool));
	struct listing wanted = { 0 };
	bool fine = hostlist_expand(list, &wanted, error);
	size_t kept = 0, missing_count = 0;
	char missing[400] = "";

	for (size_t i = 0; i < hosts->count; i++)
		if (hosts->lids[i] != GAP)
			candidates[fabric->lid_owners[hosts->lids[i]]] = true;
	FOR_EACH (name, wanted.names, wanted.count) {
		size_t count;
		const struct name *found = names_find(names, *name, &count);
		bool any = false;

		for (size_t i = 0; i < count; i++)
			if (candidates[found[i].port])
				any = chosen[found[i].port] = true;
		if (!any)
			list_missing(missing, sizeof(missing), *name, missing_count++);
	}
	for (size_t i = 0; i < hosts->count; i++)
		if (hosts->lids[i] != GAP && chosen[fabric->lid_owners[hosts->lids[i]]])
			hosts->lids[kept++] = hosts->lids[i];
	hosts->count = kept;
	listing_clear(&wanted);
	free(candidates);
	free(chosen);
	return fine && (!missing_count ||
			fail(error, "cannot find %zu of the hosts: %s", missing_count, missing));
}

struct leaf {
	uint32_t node;
	uint16_t first_host;
	/* The sort keys. `pod`, `core` and `rank` each name a switch by its number in `ranks`. */
	uint32_t pod;
	uint32_t core_repeats; /* how many earlier leaves of the pod have the same core */
	uint32_t core;	       /* 0 in a tree of two levels */
	uint32_t rank;
};

struct walk {
	const struct fabric *fabric;
	uint32_t *ranks; /* by node: the order in which the walk reached it, from 1; or 0 */
	uint32_t *queue, queued;
	struct leaf *leaves;
	size_t leaf_count;
};

/* Appends the switch's hosts to `lids`, if that is not NULL, and returns how many it has. */
static size_t list_hosts(const struct fabric *fabric, uint32_t node, uint16_t *lids)
{
	size_t count = 0;

	for (uint32_t number = 1; number <= fabric->nodes[node].port_count; number++) {
		uint32_t peer = fabric->ports[fabric->nodes[node].first_port + number].peer;

		if (peer == NOWHERE || !fabric_is_host(fabric, peer))
			continue;
		if (lids)
			lids[count] = fabric->ports[peer].lid;
		count++;
	}
	return count;
}

static void enqueue_switch(struct walk *walk, uint32_t node, uint32_t pod)
{
	uint16_t lids[MAX_NODE_PORTS];

	walk->queue[walk->queued++] = node;
	walk->ranks[node] = walk->queued;
	if (list_hosts(walk->fabric, node, lids))
		walk->leaves[walk->leaf_count++] = (struct leaf){
			.node = node, .first_host = lids[0], .pod = pod, .rank = walk->queued
		};
}

static void walk_from(struct walk *walk, uint32_t start)
{
	const struct fabric *fabric = walk->fabric;
	uint32_t next = walk->queued;

	/*
	 * A leaf's pod is the rank of the switch through which the walk reached it. The start has
	 * no such switch, so it takes its first neighbour, which will have the next rank.
	 */
	enqueue_switch(walk, start, walk->queued + 2);
	while (next < walk->queued) {
		const struct fabric_node *node = &fabric->nodes[walk->queue[next++]];

		for (uint32_t port = node->first_port + 1;
		     port <= node->first_port + node->port_count; port++)
			if (fabric_leads_to_switch(fabric, port) &&
			    !walk->ranks[fabric->ports[port].peer_node])
				enqueue_switch(walk, fabric->ports[port].peer_node, next);
	}
}

/*
 * In a tree of three levels, the cables leave open which leaf of a pod is served by which core
 * switch; the subnet manager picks that. A shift is free of conflicts only if every pod lists its
 * leaves in the same order of cores.
 */
static void find_cores(struct walk *walk)
{
	const struct fabric *fabric = walk->fabric;
	const struct leaf *first = walk->leaves, *last = &walk->leaves[walk->leaf_count - 1];
	struct path path = { .links = xcalloc(path_capacity(fabric), sizeof(uint32_t)) };

	for (struct leaf *leaf = walk->leaves; leaf <= last; leaf++) {
		struct pair pair = { (leaf->pod == first->pod ? last : first)->first_host,
				     leaf->first_host };

		/* From another pod, the last hops leave the core, a middle switch and the leaf. */
		if (path_trace(fabric, pair, &path) == OUTCOME_OK && path.hops >= 6)
			leaf->core = walk->ranks[fabric->ports[path.links[path.hops - 3]].node];
		for (const struct leaf *earlier = first; earlier < leaf; earlier++)
			leaf->core_repeats +=
				earlier->pod == leaf->pod && earlier->core == leaf->core;
	}
	free(path.links);
}

static int compare_leaves(const void *left, const void *right)
{
	const struct leaf *a = left, *b = right;

	if (a->pod != b->pod)
		return COMPARE(a->pod, b->pod);
	if (a->core_repeats != b->core_repeats)
		return COMPARE(a->core_repeats, b->core_repeats);
	return a->core != b->core ? COMPARE(a->core, b->core) : COMPARE(a->rank, b->rank);
}

/*
 * Takes the leaves in breadth-first order over the cables, which keeps a pod together, and the
 * hosts of each by port.
 */
static void order_by_topology(const struct fabric *fabric, struct hosts *hosts)
{
	struct walk walk = { .fabric = fabric,
			     .ranks = xcalloc(fabric->node_count, sizeof(uint32_t)),
			     .queue = xcalloc(fabric->switch_count, sizeof(uint32_t)),
			     .leaves = xcalloc(fabric->switch_count, sizeof(struct leaf)) };

	/* A leaf with one host may be a spine with the subnet manager on it, and a poor start. */
	for (size_t least = 2; least > 0; least--)
		for (uint32_t node = 0; node < fabric->node_count; node++)
			if (fabric->nodes[node].kind == NODE_SWITCH && !walk.ranks[node] &&
			    list_hosts(fabric, node, NULL) >= least)
				walk_from(&walk, node);
	if (walk.leaf_count)
		find_cores(&walk);
	qsort(walk.leaves, walk.leaf_count, sizeof(*walk.leaves), compare_leaves);
	for (size_t i = 0; i < walk.leaf_count; i++)
		hosts->count += list_hosts(fabric, walk.leaves[i].node, hosts->lids + hosts->count);
	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (fabric_is_host(fabric, port) && !fabric_leads_to_switch(fabric, port))
			hosts->lids[hosts->count++] = fabric->ports[port].lid;
	free(walk.leaves);
	free(walk.queue);
	free(walk.ranks);
}

static int compare_host_names(const void *left, const void *right, void *context)
{
	const struct fabric *fabric = context;
	uint32_t a = fabric->lid_owners[*(const uint16_t *)left];
	uint32_t b = fabric->lid_owners[*(const uint16_t *)right];
	int order = strverscmp(fabric_node_of(fabric, a)->name, fabric_node_of(fabric, b)->name);

	return order ? order : COMPARE(a, b);
}

struct hosts hosts_in_order(const struct fabric *fabric, enum order order)
{
	struct hosts hosts = { .lids = xcalloc(fabric->host_count, sizeof(uint16_t)) };

	if (order == ORDER_TOPOLOGY) {
		order_by_topology(fabric, &hosts);
		return hosts;
	}
	for (uint32_t lid = 1; lid < fabric->lid_limit; lid++) {
		uint32_t port = fabric->lid_owners[lid];

		if (port != NOWHERE && fabric->ports[port].lid == lid &&
		    fabric_is_host(fabric, port))
			hosts.lids[hosts.count++] = (uint16_t)lid;
	}
	if (order == ORDER_NAME)
		qsort_r(hosts.lids, hosts.count, sizeof(*hosts.lids), compare_host_names,
			(void *)fabric);
	return hosts;
}
