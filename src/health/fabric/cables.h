/* The alarms that name a cable or a switch. One cable has one alarm, whatever is wrong with it. */
#pragma once

#include "health/alarms/check.h"
#include "health/fabric/errors.h"
#include "model/cabling.h"

struct cable_rules {
	struct cabling cabling;
	struct recent_errors recent;
	bool unsaved; /* the cabling has changed; the code that saves it resets this */
};

/* Looks at every cable. Without figures, it only ends the alarms that are turned off. */
void cables_check(const struct cable_rules *rules, struct check *outer,
		  const struct fabric_analysis *analysis);

/*
 * Accepts as it is now the cable at "SWITCH[PORT]", a switch with its cables, or with "fabric" all.
 * False if there is none of that name.
 */
bool cables_forget(struct cable_rules *rules, struct alarms *alarms,
		   const struct fabric_figures *figures, const char *name, struct moment now);
