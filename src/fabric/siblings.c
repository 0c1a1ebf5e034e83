#include "fabric/siblings.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "fabric/ranking.h"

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

struct slow_cables slow_cables_find(const struct fabric *fabric)
{
	struct comparison comparison = { fabric, rank_levels(fabric),
					 xcalloc(fabric->node_count, sizeof(uint32_t)) };
	struct slow_cables slow = { 0 };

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
			*ARRAY_APPEND(slow.cables, slow.count) =
				(struct slow_cable){ link, fabric->ports[sibling].rate };
	}
	free(comparison.fastest_mbps);
	free(comparison.levels);
	return slow;
}
