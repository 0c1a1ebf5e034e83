#include "fabric/load.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "fabric/fair.h"

void stage_init(struct stage *stage, const struct fabric *fabric)
{
	*stage = (struct stage){
		.loads = xcalloc(fabric->port_count, sizeof(uint32_t)),
		.busy = xcalloc(fabric->port_count + 1, sizeof(uint32_t)),
		.path_starts = xcalloc(1, sizeof(size_t)),
		.link_flow_starts = xcalloc(fabric->port_count, sizeof(size_t)),
	};
}

void stage_free(struct stage *stage)
{
	free(stage->loads);
	free(stage->busy);
	free(stage->flows);
	free(stage->path_starts);
	free(stage->hops);
	free(stage->link_flow_starts);
	free(stage->link_flows);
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
	return (uint64_t)(end.outcome == OUTCOME_NO_DATA) << 63 | (uint64_t)end.node << 24 |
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
	*load = (struct load){ .routes = xcalloc(fabric->port_count, sizeof(uint32_t)),
			       .peaks = xcalloc(fabric->port_count, sizeof(uint32_t)) };
}

void load_free(struct load *load)
{
	free(load->routes);
	free(load->peaks);
	free(load->link_histogram.bars);
	free(load->stage_histogram.bars);
	free(load->faults.groups);
}

void load_add_stage(struct load *load, const struct fabric *fabric, struct stage *stage)
{
	uint32_t idle = 2 * fabric->cable_count - stage->busy_count;
	/* Samples by flows. Nearly all are small, and these need no search in the histogram. */
	uint32_t small[32] = { [0] = idle };
	uint32_t worst = 0;

	for (uint32_t i = 0; i < stage->busy_count; i++) {
		uint32_t link = stage->busy[i], flows = stage->loads[link];

		if (flows < COUNT_OF(small))
			small[flows]++;
		else
			histogram_add(&load->link_histogram, flows, 1);
		load->routes[link] += flows;
		load->peaks[link] = MAX(load->peaks[link], flows);
		worst = MAX(worst, flows);
		stage->loads[link] = 0;
	}
	for (uint32_t flows = 0; flows < COUNT_OF(small); flows++)
		histogram_add(&load->link_histogram, flows, small[flows]);
	histogram_add(&load->stage_histogram, worst, 1);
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
	uint32_t *long_path;
	bool keeps_flows;
};

static void trace_batch(struct tracer *tracer, const struct pair *pairs, size_t count)
{
	struct short_path paths[PATH_BATCH];

	path_trace_batch(tracer->fabric, pairs, count, paths);
	for (size_t i = 0; i < count; i++) {
		struct path path = { .links = paths[i].links, .hops = paths[i].hops };

		if (!path.hops) {
			path.links = tracer->long_path;
			path_trace(tracer->fabric, pairs[i], &path);
		}
		tracer->load->outcomes[path.end.outcome]++;
		if (path.end.outcome != OUTCOME_OK) {
			faults_add(&tracer->load->faults, path.end, 1);
			continue;
		}
		count_links(&tracer->stage, &path);
		if (tracer->keeps_flows && path.hops)
			stage_add_flow(&tracer->stage, pairs[i], &path);
	}
}

void load_traffic(const struct fabric *fabric, struct traffic *pattern,
		  const struct load_options *options, struct load *load)
{
	struct tracer tracer = { .fabric = fabric,
				 .load = load,
				 .long_path = xcalloc(path_capacity(fabric), sizeof(uint32_t)),
				 .keeps_flows = options->fair || options->visit };
	struct stage *stage = &tracer.stage;

	load_init(load, fabric);
	stage_init(stage, fabric);
	while (stage->number < pattern->stage_count) {
		size_t count;
		const struct pair *pairs = traffic_stage(pattern, stage->number++, &count);

		for (size_t done = 0; done < count; done += PATH_BATCH)
			trace_batch(&tracer, pairs + done, MIN(count - done, PATH_BATCH));
		if (tracer.keeps_flows)
			stage_index(stage);
		if (options->fair)
			fair_add(options->fair, stage);
		if (options->visit)
			options->visit(stage, options->context);
		load_add_stage(load, fabric, stage);
		progress_report(options->progress, "tracing", stage->number, pattern->stage_count);
	}
	faults_sort(&load->faults);
	stage_free(stage);
	free(tracer.long_path);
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
	return load_paths(load) - load->outcomes[OUTCOME_OK] - load->outcomes[OUTCOME_NO_DATA];
}

uint32_t load_worst(const struct load *load)
{
	const struct histogram *stages = &load->stage_histogram;

	return stages->count ? stages->bars[stages->count - 1].flows : 0;
}
