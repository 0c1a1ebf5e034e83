#include "pool.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/listing.h"
#include "base/log.h"
#include "base/text.h"
#include "base/thread.h"

/* How long jobs may wait before threads are added. */
#define PATIENCE 20
/* How long if the threads are computing: more of them finish sooner, but cost more in all. */
#define COMPUTING_PATIENCE 100
/* Up to this many work on devices that are merely slow. Past it, all must have stopped moving. */
#define BUSY_WORKERS 8
#define STAT_LIMIT 4096
#define WORKER_NAME "reader"

struct pool {
	pthread_mutex_t lock;
	pthread_cond_t work;
	TAILQ_HEAD(, job) waiting, ended;
	size_t waiting_count;
	size_t workers;
	_Atomic size_t busy;
	bool has_idle_worker;
	size_t finished; /* jobs, since the last review */
	int wakeup_fd;

	struct patrol patrol;	   /* all zero while there is none */
	TAILQ_HEAD(, job) resting; /* until its next round */
	int patrol_timer;

	msec_t waiting_since;
	msec_t review_at; /* 0 while nothing waits */
	bool warned;
};

/* These three are a worker's, and are called with the lock held. */

static void wait_for_jobs(struct pool *pool)
{
	struct patrol *patrol = &pool->patrol;

	pool->has_idle_worker = true;
	if (patrol->next < patrol->until)
		condition_wait(&pool->work, &pool->lock, patrol->next);
	else
		pthread_cond_wait(&pool->work, &pool->lock);
	pool->has_idle_worker = false;
	if (patrol->next >= patrol->until ||
	    !clock_is_due(&patrol->next, patrol->interval, clock_now()))
		return;
	for (struct job *job; (job = TAILQ_FIRST(&pool->resting)); pool->waiting_count++) {
		TAILQ_REMOVE(&pool->resting, job, link);
		TAILQ_INSERT_TAIL(&pool->waiting, job, link);
	}
}

static void run_next(struct pool *pool)
{
	struct job *job = TAILQ_FIRST(&pool->waiting);

	TAILQ_REMOVE(&pool->waiting, job, link);
	pool->waiting_count--;
	pool->busy++;
	job->started = clock_now();
	pthread_mutex_unlock(&pool->lock);

	bool news = job->run(job);

	/* Before the lock: on a starved CPU, workers asleep on it would seem to hang. */
	pool->busy--;
	pthread_mutex_lock(&pool->lock);
	pool->finished++;
	if (news || !pool->patrol.next) {
		TAILQ_INSERT_TAIL(&pool->ended, job, link);
	} else {
		job->started = 0;
		TAILQ_INSERT_TAIL(&pool->resting, job, link);
	}
}

static void announce_end(struct pool *pool)
{
	if (TAILQ_EMPTY(&pool->ended)) {
		/* A round without news: the monitor sleeps on, unless the next one fails to end. */
		timer_set(pool->patrol_timer, pool->patrol.next + PATIENCE);
		return;
	}
	pthread_mutex_unlock(&pool->lock);
	wakeup_signal(pool->wakeup_fd);
	pthread_mutex_lock(&pool->lock);
}

static void *work(void *argument)
{
	struct pool *pool = argument;

	pthread_mutex_lock(&pool->lock);
	while (pool->waiting_count || !pool->has_idle_worker) {
		if (!pool->waiting_count) {
			wait_for_jobs(pool);
			continue;
		}
		run_next(pool);
		if (!pool->waiting_count)
			announce_end(pool);
	}
	pool->workers--;
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

struct pool *pool_create(int wakeup_fd)
{
	struct pool *pool = xcalloc(1, sizeof(*pool));

	pthread_mutex_init(&pool->lock, NULL);
	condition_init(&pool->work);
	TAILQ_INIT(&pool->waiting);
	TAILQ_INIT(&pool->ended);
	TAILQ_INIT(&pool->resting);
	pool->wakeup_fd = wakeup_fd;
	pool->patrol_timer = timer_open();
	return pool;
}

void pool_submit(struct pool *pool, struct job *job, bool urgent)
{
	job->started = 0;
	pthread_mutex_lock(&pool->lock);
	if (urgent)
		TAILQ_INSERT_HEAD(&pool->waiting, job, link);
	else
		TAILQ_INSERT_TAIL(&pool->waiting, job, link);
	pool->waiting_count++;
	pthread_mutex_unlock(&pool->lock);
}

bool pool_withdraw(struct pool *pool, struct job *job)
{
	pthread_mutex_lock(&pool->lock);
	bool waits = !job->started;

	if (waits) {
		TAILQ_REMOVE(&pool->waiting, job, link);
		pool->waiting_count--;
	}
	pthread_mutex_unlock(&pool->lock);
	return waits;
}

static void start_workers(struct pool *pool, size_t count)
{
	for (; count; count--) {
		int error = thread_start(NULL, WORKER_NAME, work, pool);

		if (!error)
			continue;
		if (!pool->warned)
			log_warning(
				"cannot start a thread (%s); slow devices will delay the others",
				strerror(error));
		pool->warned = true;
		pthread_mutex_lock(&pool->lock);
		pool->workers--;
		pthread_mutex_unlock(&pool->lock);
	}
}

/*
 * Seen from here, a thread that waits for a CPU is like one that hangs. The kernel can tell. One
 * is enough, since the others may be asleep on a lock that it holds.
 */
static bool a_worker_is_runnable(void)
{
	struct listing threads = { 0 };
	bool runnable = false;

	listing_read(&threads, "/proc/self/task");
	for (size_t i = threads.count; i-- && !runnable;) {
		char path[64], *status;
		size_t size;

		TEXT_FORMAT(path, "/proc/self/task/%s/stat", threads.names[i]);
		if (file_read(path, STAT_LIMIT, &status, &size))
			continue;
		runnable = strstr(status, "(" WORKER_NAME ") R ");
		free(status);
	}
	listing_clear(&threads);
	return runnable;
}

static size_t workers_to_add(const struct pool *pool, bool overdue, msec_t now)
{
	if (!pool->workers)
		return 1;
	/* A thread that has no job yet lacks only a CPU, and more threads would make that worse. */
	if (!overdue || pool->busy < pool->workers)
		return 0;
	bool few = pool->workers < BUSY_WORKERS;
	bool grow = a_worker_is_runnable() ? few && now - pool->waiting_since >= COMPUTING_PATIENCE
					   : few || !pool->finished;

	/* Doubling reaches the healthy devices behind any number of hung ones in a few steps. */
	return grow ? MIN(pool->workers, pool->waiting_count) : 0;
}

msec_t pool_tend(struct pool *pool, msec_t now)
{
	pthread_mutex_lock(&pool->lock);
	bool wake = pool->waiting_count && pool->has_idle_worker;
	bool overdue = pool->review_at && now >= pool->review_at;
	size_t added = workers_to_add(pool, overdue, now);
	bool waiting = pool->waiting_count > 0;
	/* A job that ended just before the last one began rang no bell, and that one may hang. */
	bool unannounced = !waiting && !TAILQ_EMPTY(&pool->ended);

	pool->workers += added;
	if (overdue || !pool->review_at)
		pool->finished = 0;
	pthread_mutex_unlock(&pool->lock);

	if (wake)
		pthread_cond_signal(&pool->work);
	start_workers(pool, added);
	if (!pool->review_at)
		pool->waiting_since = now;
	if (!waiting)
		pool->review_at = 0;
	else if (overdue || !pool->review_at)
		pool->review_at = clock_now() + PATIENCE;
	return unannounced ? now : pool->review_at;
}

struct job *pool_collect(struct pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	struct job *job = TAILQ_FIRST(&pool->ended);

	if (job)
		TAILQ_REMOVE(&pool->ended, job, link);
	pthread_mutex_unlock(&pool->lock);
	return job;
}

bool pool_begin_patrol(struct pool *pool, struct patrol patrol, msec_t now)
{
	pthread_mutex_lock(&pool->lock);
	bool ready = pool->workers == 1 && pool->has_idle_worker && pool->patrol_timer >= 0;

	if (ready) {
		pool->patrol = patrol;
		pool->review_at = 0;
		timer_set(pool->patrol_timer, now + PATIENCE);
	}
	pthread_mutex_unlock(&pool->lock);
	if (ready)
		pthread_cond_signal(&pool->work);
	return ready;
}

msec_t pool_end_patrol(struct pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	msec_t next = pool->patrol.next;

	pool->patrol = (struct patrol){ 0 };
	TAILQ_CONCAT(&pool->ended, &pool->resting, link);
	pthread_mutex_unlock(&pool->lock);
	if (next)
		timer_set(pool->patrol_timer, 0);
	return next;
}

int pool_patrol_timer(const struct pool *pool)
{
	return pool->patrol_timer;
}
