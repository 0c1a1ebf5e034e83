/* Whole files. Each function returns 0 or an errno value. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

/* The caller frees `*content`, which has a NUL after its `*size` bytes. EFBIG past `limit`. */
int file_read(const char *path, size_t limit, char **content, size_t *size);

/* After a crash or a power cut, `path` has the old content or the new, never a part. */
int file_replace(const char *path, const void *content, size_t size, mode_t mode);
