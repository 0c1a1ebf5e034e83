/* What is read of one device, and when. No I/O and no clock: the time is an argument. */
#pragma once

#include "model/reading.h"

struct read_plan {
	/* Intervals count from here. All devices share it, so that one wake-up serves them all. */
	msec_t epoch;
	msec_t link_interval, sample_interval;
	enum read_level wanted; /* the pending read; it runs once no link check is due */
	msec_t fast_poll_until; /* until then the link is checked often; 0 for not at all */

	msec_t last_read, last_sample;
	bool sample_is_periodic; /* `wanted` includes the sample of each sample-interval */
	unsigned postponements;	 /* link checks that have gone before `wanted` */
};

struct read_step {
	enum read_level level;
	bool always_report; /* false for a link check, which matters only if it finds a change */
	bool periodic;	    /* the sample of each sample-interval, which renews the rates */
};

/* When the next link check or sample is due. A wanted sample may also begin before that. */
msec_t read_plan_next(const struct read_plan *plan, msec_t now);
/* Returns the read to begin now, and records it in the plan as done. */
struct read_step read_plan_take(struct read_plan *plan, msec_t now);
