#include "fabric/stage.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

void stage_init(struct stage *stage, const struct fabric *fabric)
{
	*stage = (struct stage){
		.loads = xcalloc(fabric->port_count, sizeof(uint32_t)),
		.busy = xcalloc(fabric->port_count + 1, sizeof(uint32_t)),
		.path_starts = xcalloc(1, sizeof(size_t)),
		.user_starts = xcalloc(fabric->port_count, sizeof(size_t)),
	};
}

void stage_free(struct stage *stage)
{
	free(stage->loads);
	free(stage->busy);
	free(stage->flows);
	free(stage->path_starts);
	free(stage->hops);
	free(stage->user_starts);
	free(stage->users);
}

void stage_keep(struct stage *stage, struct pair pair, const struct path *path)
{
	size_t start = stage->path_starts[stage->flow_count];

	if (stage->flow_count == stage->flow_room) {
		stage->flow_room = 2 * stage->flow_room + 1;
		stage->flows = xreallocarray(stage->flows, stage->flow_room, sizeof(struct pair));
		stage->path_starts =
			xreallocarray(stage->path_starts, stage->flow_room + 1, sizeof(size_t));
	}
	if (start + path->hops > stage->hop_room) {
		stage->hop_room = 2 * (start + path->hops);
		stage->hops = xreallocarray(stage->hops, stage->hop_room, sizeof(uint32_t));
		stage->users = xreallocarray(stage->users, stage->hop_room, sizeof(uint32_t));
	}
	memcpy(stage->hops + start, path->links, path->hops * sizeof(uint32_t));
	stage->flows[stage->flow_count++] = pair;
	stage->path_starts[stage->flow_count] = start + path->hops;
}

void stage_index(struct stage *stage)
{
	size_t end = 0;

	for (uint32_t i = 0; i < stage->busy_count; i++) {
		end += stage->loads[stage->busy[i]];
		stage->user_starts[stage->busy[i]] = end;
	}
	/* Filling each link's list from its end leaves the mark at its start. */
	for (uint32_t flow = stage->flow_count; flow-- > 0;)
		for (size_t hop = stage->path_starts[flow]; hop < stage->path_starts[flow + 1];
		     hop++)
			stage->users[--stage->user_starts[stage->hops[hop]]] = flow;
}
