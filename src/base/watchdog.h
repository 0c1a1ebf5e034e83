/* Tells the loop that another thread's call hangs, which that thread can't say itself. */
#pragma once

#include "base/schedule.h"

/* A call that makes no progress for this long counts as hung. */
#define STUCK_AFTER (5 * SECONDS)

/* All zero at first. */
struct watchdog {
	msec_t suspected; /* when the loop first saw that a call was overdue */
};

/*
 * Whether the call that began at `busy_since` hangs; if not yet, asks for a turn when it might.
 * `busy_since` is 0 while there is no call.
 */
bool watchdog_expired(struct watchdog *watchdog, msec_t busy_since, struct schedule *schedule);
