/*
 * Reads the file of the setting fabric-counters whenever it changes. It has its own pool, so that
 * it doesn't wait behind an analysis of the routes, which may take minutes.
 */
#pragma once

#include "base/pool.h"
#include "base/watchdog.h"
#include "model/fabric.h"

/* All zero at first. */
struct counter_follower {
	struct pool *pool;	 /* made when it is first needed */
	struct counter_job *job; /* in the pool; NULL unless there is a file to follow */
	struct watchdog watchdog;

	struct switch_counters *counters; /* held; from the last good file, or NULL */
	char problem[TEXT_SIZE];	  /* why `counters` is not up to date; else empty */
};

/* `path` is NULL to follow none. Call it in each turn. Returns whether the result has changed. */
bool counter_follower_run(struct counter_follower *follower, const char *path, msec_t interval,
			  struct loop *loop);
