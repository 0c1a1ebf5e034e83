#include "pool.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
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

struct pool {
	pthread_mutex_t lock;
	pthread_cond_t work;
	TAILQ_HEAD(, job) waiting, ended;
	size_t waiting_count;
	size_t workers, busy;
	pid_t last_to_begin; /* the thread that last took a job */
	bool has_idle_worker;
	size_t finished; /* jobs, since the last review */
	int bell;

	msec_t waiting_since;
	msec_t review_at; /* 0 while nothing waits */
	bool warned;
};

static void *work(void *argument)
{
	struct pool *pool = argument;
	const pid_t self = gettid();

	pthread_mutex_lock(&pool->lock);
	while (pool->waiting_count || !pool->has_idle_worker) {
		if (!pool->waiting_count) {
			pool->has_idle_worker = true;
			pthread_cond_wait(&pool->work, &pool->lock);
			pool->has_idle_worker = false;
			continue;
		}
		struct job *job = TAILQ_FIRST(&pool->waiting);

		TAILQ_REMOVE(&pool->waiting, job, link);
		pool->waiting_count--;
		pool->busy++;
		pool->last_to_begin = self;
		pthread_mutex_unlock(&pool->lock);

		job->started = clock_now();
		job->run(job);

		pthread_mutex_lock(&pool->lock);
		TAILQ_INSERT_TAIL(&pool->ended, job, link);
		pool->busy--;
		pool->finished++;
		if (!pool->waiting_count) {
			pthread_mutex_unlock(&pool->lock);
			bell_ring(pool->bell);
			pthread_mutex_lock(&pool->lock);
		}
	}
	pool->workers--;
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

struct pool *pool_create(int bell)
{
	struct pool *pool = xcalloc(1, sizeof(*pool));

	pthread_mutex_init(&pool->lock, NULL);
	condition_init(&pool->work);
	TAILQ_INIT(&pool->waiting);
	TAILQ_INIT(&pool->ended);
	pool->bell = bell;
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

static void start_workers(struct pool *pool, size_t count)
{
	for (; count; count--) {
		int error = thread_start(NULL, "reader", work, pool);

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

/* Seen from here, a thread that waits for a CPU is like one that hangs. The kernel can tell. */
static bool is_runnable(pid_t thread)
{
	char path[64], *status;
	size_t size;

	TEXT_FORMAT(path, "/proc/self/task/%d/stat", thread);
	if (file_read(path, STAT_LIMIT, &status, &size))
		return false;
	bool runnable = strstr(status, ") R ");

	free(status);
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
	bool grow = is_runnable(pool->last_to_begin)
			    ? few && now - pool->waiting_since >= COMPUTING_PATIENCE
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
