/* The alarm of cabled adapters without a LID. */
#pragma once

#include "health/alarms/check.h"
#include "model/fabric.h"

/* The adapter ports that wait for a LID. All zero at first. */
struct lid_waits {
	struct lid_wait *ports; /* ascending; NULL before the first figures */
	size_t count;
	msec_t first_due; /* if there are any */
};

void lid_waits_update(struct lid_waits *waits, const struct fabric_figures *figures);
void lid_waits_clear(struct lid_waits *waits);
/* `figures` are those of the last update, or NULL. */
void lids_check(const struct lid_waits *waits, struct check *check,
		const struct fabric_figures *figures);
