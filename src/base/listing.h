/* The names in a folder. */
#pragma once

#include <dirent.h>
#include <stdbool.h>
#include <stddef.h>

struct listing {
	char **names; /* in natural order: mlx5_2 before mlx5_10 */
	size_t count;
};

/* Replaces what `listing` holds, and returns 0; or leaves it, and returns an errno value. */
int listing_read(struct listing *listing, const char *path);
/* The same for a folder that has just been opened. */
int listing_read_open(struct listing *listing, DIR *folder);
/* Reads the folder again, and tells whether it has just these names. False on an error. */
bool listing_is_current(const struct listing *listing, DIR *folder);
bool listing_has(const struct listing *listing, const char *name);
bool listing_equal(const struct listing *a, const struct listing *b);
void listing_clear(struct listing *listing);
