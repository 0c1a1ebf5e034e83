#include "fabric/adaptive.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"

enum {
	/*
	 * A subnet manager reaches 63 hops in each direction, so no subnet is wider than this. The
	 * limit keeps the number of paths within a double.
	 */
	MAX_HOPS = 126,
	/* Every stage needs the same graphs, so they are kept, up to this size in all. */
	CACHE_BYTES = 256 << 20,
	UNREACHED = UINT16_MAX,
};

/* The shortest paths to one switch. A rank is a switch's place by distance; that switch has 0. */
struct graph {
	uint16_t *ranks;  /* by switch */
	double *paths;	  /* by rank: how many shortest paths start there */
	uint32_t *starts; /* by rank, and one more; into `links` */
	uint32_t *links;  /* those that lead one hop closer */
	size_t bytes;
};

struct adaptive {
	const struct fabric *fabric;
	uint16_t *switch_of;  /* by node; UNREACHED for an adapter */
	uint16_t *far_switch; /* by link; likewise */
	struct graph *cache;  /* by switch; empty until it is needed */
	size_t cache_bytes;

	struct graph *graph; /* of the destination; NULL if that is no switch */
	double *per_path;    /* by rank: the flows on each of the paths from there */
	uint32_t farthest;   /* the highest rank with flows */
	struct link_part *parts;
};

static void graph_clear(struct graph *graph)
{
	free(graph->ranks);
	free(graph->paths);
	free(graph->starts);
	free(graph->links);
	*graph = (struct graph){ 0 };
}

struct adaptive *adaptive_new(const struct fabric *fabric)
{
	struct adaptive *adaptive = xcalloc(1, sizeof(*adaptive));
	size_t switches = fabric->switch_count;
	uint16_t count = 0;

	*adaptive = (struct adaptive){
		.fabric = fabric,
		.switch_of = xcalloc(fabric->node_count, sizeof(uint16_t)),
		.far_switch = xcalloc(fabric->port_count, sizeof(uint16_t)),
		.cache = xcalloc(switches, sizeof(struct graph)),
		.per_path = xcalloc(switches, sizeof(double)),
		.parts = xcalloc(fabric->cable_count, sizeof(struct link_part)),
	};
	for (uint32_t node = 0; node < fabric->node_count; node++)
		adaptive->switch_of[node] =
			fabric->nodes[node].kind == NODE_SWITCH ? count++ : UNREACHED;
	for (uint32_t link = 0; link < fabric->port_count; link++) {
		uint32_t node = fabric->ports[link].peer_node;

		adaptive->far_switch[link] =
			node == NOWHERE ? UNREACHED : adaptive->switch_of[node];
	}
	return adaptive;
}

void adaptive_free(struct adaptive *adaptive)
{
	if (!adaptive)
		return;
	for (uint32_t i = 0; i < adaptive->fabric->switch_count; i++)
		graph_clear(&adaptive->cache[i]);
	free(adaptive->switch_of);
	free(adaptive->far_switch);
	free(adaptive->cache);
	free(adaptive->per_path);
	free(adaptive->parts);
	free(adaptive);
}

/* Breadth first from the destination. */
static void build_graph(const struct adaptive *adaptive, uint32_t destination, struct graph *graph)
{
	const struct fabric *fabric = adaptive->fabric;
	size_t switches = fabric->switch_count;
	uint32_t *queue = xcalloc(switches, sizeof(*queue)); /* nodes by rank */
	uint8_t *distances = xcalloc(switches, sizeof(*distances));
	uint32_t reached = 1, link_count = 0;

	graph->ranks = xcalloc(switches, sizeof(*graph->ranks));
	graph->paths = xcalloc(switches, sizeof(*graph->paths));
	graph->starts = xcalloc(switches + 1, sizeof(*graph->starts));
	graph->links = xreallocarray(NULL, fabric->cable_count, sizeof(*graph->links));
	memset(graph->ranks, 0xff, switches * sizeof(*graph->ranks));
	graph->ranks[adaptive->switch_of[destination]] = 0;
	queue[0] = destination;
	for (uint32_t rank = 0; rank < reached; rank++) {
		const struct fabric_node *node = &fabric->nodes[queue[rank]];

		graph->paths[rank] = rank == 0;
		for (uint32_t link = node->first_port + 1;
		     link <= node->first_port + node->port_count; link++) {
			if (adaptive->far_switch[link] == UNREACHED)
				continue;
			uint16_t *next = &graph->ranks[adaptive->far_switch[link]];

			if (*next == UNREACHED && distances[rank] < MAX_HOPS) {
				queue[reached] = fabric->ports[link].peer_node;
				distances[reached] = (uint8_t)(distances[rank] + 1);
				*next = (uint16_t)reached++;
			} else if (*next != UNREACHED && distances[*next] < distances[rank]) {
				graph->paths[rank] += graph->paths[*next];
				graph->links[link_count++] = link;
			}
		}
		graph->starts[rank + 1] = link_count;
	}
	graph->links = xreallocarray(graph->links, link_count, sizeof(*graph->links));
	graph->bytes = switches * (sizeof(*graph->ranks) + sizeof(*graph->paths) +
				   sizeof(*graph->starts)) +
		       link_count * sizeof(*graph->links);
	free(distances);
	free(queue);
}

void adaptive_set_destination(struct adaptive *adaptive, uint32_t node)
{
	uint16_t index = adaptive->switch_of[node];

	/* The graph that has taken the cache past its size is kept only while it is in use. */
	if (adaptive->cache_bytes > CACHE_BYTES) {
		adaptive->cache_bytes -= adaptive->graph->bytes;
		graph_clear(adaptive->graph);
	}
	adaptive->graph = index == UNREACHED ? NULL : &adaptive->cache[index];
	if (adaptive->graph && !adaptive->graph->ranks) {
		build_graph(adaptive, node, adaptive->graph);
		adaptive->cache_bytes += adaptive->graph->bytes;
	}
}

struct path_end adaptive_end(const struct adaptive *adaptive, uint32_t from, struct path_end end)
{
	const struct graph *graph = adaptive->graph;

	if (!graph || graph->ranks[adaptive->switch_of[from]] == UNREACHED)
		return outcome_is_loss(end.outcome)
			       ? end
			       : (struct path_end){ from, end.lid, ENTRY_NONE, OUTCOME_NO_ENTRY };
	if (end.outcome == OUTCOME_LINK_DOWN)
		end.outcome = OUTCOME_DETOUR;
	else if (adaptive->fabric->lacks_routes)
		end.outcome = OUTCOME_OK;
	return end;
}

void adaptive_add(struct adaptive *adaptive, uint32_t from, uint32_t flows)
{
	uint32_t rank = adaptive->graph->ranks[adaptive->switch_of[from]];

	adaptive->per_path[rank] += flows / adaptive->graph->paths[rank];
	adaptive->farthest = MAX(adaptive->farthest, rank);
}

/* Links lead to lower ranks, so a switch has all its flows by the time that it is visited. */
const struct link_part *adaptive_split(struct adaptive *adaptive, size_t *count)
{
	const struct graph *graph = adaptive->graph;
	double *per_path = adaptive->per_path;
	struct link_part *part = adaptive->parts;

	for (uint32_t rank = adaptive->farthest; rank > 0; rank--) {
		double flows = per_path[rank];

		if (flows == 0)
			continue;
		per_path[rank] = 0;
		for (uint32_t i = graph->starts[rank]; i < graph->starts[rank + 1]; i++) {
			uint32_t next = graph->ranks[adaptive->far_switch[graph->links[i]]];

			per_path[next] += flows;
			*part++ = (struct link_part){ graph->links[i], flows * graph->paths[next] };
		}
	}
	adaptive->farthest = 0;
	*count = (size_t)(part - adaptive->parts);
	return adaptive->parts;
}
