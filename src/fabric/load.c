#include "fabric/load.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"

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
		tracer->load->outcomes[path.ending.outcome]++;
		if (path.ending.outcome != OUTCOME_OK) {
			faults_add(&tracer->load->faults, path.ending, 1);
			continue;
		}
		count_links(&tracer->stage, &path);
		if (tracer->keeps_flows && path.hops)
			stage_keep(&tracer->stage, pairs[i], &path);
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
		if (options->progress)
			options->progress("tracing", stage->number, pattern->stage_count);
	}
	faults_settle(&load->faults);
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
