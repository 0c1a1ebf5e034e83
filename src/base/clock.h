#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* Milliseconds: a duration, or a moment on the monotonic clock, where 0 means never. */
typedef int64_t msec_t;

#define SECONDS ((msec_t)1000)
#define MINUTES (60 * SECONDS)
#define HOURS (60 * MINUTES)

msec_t clock_now(void);

/* For display only: nothing may be scheduled on a clock that can be stepped. */
int64_t clock_wall_seconds(void);

struct moment {
	msec_t monotonic; /* 0 if it was before this boot */
	int64_t wall;	  /* seconds since 1970 */
};

struct moment moment_now(void);

/* The earlier of two moments, where 0 is never. */
static inline msec_t clock_earlier(msec_t a, msec_t b)
{
	return a && (!b || a < b) ? a : b;
}

struct timespec clock_timespec(msec_t time);
