/* What our own files share. Those of counters and of cables have a heading, records and "end". */
#pragma once

#include <stdio.h>

#include "fabric/lines.h"

/* Replaces the file atomically, with what `write` prints. */
bool text_file_save(const char *path, void (*write)(FILE *out, const void *content),
		    const void *content, struct error *error);

/* lines_open(), for a file whose first line must be "# HEADING version N". */
void text_file_open(struct lines *lines, const char *path, const char *heading, unsigned version,
		    struct error *error);
/* The next record; NULL at "end" or after a failure. */
const char *text_file_next(struct lines *lines);

/* Whether match() has matched a whole line. */
static inline bool at_end(const char *rest)
{
	return rest && !*rest;
}
