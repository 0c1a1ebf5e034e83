/* When to retry a call that has failed. A backoff of all zeros means no failure yet. */
#pragma once

#include <stdbool.h>
#include <sys/param.h>

#include "base/clock.h"

#define FIRST_RETRY (1 * SECONDS)
#define LONGEST_RETRY (1 * MINUTES)

struct backoff {
	msec_t delay, retry_at;
};

/* One success doesn't shorten the delay, or a call that fails every other time would flap. */
static inline void backoff_fail(struct backoff *backoff, msec_t now)
{
	bool failed_recently = backoff->delay && now - backoff->retry_at < LONGEST_RETRY;

	backoff->delay = failed_recently ? MIN(2 * backoff->delay, LONGEST_RETRY) : FIRST_RETRY;
	backoff->retry_at = now + backoff->delay;
}
