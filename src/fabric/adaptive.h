/*
 * The model of adaptive routing: each shortest path between two switches takes an equal part of a
 * flow. Parallel cables make different paths. Work goes one destination switch at a time.
 */
#pragma once

#include "fabric/path.h"

struct adaptive;

struct link_part {
	uint32_t link;
	double flows;
};

struct adaptive *adaptive_new(const struct fabric *fabric);
void adaptive_free(struct adaptive *adaptive);

/* Sets the node at which the paths end. Call adaptive_split() first if flows have been added. */
void adaptive_set_destination(struct adaptive *adaptive, uint32_t node);

/* What becomes of a flow from the switch `from`, given the `end` of its static route. */
struct path_end adaptive_end(const struct adaptive *adaptive, uint32_t from, struct path_end end);

/*
 * Whether a flow with such an end puts load on links. A no_data flow does, since the split follows
 * the cables and needs no forwarding table.
 */
static inline bool adaptive_carries(struct path_end end)
{
	return !outcome_is_loss(end.outcome);
}

/* Adds flows from the switch `from`. adaptive_carries() must be true of their end. */
void adaptive_add(struct adaptive *adaptive, uint32_t from, uint32_t flows);
/* Where the flows go that were added since the last call. The result lasts until the next. */
const struct link_part *adaptive_split(struct adaptive *adaptive, size_t *count);
