/* The fabric's alarms and health, from its latest analysis. */
#pragma once

#include "health/alarms/check.h"
#include "model/fabric.h"

/* Applies the rules that the settings enable, and ends the alarms of all others. */
struct health fabric_check(const struct fabric_analysis *analysis, struct alarms *alarms,
			   const struct settings *settings, struct schedule *schedule);
