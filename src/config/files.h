/* The settings file, and the files that it includes. */
#pragma once

#include <sys/types.h>

#include "config/syntax.h"

#define INCLUDE_LIMIT 256

struct file_id {
	dev_t device;
	ino_t inode;
};

/* Set `handle` and `context`, and leave the rest zero. Errors begin with "FILE:LINE: ". */
struct settings_files {
	bool (*handle)(void *context, const char *key, char *value, struct error *error);
	void *context;

	struct open_file *current; /* the innermost that is being read */
	size_t bytes, count;	   /* bytes read, and files included, so far */
	struct file_id included[INCLUDE_LIMIT];
	bool error_has_location;
};

bool files_read(struct settings_files *files, const char *path, struct error *error);
/* The same with the content in hand: `size` bytes and a NUL, which this overwrites. */
bool files_parse(struct settings_files *files, const char *path, char *content, size_t size,
		 struct error *error);
/*
 * Reads each file that a shell pattern matches, in the order of their names. Outside any file, as
 * for the default folder, it skips those that an include line has read.
 */
bool files_include(struct settings_files *files, const char *pattern, struct error *error);

/* "FILE:LINE: KEY" for the line that is being handled; outside any file, "--KEY". */
void files_location(const struct settings_files *files, const char *key, char *location,
		    size_t size);
