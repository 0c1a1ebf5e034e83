/* How long work tells its caller how far it is. A NULL function is a caller who doesn't care. */
#pragma once

#include <stdint.h>

/* How long-running work reports to its caller, who may pass NULL. A `total` of 0 is unknown. */
struct progress {
	void (*report)(struct progress *progress, const char *task, uint64_t done, uint64_t total);
};

static inline void progress_report(struct progress *progress, const char *task, uint64_t done,
				   uint64_t total)
{
	if (progress)
		progress->report(progress, task, done, total);
}
