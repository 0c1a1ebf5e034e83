#include "fabric/load.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"

enum {
	/* Arrays by link are padded to whole blocks, whose loops the compiler makes vectors of. */
	BLOCK = 4,
	/* Nearly all loads are below this, and are counted without a search in the histogram. */
	SMALL_LOADS = 32,
};

static uint32_t *new_by_link(const struct fabric *fabric)
{
	return xcalloc(fabric->port_count + BLOCK, sizeof(uint32_t));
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
	if (low == histogram->count || histogram->bars[low].flows != flows)
		ARRAY_INSERT(histogram->bars, histogram->count, low)->flows = flows;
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

	ARRAY_SORT(groups, faults->count, compare_faults);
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
	       ARRAY_FIND(&wanted, faults->groups, faults->count, compare_faults);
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

void load_begin(struct load *load, struct stage *stage, const struct fabric *fabric)
{
	*load = (struct load){ .routes = new_by_link(fabric), .peaks = new_by_link(fabric) };
	*stage = (struct stage){
		.fabric = fabric,
		.loads = new_by_link(fabric),
		.busy = xcalloc(fabric->port_count + 1, sizeof(uint32_t)),
		.destination = NOWHERE,
		.path_starts = xcalloc(1, sizeof(size_t)),
		.link_flow_starts = xcalloc(fabric->port_count, sizeof(size_t)),
	};
	if (fabric->adaptive) {
		stage->adaptive = adaptive_new(fabric);
		stage->split_loads = xcalloc(fabric->port_count, sizeof(double));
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

static void split_waiting_flows(struct stage *stage)
{
	size_t count;
	const struct link_part *parts = adaptive_split(stage->adaptive, &count);

	for (size_t i = 0; i < count; i++)
		stage->split_loads[parts[i].link] += parts[i].flows;
}

void stage_set_destination(struct stage *stage, uint32_t node)
{
	if (node == stage->destination)
		return;
	split_waiting_flows(stage);
	adaptive_set_destination(stage->adaptive, node);
	stage->destination = node;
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
	split_waiting_flows(stage);
	stage->busy_count = 0;
	for (uint32_t link = 0; link < fabric->port_count; link++) {
		double flows = stage->split_loads[link];

		stage->split_loads[link] = 0;
		load->split_routes[link] += flows;
		load->split_peaks[link] = MAX(load->split_peaks[link], flows);
		stage->loads[link] = round_up(flows);
	}
}

void load_end(struct load *load, struct stage *stage)
{
	faults_sort(&load->faults);
	for (uint32_t link = 0; stage->adaptive && link < stage->fabric->port_count; link++) {
		load->routes[link] = round_up(load->split_routes[link]);
		load->split_routes[link] = round_off(load->split_routes[link]);
		load->split_peaks[link] = round_off(load->split_peaks[link]);
	}
	adaptive_free(stage->adaptive);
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

void load_add_stage(struct load *load, struct stage *stage)
{
	const struct fabric *fabric = stage->fabric;

	if (stage->adaptive)
		round_stage(load, fabric, stage);
	uint32_t worst = stage->busy_count ? add_busy_links(load, fabric, stage)
					   : add_all_links(load, fabric, stage);

	histogram_add(&load->stage_histogram, worst, 1);
	load->stages++;
	stage->busy_count = stage->flow_count = 0;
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
