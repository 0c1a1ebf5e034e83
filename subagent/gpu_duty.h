/* The monitor's part in watching GPUs: it carries the watcher's news to the rules. */
#pragma once

#include "gpu/watcher.h"
#include "health/gpu/gpus.h"

/* Set `gpus` and leave the rest zero, then configure it. */
struct gpu_duty {
	struct gpus *gpus;
	struct gpu_watcher *watcher; /* NULL until the first `gpu on` */
	struct xid_policy policy;
	bool on;
	char logged[TEXT_SIZE]; /* the state that the log last told of */
};

void gpu_duty_configure(struct gpu_duty *duty, const struct settings *settings, int wakeup_fd,
			msec_t now);
/* To be called before each host_check(). */
void gpu_duty_run(struct gpu_duty *duty, struct moment now);
/* Releases NVML and takes its last events. False if the thread is still inside at the deadline. */
bool gpu_duty_stop(struct gpu_duty *duty, struct moment now, msec_t deadline);
