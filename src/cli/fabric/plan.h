/* The traffic that the options ask for. */
#pragma once

#include "cli/fabric/options.h"
#include "fabric/traffic.h"

struct plan {
	char description[256];
	bool all_pairs;
	struct hosts hosts;	/* empty with --pairs */
	struct traffic traffic; /* empty for all pairs, unless an option needs each flow */
};

/* Notes in `fabric` what an order leaves out. The plan is to be freed after a failure too. */
bool plan_make(struct plan *plan, const struct options *options, struct fabric *fabric,
	       const struct names *names, struct error *error);
void plan_free(struct plan *plan);
