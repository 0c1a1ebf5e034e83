#include "fabric/ranking.h"

#include <stdlib.h>

#include "base/alloc.h"

static void add(struct ranking *ranking, struct ranked_link link)
{
	/* Less than this is only the rounding of split flows. */
	if (link.score < 1e-5)
		return;
	*ARRAY_APPEND(ranking->links, ranking->count) = link;
}

static int compare_links(const void *left, const void *right)
{
	const struct ranked_link *a = left, *b = right;

	if (a->score != b->score)
		return a->score > b->score ? -1 : 1;
	return COMPARE(a->link, b->link);
}

static struct ranking sorted(struct ranking ranking)
{
	if (ranking.count)
		qsort(ranking.links, ranking.count, sizeof(*ranking.links), compare_links);
	return ranking;
}

struct ranking rank_loaded(const struct fabric *fabric, const struct load *load,
			   bool switch_links_only)
{
	struct ranking ranking = { 0 };

	for (uint32_t link = 0; link < fabric->port_count; link++)
		if (!switch_links_only || fabric_is_switch_link(fabric, link))
			add(&ranking,
			    (struct ranked_link){ .link = link, .score = load_peak(load, link) });
	return sorted(ranking);
}

struct ranking rank_limiting(const struct fabric *fabric, const struct fair *fair)
{
	struct ranking ranking = { 0 };

	for (uint32_t link = 0; link < fabric->port_count; link++)
		add(&ranking,
		    (struct ranked_link){ .link = link, .score = (double)fair->limited[link] });
	return sorted(ranking);
}

uint32_t *rank_levels(const struct fabric *fabric)
{
	uint32_t *levels = xcalloc(fabric->node_count, sizeof(*levels));
	uint32_t *queue = xcalloc(fabric->switch_count, sizeof(*queue)), count = 0;

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		uint32_t node = fabric->ports[port].peer_node;

		if (fabric_is_host(fabric, port) && fabric_leads_to_switch(fabric, port) &&
		    !levels[node]) {
			levels[node] = 1;
			queue[count++] = node;
		}
	}
	for (uint32_t next = 0; next < count; next++) {
		const struct fabric_node *node = &fabric->nodes[queue[next]];

		for (uint32_t port = node->first_port + 1;
		     port <= node->first_port + node->port_count; port++) {
			uint32_t peer = fabric->ports[port].peer_node;

			if (fabric_leads_to_switch(fabric, port) && !levels[peer]) {
				levels[peer] = levels[queue[next]] + 1;
				queue[count++] = peer;
			}
		}
	}
	free(queue);
	return levels;
}

static double sibling_mean(const struct fabric *fabric, const struct load *load,
			   const uint32_t *levels, uint32_t link)
{
	const struct fabric_node *node = fabric_node_of(fabric, link);
	double routes = 0, siblings = 0;

	for (uint32_t port = node->first_port + 1; port <= node->first_port + node->port_count;
	     port++)
		if (fabric_leads_to_switch(fabric, port) &&
		    levels[fabric->ports[port].peer_node] ==
			    levels[fabric->ports[link].peer_node]) {
			routes += load_routes(load, port);
			siblings++;
		}
	return routes / siblings;
}

struct ranking rank_unbalanced(const struct fabric *fabric, const struct load *load)
{
	uint32_t *levels = rank_levels(fabric);
	struct ranking ranking = { 0 };

	for (uint32_t link = 0; link < fabric->port_count; link++) {
		if (!fabric_is_switch_link(fabric, link))
			continue;
		double mean = sibling_mean(fabric, load, levels, link);
		double excess = load_routes(load, link) - mean;

		add(&ranking, (struct ranked_link){ link, excess < 0 ? -excess : excess, mean });
	}
	free(levels);
	return sorted(ranking);
}
