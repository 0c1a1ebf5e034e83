#include "collect/counter_follower.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "fabric/sweep_file.h"
#include "fabric/watcher.h"
#include "health/counters/switch_tracker.h"

/* The systemd timer that runs rdma-fabric writes the file every five minutes. */
#define OUTDATED_AFTER_S 3600

struct counter_job {
	struct job job; /* first, so that the job's address is this one's */
	char *path;	/* never changes */
	_Atomic msec_t interval;

	struct switch_counters *counters; /* held */
	struct error error;		  /* empty after a good file */
	struct stat seen;
	time_t written; /* the file's time when it first had these counters */
	msec_t retry_at;
};

static bool is_outdated(const struct counter_job *job)
{
	return !*job->error.text && job->counters &&
	       clock_wall_seconds() - job->written > OUTDATED_AFTER_S;
}

static void read_file(struct counter_job *job)
{
	struct sweep sweep = { 0 };
	struct switch_counters *before = job->counters;

	job->error.text[0] = '\0';
	if (file_is_regular(job->path, &job->seen, &job->error) &&
	    sweep_read(job->path, &sweep, &job->error) &&
	    (!before || before->began != sweep.began)) {
		job->counters = switch_counters_advance(before, &sweep);
		job->counters->swept = clock_now() - (clock_wall_seconds() * SECONDS - sweep.began);
		job->written = file_status(job->path).st_mtime;
		switch_counters_release(before);
	}
	if (is_outdated(job))
		fail(&job->error,
		     "%s: no new counters for over an hour; check what runs rdma-fabric --counters --save",
		     job->path);
	free(sweep.ports);
}

static msec_t run(struct job *base, msec_t now)
{
	struct counter_job *job = (struct counter_job *)base;
	struct stat file = file_status(job->path);
	bool retry = *job->error.text && now >= job->retry_at;

	if (!file_has_changed(&file, &job->seen) && !retry && !is_outdated(job))
		return now + job->interval;
	job->seen = file;
	job->retry_at = now + FILE_RETRY_AFTER;
	read_file(job);
	return JOB_DONE;
}

static void job_free(struct counter_job *job)
{
	switch_counters_release(job->counters);
	free(job->path);
	free(job);
}

static void set_result(struct counter_follower *follower, struct switch_counters *counters,
		       const char *problem)
{
	switch_counters_hold(counters);
	switch_counters_release(follower->counters);
	follower->counters = counters;
	TEXT_COPY(follower->problem, problem);
}

static void report_problem(struct counter_follower *follower, const char *problem)
{
	if (*problem && strncmp(problem, follower->problem, sizeof(follower->problem) - 1) != 0)
		log_warning("fabric: %s", problem);
}

/* For the job, when it is out of the pool. */
static void take_result(struct counter_follower *follower, msec_t now)
{
	struct counter_job *job = follower->job;

	report_problem(follower, job->error.text);
	set_result(follower, job->counters, job->error.text);
	pool_submit(follower->pool, &job->job, now + job->interval);
}

static void follow(struct counter_follower *follower, const char *path, msec_t interval,
		   struct loop *loop)
{
	/* One that is running is freed when it is collected. */
	if (follower->job && pool_recall(follower->pool, &follower->job->job))
		job_free(follower->job);
	follower->job = NULL;
	set_result(follower, NULL, path ? "the counters have not been read yet" : "");
	if (!path)
		return;
	if (!follower->pool)
		follower->pool = pool_create("counters", loop);
	follower->job = xcalloc(1, sizeof(*follower->job));
	follower->job->job.run = run;
	follower->job->path = xstrdup(path);
	follower->job->interval = interval;
	pool_submit(follower->pool, &follower->job->job, loop->schedule.now.monotonic);
}

static void report_hang(struct counter_follower *follower, msec_t now)
{
	struct error error;

	fail(&error, "reading %s hangs; check its file system", follower->job->path);
	report_problem(follower, error.text);
	TEXT_COPY(follower->problem, error.text);
	/* Even if the file is unchanged, the job must come back to end this problem. */
	if (pool_recall(follower->pool, &follower->job->job))
		take_result(follower, now);
}

bool counter_follower_run(struct counter_follower *follower, const char *path, msec_t interval,
			  struct loop *loop)
{
	msec_t now = loop->schedule.now.monotonic;
	bool changed = !text_equal_or_both_null(follower->job ? follower->job->path : NULL, path);

	if (changed)
		follow(follower, path, interval, loop);
	for (struct job *job; follower->pool && (job = pool_collect(follower->pool));) {
		if ((struct counter_job *)job == follower->job) {
			take_result(follower, now);
			changed = true;
		} else {
			job_free((struct counter_job *)job);
		}
	}
	if (!follower->job)
		return changed;
	follower->job->interval = interval;
	pool_run(follower->pool, loop);
	if (!watchdog_expired(&follower->watchdog, follower->job->job.started, &loop->schedule))
		return changed;
	report_hang(follower, now);
	return true;
}
