/* What is read of one device, and when. No I/O and no clock: the time is an argument. */
#pragma once

#include "model/reading.h"

struct read_plan {
	/* Intervals count from here. All devices share it, so that one wake-up serves them all. */
	msec_t epoch;
	msec_t link_interval, sample_interval;
	enum read_level wanted; /* as soon as can be */
	msec_t follow_until;	/* until then the link is checked often; 0 for not at all */

	msec_t last_read, last_sample;
	bool sample_is_periodic; /* of `wanted` */
	bool postponed;		 /* `wanted` has let a link check go first */
};

struct read_step {
	enum read_level level;
	bool was_wanted; /* otherwise it is a link check that matters only if it finds a change */
	bool periodic;	 /* the sample of each sample-interval, which renews the rates */
};

/* When the next read is due, which may be now. */
msec_t read_plan_next(const struct read_plan *plan, msec_t now);
/* The read to begin now, which counts as made. */
struct read_step read_plan_take(struct read_plan *plan, msec_t now);
