/*
 * The one way to keep time. Each turn of a loop begins with an empty schedule, and hands it to
 * every part. A part that asks whether a time has come is thereby run again at that time, so none
 * can wait for a moment that the loop would sleep through. There is no clock in here.
 */
#pragma once

#include "base/clock.h"

struct schedule {
	struct moment now;
	msec_t next; /* the earliest time that was asked for; 0 if none was */
};

/* Asks for a turn at that time, or at once if it has passed. A time of 0 is never. */
static inline void schedule_at(struct schedule *schedule, msec_t at)
{
	schedule->next = clock_earlier(schedule->next, at);
}

/* Whether that time has come. If not, asks for a turn when it has. */
bool schedule_reached(struct schedule *schedule, msec_t at);

/* How long poll() may sleep from `now`, which may be later than the turn's own time. */
int schedule_timeout(const struct schedule *schedule, msec_t now);
