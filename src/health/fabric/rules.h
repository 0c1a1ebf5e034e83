/* The fabric's alarms and health, from its latest analysis and its switches' counters. */
#pragma once

#include "health/fabric/cables.h"

/* The cabled adapter ports that wait for a LID. */
struct lid_waits {
	struct lid_wait *ports; /* ascending; NULL before the first figures */
	size_t count;
	msec_t first_due; /* if there are any */
};

/* What the sweeps so far say of the master subnet manager. */
struct manager_history {
	struct manager_sample last; /* from the last sweep in which a master answered */
	unsigned misses;	    /* the sweeps in a row in which none did */
	msec_t changed;		    /* the `elapsed` of the sweep that first saw `last` */
	bool working;		    /* the latest sweep found it changed */
};

/* All zero at first, but for the cabling that was saved. */
struct fabric_rules {
	struct cable_rules cables;
	struct lid_waits lids;
	struct manager_history manager;
	struct health unknown; /* what the last check could not judge; else all zero */
	/* What the last check saw. This struct holds a reference to each. */
	struct fabric_figures *figures;
	struct switch_counters *counters;
	bool cables_checked; /* reset it when the settings change */
};

/* Applies the rules that the settings enable, and ends the alarms of all others. */
struct health fabric_check(struct fabric_rules *rules, const struct fabric_analysis *analysis,
			   struct alarms *alarms, const struct settings *settings,
			   struct schedule *schedule);
/* See cables_forget(). */
bool fabric_forget(struct fabric_rules *rules, struct alarms *alarms, const char *name,
		   struct moment now);
