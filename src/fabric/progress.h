/* How long-running work tells its caller how far it is. A caller who doesn't care passes NULL. */
#pragma once

#include <stdint.h>

/* A `total` of 0 is unknown. */
struct progress {
	void (*report)(struct progress *progress, const char *task, uint64_t done, uint64_t total);
};

static inline void progress_report(struct progress *progress, const char *task, uint64_t done,
				   uint64_t total)
{
	if (progress)
		progress->report(progress, task, done, total);
}
