/*
 * Analyses a fabric's two files whenever they have changed. Only its own thread touches them, so
 * neither a large fabric nor a hung file system delays a caller.
 */
#pragma once

#include "model/fabric.h"

struct fabric_watcher;

struct fabric_news {
	struct fabric_analysis analysis; /* without its health */
	bool in_doubt; /* a fault that came with one file, which the other may be about to follow */
};

/* Rings `bell` when it has news. NULL, with errno set, if there can be no thread. */
struct fabric_watcher *fabric_watcher_start(const char *topology, const char *routes,
					    msec_t interval, int wakeup_fd);
void fabric_watcher_set_interval(struct fabric_watcher *watcher, msec_t interval);
/* Doesn't wait: the thread frees the watcher when it notices. */
void fabric_watcher_stop(struct fabric_watcher *watcher);

/* If there is news since the last call, replaces `*news`, whose figures are held, and says so. */
bool fabric_watcher_take(struct fabric_watcher *watcher, struct fabric_news *news);
