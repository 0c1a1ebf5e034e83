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

/* All zero for a NULL path. An error is a negative size, so that another error is a change. */
struct stat file_status(const char *path);
bool file_has_changed(const struct stat *a, const struct stat *b);
/* Opening a FIFO or a device may block for ever. A missing file passes: open() reports that. */
bool file_is_regular(const char *path, const struct stat *status, struct error *error);
/* Either may be NULL. */
bool same_path(const char *a, const char *b);

struct fabric_watcher {
	struct job job; /* first, so that the job's address is the watcher's */

	/* These never change. The routes and the name map may be NULL. */
	char *paths[FILE_COUNT], *name_map;
	bool adaptive;

	/* For the loop, while the job is out of the pool. */
	msec_t interval;
	struct fabric_analysis result; /* without its health */

	/* The watcher's own. */
	struct progress progress;
	_Atomic msec_t progressed;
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
/* Since when the running job has made no progress; 0 if it isn't running. For any thread. */
msec_t fabric_watcher_busy_since(const struct fabric_watcher *watcher);
