/* The state folder: its lock, and the state file, which a thread of its own writes. */
#pragma once

#include "base/error.h"
#include "base/schedule.h"
#include "state/format.h"

struct store;

/*
 * Locks the folder and fills `saved`. It fails only if another instance has the lock. Other
 * problems with the folder or the file are logged, and we start without them. Each write ends
 * with a wake-up.
 */
struct store *store_open(const char *folder, int wakeup_fd, struct saved_state *saved,
			 struct error *error);

/* Whether the last write has ended, and after a failure whether it is time to try again. */
bool store_is_ready(struct store *store, struct schedule *schedule);
/* Starts a write, when ready. Adds the boot id and the run to `saved`. */
void store_save(struct store *store, struct saved_state *saved, uint64_t revision, bool stopping);
/*
 * Notes for the next start that this number is taken, also on a full or slow disk. Call it in each
 * turn. Returns the last number for which that has been done, or has failed.
 */
uint32_t store_mark(struct store *store, uint32_t last_sequence);

struct store_progress {
	uint64_t revision;	/* of the state that the file has */
	uint32_t last_sequence; /* likewise */
	bool failing;
};

struct store_progress store_progress(struct store *store);

/* Waits for the writes in progress, and tells whether they ended before the deadline. */
bool store_wait(struct store *store, msec_t deadline);

/* Lets the next instance in, unless a write is still going on. */
void store_unlock(struct store *store);
