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

bool clock_is_due(msec_t *at, msec_t interval, msec_t now)
{
	if (now < *at)
		return false;
	*at = now - *at < interval ? *at + interval : now + interval;
	return true;
}

struct timespec clock_timespec(msec_t time)
{
	return (struct timespec){ .tv_sec = time / SECONDS, .tv_nsec = time % SECONDS * 1000000 };
}
