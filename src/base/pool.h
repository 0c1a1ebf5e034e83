/*
 * Threads for jobs that can hang. A job belongs to the pool from pool_submit() until the loop gets
 * it back. Until then the loop touches only atomic members, such as `started`, and data that the
 * job no longer changes, so jobs need no locks of their own.
 *
 * A job that has nothing to report says when it wants to run again, and stays in the pool. That
 * costs one thread's wake-up, and the loop sleeps on. One thread is enough while all is well; when
 * jobs wait behind slow or hung ones, more are started, and they end when the wait is over.
 */
#pragma once

#include <sys/queue.h>

#include "base/loop.h"

#define JOB_DONE 0

struct job {
	/* Returns when to run again, or JOB_DONE to go back to the loop. */
	msec_t (*run)(struct job *job, msec_t now);
	/* Set by its owner: the job may run before it is due, whenever no other job is due. */
	bool may_run_early;
	_Atomic msec_t started; /* 0 unless it is running */

	/* The pool's own. */
	TAILQ_ENTRY(job) link;
	msec_t due;
	bool sleeping, recalled;
};

/* For the watchdog: since when the job has run without progress; 0 if it isn't running. */
static inline msec_t job_busy_since(const struct job *job, msec_t last_progress)
{
	msec_t started = job->started;

	return started && started < last_progress ? last_progress : started;
}

struct pool;

/* It lasts as long as the process, since a thread may never return. */
struct pool *pool_create(const char *thread_name, const struct loop *loop);

/* Jobs that are due run in the order in which they became so, after the next pool_run(). */
void pool_submit(struct pool *pool, struct job *job, msec_t due);
/*
 * Takes a submitted job back if it sleeps. Otherwise returns false, and the job comes from
 * pool_collect() when the run that is under way or queued has ended.
 */
bool pool_recall(struct pool *pool, struct job *job);
/* A job that is the loop's again, or NULL. */
struct job *pool_collect(struct pool *pool);

/*
 * Wakes or starts threads. Call it in each turn, after submitting. A job that runs for long causes
 * a turn, so look at each `started` after this call to notice a hang.
 */
void pool_run(struct pool *pool, struct loop *loop);
