/* Follows counter files from sample to sample, and gives each a total that only wraps at 2^64. */
#pragma once

#include "model/reading.h"

struct tracked {
	struct counter_file file; /* its last good reading */
	uint64_t total;
	/* The certain part of the increase since the time `rise_from`; 0 at a first value. */
	uint64_t rise;
	msec_t rise_from;
	bool listed;	 /* it was among the last sample's files */
	bool fresh;	 /* and gave a number */
	bool was_reset;	 /* and had fallen, other than by a wrap */
	bool was_usable; /* it has been below its maximum */
};

/* A file that leaves is kept, so that its total carries on if it returns. */
struct tracker {
	struct tracked *files; /* in the order of counter_file_compare() */
	size_t count;
	bool interrupted; /* the device was away, so a fall is no wrap */
};

/* Fills `positions`, unless it is NULL, with where each file of the reading is in `files`. */
void tracker_sample(struct tracker *tracker, const struct counter_reading *reading,
		    size_t *positions);
/* There will be no samples for a while, and the last is no longer fresh. */
void tracker_suspend(struct tracker *tracker, bool device_restarts);
void tracker_free(struct tracker *tracker);

/* The listed counter with this interned name, in whichever folder gives a number; or NULL. */
const struct tracked *tracker_find(const struct tracker *tracker, const char *name);

/* What a sample's other counters say of one that has fallen. */
struct fall_evidence {
	bool driver_restarted; /* so a fall is no wrap */
	bool port_was_reset;   /* as by perfquery -R, so a fall in counters/ is no glitch */
};

/*
 * The two passes of tracker_sample() over a port's counters, for a source with too many ports to
 * keep a tracker for each.
 */
void fall_evidence_add(struct fall_evidence *evidence, const struct tracked *old,
		       const struct counter_file *file);
void tracked_advance(struct tracked *tracked, const struct counter_file *file,
		     struct fall_evidence evidence);
bool tracked_is_saturated(const struct tracked *tracked);
