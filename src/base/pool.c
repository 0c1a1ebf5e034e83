#include "base/pool.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/thread.h"

/* While jobs wait for a thread, the loop decides this often whether to add threads. */
#define GROW_CHECK_INTERVAL 20
/* Up to this many threads share jobs that are merely slow. More start only if all of them hang. */
#define THREADS_FOR_SLOW_JOBS 8
/* A thread that ends this many jobs between two checks is computing, not waiting for I/O. */
#define QUICK_JOBS 10

TAILQ_HEAD(jobs, job);

struct pool {
	const char *thread_name;
	int wakeup_fd;
	/*
	 * Expires shortly after the next job is due. A thread that goes idle moves it on, so it
	 * wakes the loop only if jobs are slow.
	 */
	int overrun_timer;
	bool warned;

	pthread_mutex_t lock; /* for all that follows */
	pthread_cond_t work;
	struct jobs sleeping, early; /* not due yet, sorted by `due`; see may_run_early */
	struct jobs ready, done;
	size_t threads;
	_Atomic size_t running;
	msec_t idle_until;    /* 0 unless a thread is idle */
	msec_t grow_check_at; /* 0 unless jobs wait for a thread */
	size_t ended;	      /* jobs, since the last check */
};

/* The static functions that take the pool are called with its lock held. */

static void enqueue(struct pool *pool, struct job *job, msec_t due)
{
	struct jobs *list = job->may_run_early ? &pool->early : &pool->sleeping;
	struct job *before = TAILQ_LAST(list, jobs);

	job->due = due;
	job->sleeping = !job->may_run_early && due > clock_now();
	if (!job->sleeping && !job->may_run_early) {
		TAILQ_INSERT_TAIL(&pool->ready, job, link);
		return;
	}
	while (before && before->due > due)
		before = TAILQ_PREV(before, jobs, link);
	if (before)
		TAILQ_INSERT_AFTER(list, before, job, link);
	else
		TAILQ_INSERT_HEAD(list, job, link);
}

/* Moves the jobs that are due to `ready`. Returns when the next one of the list is, or 0. */
static msec_t move_due_jobs(struct pool *pool, struct jobs *list, msec_t now)
{
	struct job *job;

	while ((job = TAILQ_FIRST(list)) && job->due <= now) {
		TAILQ_REMOVE(list, job, link);
		TAILQ_INSERT_TAIL(&pool->ready, job, link);
		job->sleeping = false;
	}
	return job ? job->due : 0;
}

/* The list to take the next job from, or NULL. `next_due` is when the first sleeping job is due. */
static struct jobs *find_work(struct pool *pool, msec_t now, msec_t *next_due)
{
	*next_due = move_due_jobs(pool, &pool->sleeping, now);
	bool has_early_jobs = move_due_jobs(pool, &pool->early, now);

	if (!TAILQ_EMPTY(&pool->ready))
		return &pool->ready;
	return has_early_jobs ? &pool->early : NULL;
}

static void run_job(struct pool *pool, struct jobs *list, msec_t now)
{
	struct job *job = TAILQ_FIRST(list);

	TAILQ_REMOVE(list, job, link);
	pool->running++;
	job->started = now;
	pthread_mutex_unlock(&pool->lock);

	msec_t due = job->run(job, now);

	/* Cleared before we wait for the lock, so that this wait isn't taken for a hung job. */
	job->started = 0;
	pool->running--;
	pthread_mutex_lock(&pool->lock);
	pool->ended++;
	if (due == JOB_DONE || job->recalled)
		TAILQ_INSERT_TAIL(&pool->done, job, link);
	else
		enqueue(pool, job, due);
}

static void wait_for_jobs(struct pool *pool, msec_t next_due)
{
	pool->idle_until = next_due ? next_due : INT64_MAX;
	pool->grow_check_at = 0;
	timer_set(pool->overrun_timer, next_due ? next_due + GROW_CHECK_INTERVAL : 0);
	if (next_due)
		condition_wait(&pool->work, &pool->lock, next_due);
	else
		pthread_cond_wait(&pool->work, &pool->lock);
	pool->idle_until = 0;
}

static void *work(void *argument)
{
	struct pool *pool = argument;

	pthread_mutex_lock(&pool->lock);
	for (;;) {
		msec_t now = clock_now(), next_due;
		struct jobs *list = find_work(pool, now, &next_due);

		if (list) {
			run_job(pool, list, now);
			continue;
		}
		/*
		 * Wake the loop also while other threads still run jobs: going idle resets the
		 * overrun timer, so nothing else would make the loop notice that one hangs.
		 */
		if (!TAILQ_EMPTY(&pool->done) || pool->running)
			wakeup_signal(pool->wakeup_fd);
		if (pool->idle_until)
			break;
		wait_for_jobs(pool, next_due);
	}
	/* Our last job may be due again before the idle thread means to wake. */
	pthread_cond_signal(&pool->work);
	pool->threads--;
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

static void start_threads(struct pool *pool, size_t count)
{
	int error = 0;

	for (; count && !error; count--) {
		error = thread_start(NULL, pool->thread_name, work, pool);
		pool->threads += !error;
	}
	if (error && !pool->warned)
		log_warning("cannot start a %s thread (%s); will keep trying", pool->thread_name,
			    strerror(error));
	pool->warned |= error != 0;
}

static bool needs_more_threads(const struct pool *pool)
{
	/* A thread that has no job yet lacks only a CPU, and more threads would make that worse. */
	if (pool->running < pool->threads)
		return false;
	return pool->ended <
	       (pool->threads < THREADS_FOR_SLOW_JOBS ? pool->threads * QUICK_JOBS : 1);
}

static size_t count_jobs(const struct jobs *list)
{
	size_t count = 0;

	for (const struct job *job = TAILQ_FIRST(list); job; job = TAILQ_NEXT(job, link))
		count++;
	return count;
}

static void grow_if_needed(struct pool *pool)
{
	/* Doubling reaches the healthy jobs behind any number of hung ones in a few steps. */
	if (pool->grow_check_at && needs_more_threads(pool))
		start_threads(pool, MIN(pool->threads,
					count_jobs(&pool->ready) + count_jobs(&pool->early)));
	pool->ended = 0;
	/* Threads on a starved CPU look hung for a while, so a large pool waits longer. */
	pool->grow_check_at =
		clock_now() + GROW_CHECK_INTERVAL * (msec_t)MIN(1 + pool->threads / 4, 6);
}

void pool_run(struct pool *pool, struct loop *loop)
{
	msec_t now = clock_now(), next_due;

	pthread_mutex_lock(&pool->lock);
	bool jobs_wait = find_work(pool, now, &next_due) != NULL;
	bool wake = pool->idle_until && (jobs_wait || (next_due && next_due < pool->idle_until));

	if (!pool->threads && (jobs_wait || next_due))
		start_threads(pool, 1);
	if (!jobs_wait)
		pool->grow_check_at = 0;
	else if (now >= pool->grow_check_at)
		grow_if_needed(pool);
	timer_set(pool->overrun_timer, jobs_wait  ? pool->grow_check_at
				       : next_due ? next_due + GROW_CHECK_INTERVAL
						  : 0);
	/*
	 * A thread wakes the loop for finished jobs only when it runs out of work, and it never
	 * does if its last job hangs. So ask for a turn to collect them.
	 */
	if (!jobs_wait && !TAILQ_EMPTY(&pool->done))
		schedule_at(&loop->schedule, now);
	pthread_mutex_unlock(&pool->lock);

	if (wake)
		pthread_cond_signal(&pool->work);
	loop_readable(loop, pool->overrun_timer);
}

struct pool *pool_create(const char *thread_name, const struct loop *loop)
{
	struct pool *pool = xcalloc(1, sizeof(*pool));

	pool->thread_name = thread_name;
	pool->wakeup_fd = loop->wakeup_fd;
	pool->overrun_timer = timer_open();
	if (pool->overrun_timer < 0) {
		log_error("cannot start: %s", strerror(errno));
		exit(EXIT_FAILURE);
	}
	pthread_mutex_init(&pool->lock, NULL);
	condition_init(&pool->work);
	TAILQ_INIT(&pool->sleeping);
	TAILQ_INIT(&pool->early);
	TAILQ_INIT(&pool->ready);
	TAILQ_INIT(&pool->done);
	return pool;
}

void pool_submit(struct pool *pool, struct job *job, msec_t due)
{
	pthread_mutex_lock(&pool->lock);
	job->recalled = false;
	enqueue(pool, job, due);
	pthread_mutex_unlock(&pool->lock);
}

bool pool_recall(struct pool *pool, struct job *job)
{
	pthread_mutex_lock(&pool->lock);
	bool was_sleeping = job->sleeping;

	if (was_sleeping)
		TAILQ_REMOVE(&pool->sleeping, job, link);
	job->sleeping = false;
	job->recalled = true;
	pthread_mutex_unlock(&pool->lock);
	return was_sleeping;
}

struct job *pool_collect(struct pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	struct job *job = TAILQ_FIRST(&pool->done);

	if (job)
		TAILQ_REMOVE(&pool->done, job, link);
	pthread_mutex_unlock(&pool->lock);
	return job;
}
