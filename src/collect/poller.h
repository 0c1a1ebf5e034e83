/*
 * Something in sysfs that the pool reads by its plan: a device, or the list of them. It goes back
 * to the loop only with a change, a sample, or the answer to a request.
 */
#pragma once

#include "base/pool.h"
#include "collect/read_plan.h"
#include "config/settings.h"

struct poller {
	struct job job; /* must be first: we cast from it to the poller */
	/* Runs on a thread of the pool. False after a link check that found all as it was. */
	bool (*read)(struct poller *poller, enum read_level level);

	/* The pool's, while `in_pool`. */
	struct read_plan plan;
	struct read_step result; /* its level is READ_NONE if there is nothing to report */

	/* The loop's. */
	bool in_pool;
	enum read_level requested; /* goes into the plan at the next poller_submit() */
	msec_t fast_poll_until;	   /* likewise */
	bool request_pending;	   /* a request has had no result yet */
	bool slow;		   /* its read has lasted too long for anything to wait for it */
};

/* It begins with a request for READ_IDENTITY. */
void poller_init(struct poller *poller, bool (*read)(struct poller *, enum read_level),
		 msec_t epoch, msec_t now);
void poller_request(struct poller *poller, enum read_level level);

/* For one that pool_collect() gave. Returns whether it has a result. */
bool poller_collect(struct poller *poller);
/* Takes it back from the pool if it has a request. Returns whether the loop now owns it. */
bool poller_reclaim(struct poller *poller, struct pool *pool);
void poller_submit(struct poller *poller, struct pool *pool, const struct settings *settings,
		   msec_t now);
/* Sets `slow` by how long the running read has lasted. Call it after pool_run(). */
void poller_check_slow(struct poller *poller, struct schedule *schedule);
