/*
 * The link "last-event" beside the state file, whose target is the last sequence number that was
 * given out. It tells the next start whether the state file has fallen behind. A short link needs
 * no block of the disk and is not synced, so it is written where the state file can't be.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct marker {
	uint32_t sequence;
	bool save_failed; /* the last write of the state file has failed */
};

/* False if there is none. */
bool marker_read(const char *folder, struct marker *marker);
/* On a failure it removes the old one, which takes no space either. */
bool marker_write(const char *folder, struct marker marker);
