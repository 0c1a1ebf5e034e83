/* Reads a text file a line at a time, in constant memory: a large fabric's dump has gigabytes. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#include "fabric/progress.h"

enum {
	MAX_LINE = 4096
};

struct lines {
	const char *path;
	struct error *error;
	progress_fn *progress;
	unsigned number;
	bool failed;
	bool unterminated; /* the current line is the last and has no line feed */

	int fd;
	char line_end; /* '\r' for a file that has no line feeds */
	uint64_t bytes_read, size;
	char *buffer;
	size_t start, end;
	char torn[MAX_LINE];   /* the start of a line that a warning interrupted */
	char mended[MAX_LINE]; /* that line, once it is whole */
};

bool lines_open(struct lines *lines, const char *path, progress_fn *progress, struct error *error);
/* Returns false if anything has failed since lines_open(). */
bool lines_close(struct lines *lines);

/*
 * The next line, without white space at its ends; NULL at the end or after a failure. A warning of
 * the InfiniBand tools comes as a line of its own, even if "2>&1" put it inside another.
 */
char *lines_next(struct lines *lines);

/* Sets the error to "PATH:LINE: ...", unless it is set, ends the reading, and returns false. */
__attribute__((format(printf, 3, 4))) bool lines_fail_at(struct lines *lines, unsigned number,
							 const char *format, ...);
#define lines_fail(lines, ...) lines_fail_at(lines, (lines)->number, __VA_ARGS__)
/* The same for a line that should have been `what`. */
bool lines_reject(struct lines *lines, const char *what);
