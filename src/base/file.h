/* Whole files. A function that returns an int gives 0 or an errno value. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

#include "base/error.h"

/* The caller frees `*content`, which has a NUL after its `*size` bytes. EFBIG past `limit`. */
int file_read(const char *path, size_t limit, char **content, size_t *size);

struct short_text {
	char text[128];
};

/* The trimmed content of a small file, such as an attribute in sysfs; empty if it can't be read. */
__attribute__((format(printf, 1, 2))) struct short_text file_short_text(const char *path_format,
									...);

/* All zero for a NULL path. An error is a negative size, so that another error is a change. */
struct stat file_status(const char *path);
bool is_same_inode(const struct stat *a, const struct stat *b);
bool file_has_changed(const struct stat *a, const struct stat *b);
/* Opening a FIFO or a device may block for ever. A missing file passes: open() reports that. */
bool file_is_regular(const char *path, const struct stat *status, struct error *error);
/*
 * Renames a file that can't be used to PATH.damaged, or PATH.damaged-2 and so on. Returns the new
 * path, which the caller frees; or NULL, with errno set.
 */
char *file_set_aside(const char *path);

/* Whether both paths lead to one file that exists. */
bool is_same_file(const char *a, const char *b);

/* After a crash or a power cut, `path` has the old content or the new, never a part. */
int file_replace(const char *path, const void *content, size_t size, mode_t mode);
