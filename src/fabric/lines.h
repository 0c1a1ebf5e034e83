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
	struct progress *progress;
	unsigned number;
	bool failed;
	bool unterminated; /* the current line is the last and has no line feed */

	int fd;
	char line_end; /* '\r' for a file that has no line feeds */
	uint64_t bytes_read, size;
	char *buffer;
	size_t start, end;
	bool may_have_warning;	 /* something in the buffer looks like a warning */
	char fragment[MAX_LINE]; /* the start of a line that a warning interrupted */
	char rejoined[MAX_LINE]; /* that line, once it is whole */
};

/* A file that can't be opened has no lines, and lines_close() reports it. */
void lines_open(struct lines *lines, const char *path, struct progress *progress,
		struct error *error);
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

/*
 * Like sscanf(), but with strict numbers, and calls can be chained.
 * Returns the rest of `text` if it starts like `pattern`, else NULL, as for a NULL `text`. A space
 * stands for any white space or none; %d and %x read a number into a uint64_t; %w skips a word.
 */
const char *match(const char *text, const char *pattern, ...);

/*
 * The last occurrence of `wanted`: for text after a node's name, which may contain the same text.
 */
const char *find_last(const char *text, const char *wanted);
