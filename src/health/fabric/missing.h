/* The known switches that a topology lacks, in groups that have most likely one cause. */
#pragma once

#include "model/cabling.h"

struct missing_switch {
	bool missing;
	/* Missing switches that were cabled to each other are a group, named after one of them. */
	size_t leader;
	uint32_t links_to_present; /* its cables to switches that are still there */

	/* Of a leader, for its group. */
	uint32_t members;
	bool still_routed;
};

/* One for each of `cabling->switches`, in that order. The caller frees them. */
struct missing_switch *missing_switches(const struct cabling *cabling,
					const struct fabric_figures *figures);

/* Whether routes still lead into this cable, which is gone. The routes' alarm then names it. */
bool is_still_routed(const struct fabric_figures *figures, struct cable_id id);

static inline size_t switch_index(const struct cabling *cabling, uint64_t guid)
{
	return (size_t)(cabling_switch(cabling, guid) - cabling->switches);
}
