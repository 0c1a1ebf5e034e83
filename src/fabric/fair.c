/* Progressive filling: all rates rise together, and a flow stops when one of its links is full. */
#include "fabric/fair.h"

#include <float.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"

/* Rates that differ by less than this are equal but for rounding. */
#define TOLERANCE (1 + 1e-9)
/* The sum has room for 2^32 flows, which is more than the LIDs make pairs. */
#define SHARE_ONE ((double)(UINT64_C(1) << 31))

struct fair_link {
	double capacity_mbps;
	double left_mbps;
	uint32_t unassigned; /* its flows that have no rate yet */
	double demand;	     /* the sum of their parts on this link */
};

struct fair *fair_new(const struct fabric *fabric)
{
	struct fair *fair = xcalloc(1, sizeof(*fair));
	uint32_t fastest = 1;

	fair->min_share = 1;
	fair->limited = xcalloc(fabric->port_count, sizeof(*fair->limited));
	fair->links = xcalloc(fabric->port_count, sizeof(*fair->links));
	fair->open = xcalloc(fabric->port_count, sizeof(*fair->open));
	fair->full = xcalloc(fabric->port_count, sizeof(*fair->full));
	for (uint32_t link = 0; link < fabric->port_count; link++)
		fastest = MAX(fastest, rate_data_mbps(fabric->ports[link].rate));
	for (uint32_t link = 0; link < fabric->port_count; link++) {
		uint32_t mbps = rate_data_mbps(fabric->ports[link].rate);

		fair->links[link].capacity_mbps = mbps ? mbps : fastest;
	}
	return fair;
}

void fair_free(struct fair *fair)
{
	if (!fair)
		return;
	free(fair->limited);
	free(fair->links);
	free(fair->open);
	free(fair->full);
	free(fair);
}

/* Drops the links without unassigned flows from `open`, and returns the rate at which one fills. */
static double next_level(struct fair *fair, uint32_t *open_count)
{
	double level = DBL_MAX;
	uint32_t kept = 0;

	for (uint32_t i = 0; i < *open_count; i++) {
		const struct fair_link *link = &fair->links[fair->open[i]];

		if (!link->unassigned)
			continue;
		fair->open[kept++] = fair->open[i];
		level = MIN(level, link->left_mbps / link->demand);
	}
	*open_count = kept;
	return level;
}

static double part_of(const struct stage *stage, size_t hop)
{
	return stage->hop_parts ? stage->hop_parts[hop] : 1;
}

static double share_of(const struct fair *fair, const struct stage *stage, uint32_t flow,
		       double mbps)
{
	size_t first = stage->path_starts[flow];

	return mbps * part_of(stage, first) / fair->links[stage->hops[first]].capacity_mbps;
}

static void stop_flow(struct fair *fair, const struct stage *stage, uint32_t flow, double mbps)
{
	double share = share_of(fair, stage, flow, mbps);

	fair->flows++;
	fair->min_share = MIN(fair->min_share, share);
	fair->share_sum += (uint64_t)(share * SHARE_ONE);
	for (size_t hop = stage->path_starts[flow]; hop < stage->path_starts[flow + 1]; hop++) {
		struct fair_link *link = &fair->links[stage->hops[hop]];

		link->left_mbps -= mbps * part_of(stage, hop);
		/* Rounding must not leave a link with flows but no demand. */
		link->demand = MAX(link->demand - part_of(stage, hop), DBL_EPSILON);
		link->unassigned--;
	}
}

/* `rates` is by flow, and 0 until it is assigned. */
static void fill_link(struct fair *fair, const struct stage *stage, uint32_t link, double level,
		      double *rates)
{
	const uint32_t *link_flows = stage_link_flows(stage, link);

	for (uint32_t i = 0; i < stage->loads[link]; i++) {
		uint32_t flow = link_flows[i];

		if (rates[flow] == 0)
			stop_flow(fair, stage, flow, rates[flow] = level);
		/* A flow that meets two full links at once is limited by both. */
		if (rates[flow] == level && share_of(fair, stage, flow, level) * TOLERANCE < 1)
			fair->limited[link]++;
	}
}

void fair_add(struct fair *fair, const struct stage *stage)
{
	double *rates = xcalloc(stage->flow_count, sizeof(*rates));
	uint32_t open_count = stage->busy_count;

	for (uint32_t i = 0; i < open_count; i++) {
		struct fair_link *link = &fair->links[stage->busy[i]];

		fair->open[i] = stage->busy[i];
		link->left_mbps = link->capacity_mbps;
		link->unassigned = stage->loads[stage->busy[i]];
		link->demand =
			stage->split_loads ? stage->split_loads[stage->busy[i]] : link->unassigned;
	}
	for (double level = 0; open_count;) {
		double next = next_level(fair, &open_count);
		uint32_t full_count = 0;

		level = MAX(level, next); /* it would fall only by rounding */
		/* Filling one link changes the others, so all that are full are found first. */
		for (uint32_t i = 0; i < open_count; i++) {
			const struct fair_link *link = &fair->links[fair->open[i]];

			if (link->left_mbps <= level * link->demand * TOLERANCE)
				fair->full[full_count++] = fair->open[i];
		}
		for (uint32_t i = 0; i < full_count; i++)
			fill_link(fair, stage, fair->full[i], level, rates);
	}
	free(rates);
}

double fair_mean_share(const struct fair *fair)
{
	return (double)fair->share_sum / SHARE_ONE / (double)fair->flows;
}
