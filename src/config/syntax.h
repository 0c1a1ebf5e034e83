/* The settings file as people type it: encodings, line ends, comments and quotes. */
#pragma once

#include <stddef.h>

#include "base/error.h"

typedef bool line_handler(void *context, char *line, struct error *error);

/* Calls `handle` for each line of `content`, which it overwrites, and counts the lines. */
bool syntax_read_lines(char *content, size_t size, unsigned *line_number, line_handler *handle,
		       void *context, struct error *error);
/* Cuts a line into its key and its value. Each is NULL if the line has none. */
bool syntax_setting(char *line, char **key, char **value, struct error *error);

/* Cuts the first word, quoted or not, off `*rest`. It is empty at the end. */
char *syntax_word(char **rest);
/* Trims, and removes one pair of quotes around the whole. */
char *syntax_unquote(char *text);
