/*
 * Keeps the known cables in STATE-DIR/cables. They can take megabytes and seldom change, so they
 * are not in the state file, which is written before each notification.
 */
#pragma once

#include "base/pool.h"
#include "model/cabling.h"

/* All zero at first. */
struct cabling_store {
	char *path;
	struct pool *pool;	 /* made when it is first needed */
	struct cabling_job *job; /* NULL unless a write is under way */
	msec_t retry_at;	 /* 0 unless the last write failed */
};

/* A file that can't be read is kept as cables.damaged. */
void cabling_store_open(struct cabling_store *store, const char *state_dir,
			struct cabling *cabling);
/* In each turn. Starts a write if `*unsaved`, which it resets, and sets again after a failure. */
void cabling_store_run(struct cabling_store *store, const struct cabling *cabling, bool *unsaved,
		       struct loop *loop);
/* Until the deadline, waits for the write under way, and writes what has changed since. */
void cabling_store_close(struct cabling_store *store, const struct cabling *cabling, bool unsaved,
			 struct loop *loop, msec_t deadline);
