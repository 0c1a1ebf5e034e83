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
};

struct adaptive {
	const struct fabric *fabric;
	uint16_t *switch_of;  /* by node; UNREACHED for an adapter */
	uint16_t *far_switch; /* by link; likewise */
	struct graph *cache;  /* by switch; empty until it is needed */
	size_t cache_bytes;
	struct graph scratch;
	uint32_t *queue; /* nodes by rank, and their distances, while a graph is built */
	uint8_t *distances;

	uint32_t destination;
	const struct graph *graph; /* NULL if the destination is no switch */
	double *per_path;	   /* by rank: the flows on each of the paths from there */
	uint32_t farthest;	   /* the highest rank with flows */
	struct link_part *parts;
};

static void graph_free(struct graph *graph)
{
	free(graph->ranks);
	free(graph->paths);
	free(graph->starts);
	free(graph->links);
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
		.scratch = { .ranks = xcalloc(switches, sizeof(uint16_t)),
			     .paths = xcalloc(switches, sizeof(double)),
			     .starts = xcalloc(switches + 1, sizeof(uint32_t)),
			     .links = xcalloc(fabric->cable_count, sizeof(uint32_t)) },
		.queue = xcalloc(switches, sizeof(uint32_t)),
		.distances = xcalloc(switches, sizeof(uint8_t)),
		.destination = NOWHERE,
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
		graph_free(&adaptive->cache[i]);
	graph_free(&adaptive->scratch);
	free(adaptive->switch_of);
	free(adaptive->far_switch);
	free(adaptive->cache);
	free(adaptive->queue);
	free(adaptive->distances);
	free(adaptive->per_path);
	free(adaptive->parts);
	free(adaptive);
}

/* Breadth first from the destination, into `scratch`. Returns how many switches it has reached. */
static uint32_t build_graph(struct adaptive *adaptive)
{
	const struct fabric *fabric = adaptive->fabric;
	struct graph *graph = &adaptive->scratch;
	uint8_t *distances = adaptive->distances;
	uint32_t reached = 1, link_count = 0;

	memset(graph->ranks, 0xff, fabric->switch_count * sizeof(*graph->ranks));
	graph->ranks[adaptive->switch_of[adaptive->destination]] = 0;
	adaptive->queue[0] = adaptive->destination;
	for (uint32_t rank = 0; rank < reached; rank++) {
		const struct fabric_node *node = &fabric->nodes[adaptive->queue[rank]];

		graph->paths[rank] = rank == 0;
		for (uint32_t link = node->first_port + 1;
		     link <= node->first_port + node->port_count; link++) {
			if (adaptive->far_switch[link] == UNREACHED)
				continue;
			uint16_t *next = &graph->ranks[adaptive->far_switch[link]];

			if (*next == UNREACHED && distances[rank] < MAX_HOPS) {
				adaptive->queue[reached] = fabric->ports[link].peer_node;
				distances[reached] = (uint8_t)(distances[rank] + 1);
				*next = (uint16_t)reached++;
			} else if (*next != UNREACHED && distances[*next] < distances[rank]) {
				graph->paths[rank] += graph->paths[*next];
				graph->links[link_count++] = link;
			}
		}
		graph->starts[rank + 1] = link_count;
	}
	return reached;
}

static const struct graph *find_graph(struct adaptive *adaptive)
{
	struct graph *cached = &adaptive->cache[adaptive->switch_of[adaptive->destination]];
	const struct graph *built = &adaptive->scratch;
	size_t switches = adaptive->fabric->switch_count;

	if (cached->ranks)
		return cached;
	size_t reached = build_graph(adaptive), links = built->starts[reached];

	if (adaptive->cache_bytes > CACHE_BYTES)
		return built;
	*cached = (struct graph){ .ranks = xcopy(built->ranks, switches, sizeof(uint16_t)),
				  .paths = xcopy(built->paths, reached, sizeof(double)),
				  .starts = xcopy(built->starts, reached + 1, sizeof(uint32_t)),
				  .links = xcopy(built->links, links, sizeof(uint32_t)) };
	adaptive->cache_bytes += switches * sizeof(uint16_t) + reached * sizeof(double) +
				 (reached + links) * sizeof(uint32_t);
	return cached;
}

void adaptive_set_destination(struct adaptive *adaptive, uint32_t node)
{
	if (node == adaptive->destination)
		return;
	adaptive->destination = node;
	adaptive->graph = adaptive->switch_of[node] == UNREACHED ? NULL : find_graph(adaptive);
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
