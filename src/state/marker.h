/*
 * The symlink "last-event" beside the state file, whose target is the last sequence number that was
 * given out. It tells the next start whether the state file has fallen behind. A short symlink
 * needs no disk block and is not synced, so it can be written even on a full or slow disk.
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
/* On a failure it removes the old marker, which would be wrong; that works on a full disk too. */
bool marker_write(const char *folder, struct marker marker);
