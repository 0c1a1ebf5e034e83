#include "collect/cabling_store.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/log.h"
#include "fabric/cabling_file.h"

#define RETRY_AFTER (1 * MINUTES)
#define POLL_US 5000

struct cabling_job {
	struct job job; /* first, so that the job's address is this one's */
	const char *path;
	struct cabling cabling;
	struct error error; /* empty if it is saved */
};

void cabling_store_open(struct cabling_store *store, const char *state_dir, struct cabling *cabling)
{
	struct error error;

	store->path = xasprintf("%s/cables", state_dir);
	if (access(store->path, F_OK) || cabling_read(store->path, cabling, &error))
		return;
	char *kept = file_set_aside(store->path);

	log_warning("fabric: %s; the cables are learnt anew, and it %s%s", error.text,
		    kept ? "is kept as " : "can't be kept", kept ? kept : "");
	free(kept);
}

static msec_t save(struct job *base, msec_t now)
{
	struct cabling_job *job = (struct cabling_job *)base;

	(void)now;
	cabling_save(&job->cabling, job->path, &job->error);
	return JOB_DONE;
}

/* Returns whether a write has ended and failed. */
static bool collect_failure(struct cabling_store *store)
{
	struct cabling_job *job = store->job;

	if (!job || !pool_collect(store->pool))
		return false;
	bool failed = *job->error.text;

	if (failed && !store->retry_at)
		log_warning("fabric: %s", job->error.text);
	store->retry_at = failed ? clock_now() + RETRY_AFTER : 0;
	store->job = NULL;
	cabling_clear(&job->cabling);
	free(job);
	return failed;
}

void cabling_store_run(struct cabling_store *store, const struct cabling *cabling, bool *unsaved,
		       struct loop *loop)
{
	*unsaved |= collect_failure(store);
	if (*unsaved && !store->job &&
	    (!store->retry_at || schedule_reached(&loop->schedule, store->retry_at))) {
		if (!store->pool)
			store->pool = pool_create("cables", loop);
		store->job = xcalloc(1, sizeof(*store->job));
		store->job->job.run = save;
		store->job->path = store->path;
		store->job->cabling = cabling_copy(cabling);
		pool_submit(store->pool, &store->job->job, loop->schedule.now.monotonic);
		*unsaved = false;
	}
	if (store->pool)
		pool_run(store->pool, loop);
}

/* Returns whether it has failed. */
static bool await_write(struct cabling_store *store, msec_t deadline)
{
	bool failed = false;

	for (; store->job && clock_now() < deadline; usleep(POLL_US))
		failed = collect_failure(store);
	return failed;
}

void cabling_store_close(struct cabling_store *store, const struct cabling *cabling, bool unsaved,
			 struct loop *loop, msec_t deadline)
{
	unsaved |= await_write(store, deadline);
	store->retry_at = 0;
	cabling_store_run(store, cabling, &unsaved, loop);
	await_write(store, deadline);
	if (store->job)
		log_warning("fabric: %s may lack its last change, since the disk is slow",
			    store->path);
}
