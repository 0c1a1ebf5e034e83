/* The links that a report should name. The caller frees each list's `links`. */
#pragma once

#include "fabric/fair.h"

struct listed_link {
	uint32_t link;
	struct link_rate usual; /* of a slow cable: what most of its siblings reach */
	double score;
	double sibling_mean; /* of an unbalanced link: in routes, its own among them */
};

struct link_list {
	struct listed_link *links;
	size_t count;
};

/* Sorts the list, with the highest score first, and returns it. */
struct link_list rank_by_score(struct link_list list);

/* By flows in the link's worst stage. */
struct link_list rank_loaded(const struct fabric *fabric, const struct load *load,
			     bool switch_links_only);

/*
 * By how far a switch link's routes are from the mean of its siblings: the links of that switch
 * whose far ends are equally many hops from the nearest host, such as a leaf's uplinks.
 */
struct link_list rank_unbalanced(const struct fabric *fabric, const struct load *load);

/* By the flows that it holds below their sender's rate. */
struct link_list rank_limiting(const struct fabric *fabric, const struct fair *fair);

/*
 * Each cable that is slower or narrower than most of its siblings. A cable is given by the first of
 * its two links that leaves a switch, and the list ascends by link. Here the cables from one switch
 * to adapters are siblings too, if the adapters' descriptions are equal up to the first digit and
 * after the first word.
 */
struct link_list find_slow_cables(const struct fabric *fabric);
