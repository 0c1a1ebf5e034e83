/* The links that a report should name, worst first. The caller frees `links`. */
#pragma once

#include "fabric/fair.h"

struct ranked_link {
	uint32_t link;
	double score;
	double sibling_mean; /* of an unbalanced link: in routes, its own among them */
};

struct ranking {
	struct ranked_link *links;
	size_t count;
};

/* By flows in the link's worst stage. */
struct ranking rank_loaded(const struct fabric *fabric, const struct load *load,
			   bool switch_links_only);

/*
 * By how far a switch link's routes are from the mean of its siblings: the links of that switch
 * whose far ends are equally many hops from the nearest host, such as a leaf's uplinks.
 */
struct ranking rank_unbalanced(const struct fabric *fabric, const struct load *load);

/* By the flows that it holds below their sender's rate. */
struct ranking rank_limiting(const struct fabric *fabric, const struct fair *fair);

/* By node: 1 for a switch with a host, 2 for its other neighbours, and so on. To be freed. */
uint32_t *rank_levels(const struct fabric *fabric);
