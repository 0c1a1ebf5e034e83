/*
 * Tells whether names in a folder were added, removed or replaced, for the price of one stat().
 * The kernel's sysfs keeps no times, so there it shows only that the folder itself was replaced.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>
#include <time.h>

struct stamp {
	ino_t inode; /* 0 if there is no such folder */
	struct timespec changed;
	bool trusted;
};

/* Updates the stamp from `path`, or from `fd` if that is open. True if it may have changed. */
bool stamp_update(struct stamp *stamp, int fd, const char *path);
