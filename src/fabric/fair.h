/* Max-min fair rates: no flow could be faster without slowing one that is no faster than it. */
#pragma once

#include "fabric/load.h"

/* A share is a flow's rate as a part of the rate of its first link. */
struct fair {
	uint64_t flows;
	double min_share;
	uint64_t share_sum; /* in fixed point, so that the order of the flows can't change it */
	uint64_t *limited;  /* by link: the flows that it held to a share below 1, in all stages */

	struct fair_link *links;
	uint32_t *open, *full; /* links with unassigned flows; those full at the current rate */
};

struct fair *fair_new(const struct fabric *fabric);
void fair_free(struct fair *fair);

/* Finds the rates of a stage's flows, and adds them to the totals. The stage must be indexed. */
void fair_add(struct fair *fair, const struct stage *stage);
double fair_mean_share(const struct fair *fair);
