/* A message for the user, carried up to whoever decides how to show it. */
#pragma once

#include <stdbool.h>

/* The exit statuses of every program. */
enum {
	EXIT_FINE = 0,
	EXIT_FAILED = 1,
	EXIT_BAD_INPUT = 2,
};

struct error {
	char text[512];
};

/* Both return false, so that a function can end with `return fail(...)`. */
__attribute__((format(printf, 2, 3))) bool fail(struct error *error, const char *format, ...);
/* Puts a place and a colon before the message that is already there. */
__attribute__((format(printf, 2, 3))) bool fail_at(struct error *error, const char *format, ...);
