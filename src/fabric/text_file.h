/* What the files of counters and of known cables share: a version line, records, and "end". */
#pragma once

#include <stdio.h>

#include "fabric/lines.h"

struct file_format {
	const char *heading; /* the first line is "# HEADING version N" */
	unsigned version;
	void (*write)(FILE *out, const void *content);
	/* Returns false with the cause in `lines`. */
	bool (*read_line)(struct lines *lines, const char *line, void *content);
};

/* Replaces the file atomically. */
bool text_file_save(const struct file_format *format, const char *path, const void *content,
		    struct error *error);
bool text_file_read(const struct file_format *format, const char *path, void *content,
		    struct error *error);

/* Whether match() has matched a whole line. */
static inline bool at_end(const char *rest)
{
	return rest && !*rest;
}
