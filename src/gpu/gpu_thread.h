/*
 * The thread that makes every NVML call. No function here waits for NVML.
 *
 * It is not a job on a pool, because a job hands over its results only when it returns. Events must
 * be fetched in the middle of other work, just before their event set is freed, and each must reach
 * the loop at once, since the next call may never return.
 */
#pragma once

#include "base/loop.h"
#include "config/settings.h"
#include "model/gpu.h"

struct gpu_results {
	/* To be applied before the events. Its status is 0 if there is no new one. */
	struct gpu_reading reading;
	struct gpu_event *events;
	size_t event_count;
};

/* It lasts as long as the process, since the thread may never return. */
struct gpu_thread *gpu_thread_create(int wakeup_fd);

/* NVML is released only for `gpu off` or another `gpu-library`. */
void gpu_thread_configure(struct gpu_thread *thread, const struct settings *settings);

/* Lets go of NVML until then. A reading with GPU_RELEASED says when that is done. */
void gpu_thread_release(struct gpu_thread *thread, msec_t until);

/* Call it in each turn, before taking the results; a call that hangs becomes one of them. */
void gpu_thread_watch(struct gpu_thread *thread, struct loop *loop);
/* What has happened since the last call. The caller frees the events and clears the reading. */
struct gpu_results gpu_thread_take(struct gpu_thread *thread);

/* Whether the thread has released NVML by the deadline. */
bool gpu_thread_stop(struct gpu_thread *thread, msec_t deadline);
