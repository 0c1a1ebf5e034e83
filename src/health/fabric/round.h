/*
 * One round over all cables and switches. It finds the active alarm of each, and bounds their
 * number: one failure, such as a room's power, can make thousands of cables faulty.
 */
#pragma once

#include "health/alarms/check.h"
#include "model/fabric.h"

/* All cable and switch alarms have this subject, so notify-limit counts them as one entity's. */
#define CABLING_SUBJECT 1
#define MAX_CABLING_ALARMS 100

struct round {
	struct check *check;
	struct round_alarm *active; /* at the start, by id */
	size_t active_count;
	struct finding *waiting; /* new ones: MAX_CABLING_ALARMS of each severity at most */
	size_t waiting_count;
	size_t unraised[HEALTH_CRITICAL + 1]; /* by severity: new faults without an alarm */
};

/* A switch's id has only `near.guid`. */
struct alarm_key round_key(enum alarm_kind kind, struct cable_id id);

struct round round_begin(struct check *check);
/* As it was at the start; NULL if there was none. */
const struct alarm *round_active(const struct round *round, struct cable_id id);
/* An alarm that none of these three is called for ends as no longer watched. */
void round_keep(struct round *round, struct cable_id id);
void round_raise(struct round *round, struct cable_id id, const struct finding *finding);
void round_clear(struct round *round, struct cable_id id, const struct finding *finding);
/* Raises the new alarms, critical ones first, and one more for all that are past the limit. */
void round_finish(struct round *round);
