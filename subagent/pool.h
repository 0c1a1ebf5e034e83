/*
 * Threads for jobs that can hang. One is enough while all is well; when jobs wait behind slow or
 * hung ones, more are started, and they end when the wait is over. Only the monitor calls this.
 */
#pragma once

#include <stdbool.h>
#include <sys/queue.h>

#include "base/clock.h"

struct job {
	bool (*run)(struct job *job); /* returns whether it has news */
	TAILQ_ENTRY(job) link;
	_Atomic msec_t started; /* 0 while it waits */
};

struct pool;

/* `bell` rings when a job ends and no other is waiting. */
struct pool *pool_create(int wakeup_fd);

/* An urgent job goes before those that wait. Nothing need start before pool_tend(). */
void pool_submit(struct pool *pool, struct job *job, bool urgent);
/* Takes back a submitted job, unless it has begun. Not for one that has been on patrol. */
bool pool_withdraw(struct pool *pool, struct job *job);
/* Wakes or starts threads for the waiting jobs. Returns when to call again, or 0. */
msec_t pool_tend(struct pool *pool, msec_t now);
/* A job that has ended, or NULL. */
struct job *pool_collect(struct pool *pool);

/*
 * A patrol lets the monitor sleep: the one thread runs the same jobs round after round, on its own
 * clock, and rings only when a job has news.
 */
struct patrol {
	msec_t next, interval; /* of the rounds after the first */
	msec_t until;	       /* no round begins from then on */
};

/* In place of pool_tend(), makes the waiting jobs the first round. False if the pool is busy. */
bool pool_begin_patrol(struct pool *pool, struct patrol patrol, msec_t now);
/* Makes its jobs ordinary ones again. Returns when the next round was due, or 0 with no patrol. */
msec_t pool_end_patrol(struct pool *pool);
/* A timer that rings when a round is overdue, since a job may hang. */
int pool_patrol_timer(const struct pool *pool);
