#include "base/clock.h"

msec_t clock_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * SECONDS + now.tv_nsec / 1000000;
}

int64_t clock_wall_seconds(void)
{
	return time(NULL);
}

struct moment moment_now(void)
{
	return (struct moment){ clock_now(), clock_wall_seconds() };
}

struct timespec clock_timespec(msec_t time)
{
	return (struct timespec){ .tv_sec = time / SECONDS, .tv_nsec = time % SECONDS * 1000000 };
}
