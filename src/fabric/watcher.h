/*
 * A job that checks a fabric's files in each interval, and analyses them when they have
 * changed. It goes back to the loop only with a new result, or between the steps of an analysis.
 */
#pragma once

#include <sys/stat.h>

#include "base/pool.h"
#include "config/settings.h"
#include "fabric/fabric.h"
#include "fabric/progress.h"
#include "model/fabric.h"

enum {
	FILE_TOPOLOGY,
	FILE_ROUTES,
	FILE_COUNT
};

/* A failed read is retried even if the files are unchanged: descriptors may have run out. */
#define FILE_RETRY_AFTER (1 * MINUTES)

struct fabric_watcher {
	struct job job; /* first, so that the job's address is the watcher's */

	/* These never change. The routes and the name map may be NULL. */
	char *paths[FILE_COUNT], *name_map;
	bool adaptive;

	/* For the loop, while the job is out of the pool. */
	msec_t interval;
	struct fabric_analysis result; /* without its health */

	_Atomic msec_t progressed; /* when the analysis last reported progress; for any thread */

	/* The watcher's own. */
	struct progress progress;
	msec_t checked, retry_at;
	/* The files at the last check, at the last analysis, and as the figures describe them. */
	struct stat seen[FILE_COUNT], analysed[FILE_COUNT], served[FILE_COUNT];
	struct stat seen_name_map;
	uint32_t served_tables_missing; /* `tables_not_in_dump` of the fabric behind the figures */
	struct fabric *fabric;		/* NULL unless its shift pattern is still to be analysed */
	bool unconfirmed; /* `fabric` has a fault, but only one of the two files is new */
};

struct fabric_watcher *fabric_watcher_new(const struct settings *settings);
/* Whether it does what these settings ask for. For any thread. */
bool fabric_watcher_fits(const struct fabric_watcher *watcher, const struct settings *settings);
void fabric_watcher_free(struct fabric_watcher *watcher);

/* When the job should run next. */
msec_t fabric_watcher_due(const struct fabric_watcher *watcher);
