/*
 * Threads for jobs that can hang. One is enough while all is well; when jobs wait behind slow or
 * hung ones, more are started, and they end when the wait is over. Only the monitor calls this.
 */
#pragma once

#include <stdbool.h>
#include <sys/queue.h>

#include "base/clock.h"

struct job {
	void (*run)(struct job *job);
	TAILQ_ENTRY(job) link;
	_Atomic msec_t started; /* 0 while it waits */
};

struct pool;

/* `bell` rings when a job ends and no other is waiting. */
struct pool *pool_create(int bell);

/* An urgent job goes before those that wait. Nothing need start before pool_tend(). */
void pool_submit(struct pool *pool, struct job *job, bool urgent);
/* Wakes or starts threads for the waiting jobs. Returns when to call again, or 0. */
msec_t pool_tend(struct pool *pool, msec_t now);
/* A job that has ended, or NULL. */
struct job *pool_collect(struct pool *pool);
