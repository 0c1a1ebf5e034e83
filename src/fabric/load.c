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
	/* Nearly all samples are small, and these need no search. */
	uint32_t small[32] = { 2 * fabric->cable_count - stage->busy_count };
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

static void count_links(struct stage *stage, const struct path *path)
{
	uint32_t busy_count = stage->busy_count;

	for (uint32_t hop = 0, hops = path->hops; hop < hops; hop++) {
		stage->busy[busy_count] = path->links[hop];
		busy_count += !stage->loads[path->links[hop]]++;
	}
	stage->busy_count = busy_count;
}

void load_pattern(const struct fabric *fabric, struct pattern *pattern,
		  const struct load_options *options, struct load *load)
{
	struct path path = { .links = xcalloc(path_capacity(fabric), sizeof(uint32_t)) };
	bool keeps_flows = options->fair || options->visit;
	struct stage stage;

	load_init(load, fabric);
	stage_init(&stage, fabric);
	while (stage.number < pattern->stage_count) {
		size_t count;
		const struct pair *pairs = pattern_stage(pattern, stage.number++, &count);

		for (size_t i = 0; i < count; i++) {
			enum outcome outcome = path_trace(fabric, pairs[i], &path);

			load->outcomes[outcome]++;
			if (outcome != OUTCOME_OK) {
				faults_add(&load->faults, path.ending, 1);
				continue;
			}
			count_links(&stage, &path);
			if (keeps_flows && path.hops)
				stage_keep(&stage, pairs[i], &path);
		}
		if (keeps_flows)
			stage_index(&stage);
		if (options->fair)
			fair_add(options->fair, &stage);
		if (options->visit)
			options->visit(&stage, options->context);
		load_add_stage(load, fabric, &stage);
		if (options->progress)
			options->progress("tracing", stage.number, pattern->stage_count);
	}
	faults_settle(&load->faults);
	stage_free(&stage);
	free(path.links);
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
