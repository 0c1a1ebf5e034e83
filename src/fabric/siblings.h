/* Finds the cables that have trained to a lower rate than the cables beside them. */
#pragma once

#include "fabric/fabric.h"

struct slow_cable {
	uint32_t link;		/* it leaves a switch */
	struct link_rate usual; /* what most of its siblings reach */
};

struct slow_cables {
	struct slow_cable *cables;
	size_t count;
};

/*
 * Each cable, once, that is slower or narrower than most of its siblings. Siblings leave one switch
 * for switches that are equally far from a host, or for adapters whose names are alike up to the
 * first digit. The caller frees `cables`.
 */
struct slow_cables slow_cables_find(const struct fabric *fabric);
