/* Whole files. A function that returns an int gives 0 or an errno value. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* The caller frees `*content`, which has a NUL after its `*size` bytes. EFBIG past `limit`. */
int file_read(const char *path, size_t limit, char **content, size_t *size);

struct short_text {
	char text[128];
};

/* The trimmed content of a small file, such as an attribute in sysfs; empty if it can't be read. */
__attribute__((format(printf, 1, 2))) struct short_text file_short_text(const char *path_format,
									...);

/* Whether both paths lead to one file that exists. */
bool is_same_file(const char *a, const char *b);

/* After a crash or a power cut, `path` has the old content or the new, never a part. */
int file_replace(const char *path, const void *content, size_t size, mode_t mode);
