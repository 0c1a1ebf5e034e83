#include "fabric/ranking.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"

static void add(struct link_list *list, struct listed_link link)
{
	/* Less than this is only the rounding of split flows. */
	if (link.score >= 1e-5)
		*ARRAY_APPEND(list->links, list->count) = link;
}

static int compare_links(const void *left, const void *right)
{
	const struct listed_link *a = left, *b = right;

	return a->score != b->score ? COMPARE(b->score, a->score) : COMPARE(a->link, b->link);
}

struct link_list rank_by_score(struct link_list list)
{
	ARRAY_SORT(list.links, list.count, compare_links);
	return list;
}

struct link_list rank_loaded(const struct fabric *fabric, const struct load *load,
			     bool switch_links_only)
{
	struct link_list list = { 0 };

	for (uint32_t link = 0; link < fabric->port_count; link++)
		if (!switch_links_only || fabric_is_switch_link(fabric, link))
			add(&list,
			    (struct listed_link){ .link = link, .score = load_peak(load, link) });
	return rank_by_score(list);
}

struct link_list rank_limiting(const struct fabric *fabric, const struct fair *fair)
{
	struct link_list list = { 0 };

	for (uint32_t link = 0; link < fabric->port_count; link++)
		add(&list,
		    (struct listed_link){ .link = link, .score = (double)fair->limited[link] });
	return rank_by_score(list);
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

struct link_list rank_unbalanced(const struct fabric *fabric, const struct load *load)
{
	uint32_t *levels = fabric_levels(fabric);
	struct link_list list = { 0 };

	for (uint32_t link = 0; link < fabric->port_count; link++) {
		if (!fabric_is_switch_link(fabric, link))
			continue;
		double mean = sibling_mean(fabric, load, levels, link);
		double excess = load_routes(load, link) - mean;

		add(&list, (struct listed_link){ .link = link,
						 .score = MAX(excess, -excess),
						 .sibling_mean = mean });
	}
	free(levels);
	return rank_by_score(list);
}

struct comparison {
	const struct fabric *fabric;
	uint32_t *levels;	/* by node */
	uint32_t *fastest_mbps; /* by node: of its cables */
};

static uint32_t mbps_of(const struct fabric *fabric, uint32_t link)
{
	return rate_data_mbps(fabric->ports[link].rate);
}

/*
 * A login node often has another adapter than the compute nodes on its switch, and a node's adapter
 * for storage another than its others. The words after the first name the adapter or its model.
 */
static bool are_named_alike(const char *a, const char *b)
{
	size_t length = strcspn(a, "0123456789");

	return length == strcspn(b, "0123456789") && !strncmp(a, b, length) &&
	       !strcmp(a + strcspn(a, " "), b + strcspn(b, " "));
}

static bool are_siblings(const struct comparison *comparison, uint32_t link, uint32_t other)
{
	const struct fabric *fabric = comparison->fabric;
	uint32_t a = fabric->ports[link].peer_node, b = fabric->ports[other].peer_node;

	if (other == link || b == NOWHERE || fabric->nodes[a].kind != fabric->nodes[b].kind)
		return false;
	if (fabric->nodes[a].kind == NODE_SWITCH)
		return comparison->levels[a] == comparison->levels[b];
	return are_named_alike(fabric->nodes[a].description, fabric->nodes[b].description);
}

/* If most siblings at the link's near end are faster, the slowest of those; else NOWHERE. */
static uint32_t faster_sibling(const struct comparison *comparison, uint32_t link)
{
	const struct fabric *fabric = comparison->fabric;
	const struct fabric_node *node = fabric_node_of(fabric, link);
	uint32_t siblings = 0, faster = 0, slowest = NOWHERE;

	for (uint32_t other = node->first_port + 1; other <= node->first_port + node->port_count;
	     other++) {
		if (!mbps_of(fabric, other) || !are_siblings(comparison, link, other))
			continue;
		siblings++;
		if (mbps_of(fabric, other) <= mbps_of(fabric, link))
			continue;
		if (!faster++ || mbps_of(fabric, other) < mbps_of(fabric, slowest))
			slowest = other;
	}
	return 2 * faster > siblings ? slowest : NOWHERE;
}

/* A switch with no faster cable may be of an older generation, and at its best. */
static bool could_be_faster(const struct comparison *comparison, uint32_t link)
{
	uint32_t mbps = mbps_of(comparison->fabric, link);

	return mbps && mbps < comparison->fastest_mbps[comparison->fabric->ports[link].node];
}

struct link_list find_slow_cables(const struct fabric *fabric)
{
	struct comparison comparison = { fabric, fabric_levels(fabric),
					 xcalloc(fabric->node_count, sizeof(uint32_t)) };
	struct link_list slow = { 0 };

	for (uint32_t link = 0; link < fabric->port_count; link++) {
		uint32_t *fastest = &comparison.fastest_mbps[fabric->ports[link].node];

		*fastest = MAX(*fastest, mbps_of(fabric, link));
	}
	for (uint32_t link = 0; link < fabric->port_count; link++) {
		uint32_t back = fabric->ports[link].peer;
		bool joins_switches = fabric_is_switch_link(fabric, link);

		if (fabric_node_of(fabric, link)->kind != NODE_SWITCH ||
		    !could_be_faster(&comparison, link) ||
		    (joins_switches && (back < link || !could_be_faster(&comparison, back))))
			continue;
		uint32_t sibling = faster_sibling(&comparison, link);

		if (sibling == NOWHERE && joins_switches)
			sibling = faster_sibling(&comparison, back);
		if (sibling != NOWHERE)
			*ARRAY_APPEND(slow.links, slow.count) =
				(struct listed_link){ .link = link,
						      .usual = fabric->ports[sibling].rate };
	}
	free(comparison.fastest_mbps);
	free(comparison.levels);
	return slow;
}
