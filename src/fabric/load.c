#include "fabric/load.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "fabric/fair.h"

enum {
	/* Arrays by link are padded to whole blocks, whose loops the compiler makes vectors of. */
	BLOCK = 4,
	/* Nearly all loads are below this, and are counted without a search in the histogram. */
	SMALL_LOADS = 32,
	/* A stage with a pair for this many ports is large: its busy links are not worth listing.
	 */
	PORTS_A_PAIR = 32,
};

static uint32_t *new_by_link(const struct fabric *fabric)
{
	return xcalloc(fabric->port_count + BLOCK, sizeof(uint32_t));
}

void stage_init(struct stage *stage, const struct fabric *fabric)
{
	*stage = (struct stage){
		.loads = new_by_link(fabric),
		.busy = xcalloc(fabric->port_count + 1, sizeof(uint32_t)),
		.path_starts = xcalloc(1, sizeof(size_t)),
		.link_flow_starts = xcalloc(fabric->port_count, sizeof(size_t)),
	};
	if (fabric->adaptive)
		stage->split_loads = xcalloc(fabric->port_count, sizeof(double));
}

void stage_free(struct stage *stage)
{
	free(stage->loads);
	free(stage->busy);
	free(stage->flows);
	free(stage->path_starts);
	free(stage->split_loads);
	free(stage->hops);
	free(stage->hop_parts);
	free(stage->link_flow_starts);
	free(stage->link_flows);
}

void stage_add_split(struct stage *stage, struct adaptive *adaptive)
{
	size_t count;
	const struct link_part *parts = adaptive_split(adaptive, &count);

	for (size_t i = 0; i < count; i++)
		stage->split_loads[parts[i].link] += parts[i].flows;
}

/* The caller has counted its links. */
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

static void histogram_add(struct histogram *histogram, uint32_t flows, uint64_t samples)
{
	size_t low = 0, high = histogram->count;

	if (!samples)
		return;
	while (low < high) {
		size_t middle = (low + high) / 2;

		if (histogram->bars[middle].flows < flows)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == histogram->count || histogram->bars[low].flows != flows) {
		struct histogram_row *bar = ARRAY_INSERT(histogram->bars, histogram->count, low);

		bar->flows = flows;
	}
	histogram->bars[low].samples += samples;
}

static uint64_t sort_key(struct path_end end)
{
	return (uint64_t)(end.outcome == OUTCOME_NO_DATA) << 63 |
	       (uint64_t)(end.outcome == OUTCOME_DETOUR) << 62 | (uint64_t)end.node << 24 |
	       (uint64_t)end.lid << 8 | end.outcome;
}

static int compare_faults(const void *left, const void *right)
{
	const struct fault *a = left, *b = right;

	return COMPARE(sort_key(a->end), sort_key(b->end));
}

void faults_sort(struct faults *faults)
{
	struct fault *groups = faults->groups;
	size_t kept = 0;

	if (!faults->count)
		return;
	qsort(groups, faults->count, sizeof(*groups), compare_faults);
	for (size_t i = 0; i < faults->count; i++) {
		if (kept && !compare_faults(&groups[kept - 1], &groups[i])) {
			groups[kept - 1].pairs += groups[i].pairs;
		} else if (kept < MAX_FAULTS) {
			groups[kept++] = groups[i];
		} else {
			faults->cut = true;
			break;
		}
	}
	faults->count = kept;
}

static bool is_past_cut(const struct faults *faults, struct path_end end)
{
	return faults->cut && sort_key(end) > sort_key(faults->groups[MAX_FAULTS - 1].end);
}

bool faults_may_have(const struct faults *faults, struct path_end end)
{
	const struct fault wanted = { .end = end };

	return is_past_cut(faults, end) ||
	       (faults->count &&
		bsearch(&wanted, faults->groups, faults->count, sizeof(wanted), compare_faults));
}

void faults_add(struct faults *faults, struct path_end end, uint64_t pairs)
{
	if (is_past_cut(faults, end))
		return;
	/* Twice the limit, so that one sort makes room for as many again. */
	if (!faults->groups)
		faults->groups = xcalloc(2 * (size_t)MAX_FAULTS, sizeof(*faults->groups));
	faults->groups[faults->count++] = (struct fault){ end, pairs };
	if (faults->count == 2 * (size_t)MAX_FAULTS)
		faults_sort(faults);
}

void load_init(struct load *load, const struct fabric *fabric)
{
	*load = (struct load){ .routes = new_by_link(fabric), .peaks = new_by_link(fabric) };
	if (fabric->adaptive) {
		load->split_routes = xcalloc(fabric->port_count, sizeof(double));
		load->split_peaks = xcalloc(fabric->port_count, sizeof(double));
	}
}

void load_free(struct load *load)
{
	free(load->split_routes);
	free(load->split_peaks);
	free(load->routes);
	free(load->peaks);
	free(load->link_histogram.bars);
	free(load->stage_histogram.bars);
	free(load->faults.groups);
}

void load_count_pairs(struct load *load, struct path_end end, uint32_t pairs)
{
	load->outcomes[end.outcome] += pairs;
	if (end.outcome != OUTCOME_OK && pairs)
		faults_add(&load->faults, end, pairs);
}

/* Ten tenths may add up to a little over 1, which must not make 2. */
static uint32_t round_up(double flows)
{
	return flows > 0 ? (uint32_t)(flows * (1 - 1e-10)) + 1 : 0;
}

/* To millionths, so that equal loads are equal in whatever order their parts were added. */
static double round_off(double flows)
{
	return (double)(uint64_t)(flows * 1e6 + 0.5) / 1e6;
}

/* Records the split loads, and leaves them in `loads` as whole flows. */
static void round_stage(struct load *load, const struct fabric *fabric, struct stage *stage)
{
	stage->busy_count = 0;
	for (uint32_t link = 0; link < fabric->port_count; link++) {
		double flows = stage->split_loads[link];

		stage->split_loads[link] = 0;
		load->split_routes[link] += flows;
		load->split_peaks[link] = MAX(load->split_peaks[link], flows);
		stage->loads[link] = round_up(flows);
	}
}

void load_finish(struct load *load, const struct fabric *fabric)
{
	faults_sort(&load->faults);
	for (uint32_t link = 0; fabric->adaptive && link < fabric->port_count; link++) {
		load->routes[link] = round_up(load->split_routes[link]);
		load->split_routes[link] = round_off(load->split_routes[link]);
		load->split_peaks[link] = round_off(load->split_peaks[link]);
	}
}

/* The two functions below empty the stage, and return its worst load. */
static uint32_t add_busy_links(struct load *load, const struct fabric *fabric, struct stage *stage)
{
	uint32_t small[SMALL_LOADS] = { [0] = 2 * fabric->cable_count - stage->busy_count };
	uint32_t worst = 0;

	for (uint32_t i = 0; i < stage->busy_count; i++) {
		uint32_t link = stage->busy[i], flows = stage->loads[link];

		if (flows < SMALL_LOADS)
			small[flows]++;
		else
			histogram_add(&load->link_histogram, flows, 1);
		load->routes[link] += flows;
		load->peaks[link] = MAX(load->peaks[link], flows);
		worst = MAX(worst, flows);
		stage->loads[link] = 0;
	}
	for (uint32_t flows = 0; flows < SMALL_LOADS; flows++)
		histogram_add(&load->link_histogram, flows, small[flows]);
	return worst;
}

static uint32_t add_loads(uint32_t *restrict routes, uint32_t *restrict peaks,
			  const uint32_t *restrict loads, size_t blocks)
{
	uint32_t worst = 0;

	for (size_t link = 0; link < blocks * BLOCK; link++) {
		routes[link] += loads[link];
		peaks[link] = MAX(peaks[link], loads[link]);
		worst = MAX(worst, loads[link]);
	}
	return worst;
}

static uint32_t count_equal(const uint32_t *loads, size_t blocks, uint32_t flows)
{
	uint32_t counts[BLOCK] = { 0 }, count = 0;

#pragma GCC unroll 4
	for (; blocks--; loads += BLOCK)
		for (size_t i = 0; i < BLOCK; i++)
			counts[i] += loads[i] == flows;
	for (size_t i = 0; i < BLOCK; i++)
		count += counts[i];
	return count;
}

static uint32_t add_all_links(struct load *load, const struct fabric *fabric, struct stage *stage)
{
	size_t blocks = fabric->port_count / BLOCK + 1;
	uint32_t worst = add_loads(load->routes, load->peaks, stage->loads, blocks);
	uint32_t idle = 2 * fabric->cable_count;

	for (uint32_t flows = 1; flows <= worst && flows < SMALL_LOADS; flows++) {
		uint32_t count = count_equal(stage->loads, blocks, flows);

		histogram_add(&load->link_histogram, flows, count);
		idle -= count;
	}
	for (uint32_t link = 0; worst >= SMALL_LOADS && link < fabric->port_count; link++)
		if (stage->loads[link] >= SMALL_LOADS) {
			histogram_add(&load->link_histogram, stage->loads[link], 1);
			idle--;
		}
	histogram_add(&load->link_histogram, 0, idle);
	memset(stage->loads, 0, fabric->port_count * sizeof(*stage->loads));
	return worst;
}

void load_add_stage(struct load *load, const struct fabric *fabric, struct stage *stage)
{
	if (fabric->adaptive)
		round_stage(load, fabric, stage);
	histogram_add(&load->stage_histogram,
		      stage->busy_count ? add_busy_links(load, fabric, stage)
					: add_all_links(load, fabric, stage),
		      1);
	load->stages++;
	stage->busy_count = stage->flow_count = 0;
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
	uint32_t *long_path;
	bool keeps_flows;

	/* Under adaptive routing. */
	struct adaptive *adaptive;
	uint32_t last_switch; /* where the flows that wait in `adaptive` go */
	double *parts;	      /* beside `long_path` */
};

/* Takes the pair's path from its column of the batch, or traces it if that is empty. */
static void add_pair(struct tracer *tracer, struct pair pair, const struct path_batch *batch,
		     size_t column)
{
	struct path path = { .links = tracer->long_path };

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
	bool is_large = count >= tracer->fabric->port_count / PORTS_A_PAIR;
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
	uint32_t first = edge_node(fabric, source), last = edge_node(fabric, target);
	size_t count = 0;

	path->hops = 0;
	if (fabric->nodes[first].kind != NODE_SWITCH) {
		if (path->end.outcome == OUTCOME_OK)
			add_hop(tracer, path, source, 1);
		return;
	}
	if (last != tracer->last_switch) {
		stage_add_split(&tracer->stage, tracer->adaptive);
		adaptive_set_destination(tracer->adaptive, tracer->last_switch = last);
	}
	path->end = adaptive_end(tracer->adaptive, first, path->end);
	if (!adaptive_carries(path->end))
		return;
	if (fabric->ports[source].number)
		add_hop(tracer, path, source, 1);
	adaptive_add(tracer->adaptive, first, 1);

	/* Unless each flow is needed, all that go to one switch are split together. */
	const struct link_part *parts =
		tracer->keeps_flows ? adaptive_split(tracer->adaptive, &count) : NULL;

	for (size_t i = 0; i < count; i++)
		add_hop(tracer, path, parts[i].link, parts[i].flows);
	if (fabric->ports[target].number)
		add_hop(tracer, path, fabric->ports[target].peer, 1);
}

static bool split_stage(struct tracer *tracer, const struct pair *pairs, size_t count)
{
	struct stage *stage = &tracer->stage;

	for (const struct pair *pair = pairs; pair < pairs + count; pair++) {
		uint32_t source = fabric_lid_owner(tracer->fabric, pair->source);
		uint32_t target = fabric_lid_owner(tracer->fabric, pair->destination);
		size_t start = stage->path_starts[stage->flow_count];
		struct path path = { .links = tracer->long_path };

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
	stage_add_split(stage, tracer->adaptive);
	return true;
}

static bool trace_stages(struct tracer *tracer, struct traffic *pattern,
			 const struct load_options *options)
{
	struct stage *stage = &tracer->stage;

	while (stage->number < pattern->stage_count) {
		size_t count;
		const struct pair *pairs = traffic_stage(pattern, stage->number++, &count);

		if (!tracer->adaptive)
			trace_stage(tracer, pairs, count);
		else if (!split_stage(tracer, pairs, count))
			return false;
		if (tracer->keeps_flows)
			stage_index(stage);
		if (options->fair)
			fair_add(options->fair, stage);
		if (options->visit)
			options->visit(stage, options->context);
		load_add_stage(tracer->load, tracer->fabric, stage);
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
				 .long_path = xcalloc(most_hops, sizeof(uint32_t)),
				 .keeps_flows = options->fair || options->visit,
				 .adaptive = fabric->adaptive ? adaptive_new(fabric) : NULL,
				 .last_switch = NOWHERE,
				 .parts = xcalloc(most_hops, sizeof(double)) };

	load_init(load, fabric);
	stage_init(&tracer.stage, fabric);

	bool fine = trace_stages(&tracer, pattern, options);

	load_finish(load, fabric);
	stage_free(&tracer.stage);
	adaptive_free(tracer.adaptive);
	free(tracer.far_ends);
	free(tracer.parts);
	free(tracer.long_path);
	return fine;
}

uint64_t load_paths(const struct load *load)
{
	uint64_t paths = 0;

	for (size_t outcome = 0; outcome < OUTCOME_COUNT; outcome++)
		paths += load->outcomes[outcome];
	return paths;
}

uint64_t load_undeliverable(const struct load *load)
{
	return load_paths(load) - load->outcomes[OUTCOME_OK] - load->outcomes[OUTCOME_DETOUR] -
	       load->outcomes[OUTCOME_NO_DATA];
}

uint32_t load_worst(const struct load *load)
{
	const struct histogram *stages = &load->stage_histogram;

	return stages->count ? stages->bars[stages->count - 1].flows : 0;
}

uint32_t load_worst_link(const struct load *load, const struct fabric *fabric)
{
	uint32_t worst = 0;

	for (uint32_t link = 1; link < fabric->port_count; link++)
		if (load_peak(load, link) > load_peak(load, worst))
			worst = link;
	return load->peaks[worst] ? worst : NOWHERE;
}
