/*
 * Clean text is valid UTF-8 without control characters, so it is harmless in a log, a trap, a
 * terminal or a tab-separated file. Whatever these functions write is clean and terminated: a
 * bad byte or character becomes '?', and a cut falls between characters.
 */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

void text_copy(char *out, size_t size, const char *text);
__attribute__((format(printf, 3, 4))) void text_format(char *out, size_t size, const char *format,
						       ...);
__attribute__((format(printf, 3, 4))) void text_append(char *out, size_t size, const char *format,
						       ...);
__attribute__((format(printf, 3, 0))) void text_vformat(char *out, size_t size, const char *format,
							va_list arguments);

#define TEXT_COPY(array, text) text_copy(array, sizeof(array), text)
#define TEXT_FORMAT(array, ...) text_format(array, sizeof(array), __VA_ARGS__)
#define TEXT_APPEND(array, ...) text_append(array, sizeof(array), __VA_ARGS__)

bool text_is_clean(const char *text);

/* Cuts white space off both ends, in place, and returns the new start. */
char *text_trim(char *text);

/* The number of single-character edits from one to the other, for "did you mean". */
size_t text_distance(const char *from, const char *to);

static inline bool text_equal(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

static inline bool text_equal_or_both_null(const char *a, const char *b)
{
	return a && b ? text_equal(a, b) : a == b;
}

static inline bool text_starts(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The ending of a noun that follows this number. */
static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}
