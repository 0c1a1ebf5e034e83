/* load_traffic(): follows each pair of a pattern, one stage after another. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "fabric/fair.h"
#include "fabric/load.h"

enum {
	/* With a pair per this many ports or more, scanning all links beats listing busy ones. */
	PORTS_PER_PAIR = 32,
};

/* Stores the flow and its hops. The caller has added them to `loads`, with count_links(). */
static void stage_add_flow(struct stage *stage, struct pair pair, const struct path *path)
{
	size_t start = stage->path_starts[stage->flow_count];

	if (stage->flow_count == stage->flow_capacity) {
		stage->flow_capacity = 2 * stage->flow_capacity + 1;
		stage->flows =
			xreallocarray(stage->flows, stage->flow_capacity, sizeof(struct pair));
		stage->path_starts =
			xreallocarray(stage->path_starts, stage->flow_capacity + 1, sizeof(size_t));
	}
	if (start + path->hops >= stage->hop_capacity) {
		stage->hop_capacity = 2 * (start + path->hops);
		stage->hops = xreallocarray(stage->hops, stage->hop_capacity, sizeof(uint32_t));
		stage->link_flows =
			xreallocarray(stage->link_flows, stage->hop_capacity, sizeof(uint32_t));
		if (stage->split_loads)
			stage->hop_parts = xreallocarray(stage->hop_parts, stage->hop_capacity,
							 sizeof(double));
	}
	memcpy(stage->hops + start, path->links, path->hops * sizeof(uint32_t));
	stage->flows[stage->flow_count++] = pair;
	stage->path_starts[stage->flow_count] = start + path->hops;
}

static void stage_index(struct stage *stage)
{
	size_t end = 0;

	for (uint32_t i = 0; i < stage->busy_count; i++) {
		end += stage->loads[stage->busy[i]];
		stage->link_flow_starts[stage->busy[i]] = end;
	}
	/* Filling each link's list from its end leaves its offset at its start. */
	for (uint32_t flow = stage->flow_count; flow-- > 0;)
		for (size_t hop = stage->path_starts[flow]; hop < stage->path_starts[flow + 1];
		     hop++)
			stage->link_flows[--stage->link_flow_starts[stage->hops[hop]]] = flow;
}

/* Every link is written to `busy`, but stays only if it was idle, which saves a branch. */
static void count_links(struct stage *stage, const struct path *path)
{
	uint32_t *loads = stage->loads, *busy = stage->busy, busy_count = stage->busy_count;

	for (const uint32_t *link = path->links, *end = link + path->hops; link < end; link++) {
		busy[busy_count] = *link;
		busy_count += !loads[*link]++;
	}
	stage->busy_count = busy_count;
}

struct tracer {
	const struct fabric *fabric;
	struct load *load;
	struct stage stage;
	struct far_end *far_ends;
	uint32_t *path_links;
	double *parts; /* beside `path_links`, under adaptive routing */
	bool keeps_flows;
};

/* Takes the pair's path from its column of the batch, or traces it if that is empty. */
static void add_pair(struct tracer *tracer, struct pair pair, const struct path_batch *batch,
		     size_t column)
{
	struct path path = { .links = tracer->path_links };

	for (; path.hops < batch->hops && batch->links[path.hops][column] != NO_LINK; path.hops++)
		path.links[path.hops] = batch->links[path.hops][column];
	if (!path.hops)
		path_trace(tracer->fabric, pair, &path);
	load_count_pairs(tracer->load, path.end, 1);
	if (path.end.outcome != OUTCOME_OK)
		return;
	count_links(&tracer->stage, &path);
	if (tracer->keeps_flows && path.hops)
		stage_add_flow(&tracer->stage, pair, &path);
}

/* The same for all of a batch at once, if neither the flows nor the busy links are needed. */
static void add_batch(struct tracer *tracer, const struct pair *pairs, size_t count,
		      const struct path_batch *batch)
{
	uint32_t *loads = tracer->stage.loads;

	for (uint32_t hop = 0, hops = batch->hops; hop < hops; hop++)
#pragma GCC unroll 4
		for (size_t i = 0; i < count; i++)
			loads[batch->links[hop][i]]++;
	loads[NO_LINK] = 0;
	tracer->load->outcomes[OUTCOME_OK] += count - batch->untraced;
	for (size_t i = 0; batch->untraced && i < count; i++)
		if (batch->links[0][i] == NO_LINK)
			add_pair(tracer, pairs[i], batch, i);
	tracer->stage.busy_count = 0;
}

static void trace_stage(struct tracer *tracer, const struct pair *pairs, size_t count)
{
	bool is_large = count >= tracer->fabric->port_count / PORTS_PER_PAIR;
	struct path_batch batch;

	for (size_t done = 0; done < count; done += PATH_BATCH) {
		size_t size = MIN(count - done, PATH_BATCH);

		path_trace_batch(tracer->fabric, tracer->far_ends, pairs + done, size, &batch);
		if (is_large && !tracer->keeps_flows)
			add_batch(tracer, pairs + done, size, &batch);
		else
			for (size_t i = 0; i < size; i++)
				add_pair(tracer, pairs[done + i], &batch, i);
	}
}

/* The node at which a port's packets enter and leave the switches: its own, for a switch. */
static uint32_t edge_node(const struct fabric *fabric, uint32_t port)
{
	return fabric->ports[port].number ? fabric->ports[port].peer_node
					  : fabric->ports[port].node;
}

static void add_hop(struct tracer *tracer, struct path *path, uint32_t link, double part)
{
	tracer->stage.split_loads[link] += part;
	tracer->parts[path->hops] = part;
	path->links[path->hops++] = link;
}

/* Replaces a pair's static path with its hops under adaptive routing. */
static void split_path(struct tracer *tracer, uint32_t source, uint32_t target, struct path *path)
{
	const struct fabric *fabric = tracer->fabric;
	struct adaptive *adaptive = tracer->stage.adaptive;
	uint32_t first = edge_node(fabric, source), last = edge_node(fabric, target);
	size_t count = 0;

	path->hops = 0;
	if (fabric->nodes[first].kind != NODE_SWITCH) {
		if (path->end.outcome == OUTCOME_OK)
			add_hop(tracer, path, source, 1);
		return;
	}
	stage_set_destination(&tracer->stage, last);
	path->end = adaptive_end(adaptive, first, path->end);
	if (!adaptive_carries(path->end))
		return;
	if (fabric->ports[source].number)
		add_hop(tracer, path, source, 1);
	adaptive_add(adaptive, first, 1);

	/* Unless each flow is needed, all that go to one switch are split together. */
	const struct link_part *parts =
		tracer->keeps_flows ? adaptive_split(adaptive, &count) : NULL;

	for (size_t i = 0; i < count; i++)
		add_hop(tracer, path, parts[i].link, parts[i].flows);
	if (fabric->ports[target].number)
		add_hop(tracer, path, fabric->ports[target].peer, 1);
}

static bool split_stage(struct tracer *tracer, const struct pair *pairs, size_t count)
{
	struct stage *stage = &tracer->stage;

	FOR_EACH (pair, pairs, count) {
		uint32_t source = fabric_lid_owner(tracer->fabric, pair->source);
		uint32_t target = fabric_lid_owner(tracer->fabric, pair->destination);
		size_t start = stage->path_starts[stage->flow_count];
		struct path path = { .links = tracer->path_links };

		path_trace(tracer->fabric, *pair, &path);
		if (source != NOWHERE && target != NOWHERE && source != target)
			split_path(tracer, source, target, &path);
		load_count_pairs(tracer->load, path.end, 1);
		if (!tracer->keeps_flows || !path.hops)
			continue;
		if (start + path.hops > MAX_SPLIT_HOPS)
			return false;
		count_links(stage, &path);
		stage_add_flow(stage, *pair, &path);
		memcpy(stage->hop_parts + start, tracer->parts, path.hops * sizeof(double));
	}
	return true;
}

static bool trace_stages(struct tracer *tracer, struct traffic *pattern,
			 const struct load_options *options)
{
	struct stage *stage = &tracer->stage;

	while (stage->number < pattern->stage_count) {
		size_t count;
		const struct pair *pairs = traffic_stage(pattern, stage->number++, &count);

		if (!stage->adaptive)
			trace_stage(tracer, pairs, count);
		else if (!split_stage(tracer, pairs, count))
			return false;
		if (tracer->keeps_flows)
			stage_index(stage);
		if (options->fair)
			fair_add(options->fair, stage);
		if (options->visit)
			options->visit(stage, options->context);
		load_add_stage(tracer->load, stage);
		progress_report(options->progress, "tracing", stage->number, pattern->stage_count);
	}
	return true;
}

bool load_traffic(const struct fabric *fabric, struct traffic *pattern,
		  const struct load_options *options, struct load *load)
{
	/* A split flow crosses each cable once at most. */
	size_t most_hops = path_capacity(fabric) + fabric->cable_count + SHORT_PATH;
	struct tracer tracer = { .fabric = fabric,
				 .load = load,
				 .far_ends = path_far_ends(fabric),
				 .path_links = xcalloc(most_hops, sizeof(uint32_t)),
				 .keeps_flows = options->fair || options->visit,
				 .parts = xcalloc(most_hops, sizeof(double)) };

	load_begin(load, &tracer.stage, fabric);

	bool fine = trace_stages(&tracer, pattern, options);

	load_end(load, &tracer.stage);
	free(tracer.far_ends);
	free(tracer.parts);
	free(tracer.path_links);
	return fine;
}
