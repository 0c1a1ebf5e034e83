/* The thread that makes every NVML call. No function here waits for NVML. */
#pragma once

#include "config/settings.h"
#include "model/gpu.h"

struct gpu_watcher;

struct gpu_news {
	/* To be applied before the events. Its status is 0 if there is no new one. */
	struct gpu_survey survey;
	struct gpu_event *events;
	size_t event_count;
};

/* It lasts as long as the process, since its thread may never return. `bell` rings for news. */
struct gpu_watcher *gpu_watcher_create(int wakeup_fd);

/* Releases NVML, and loads it again if the settings have `gpu on`. NULL is `gpu off`. */
void gpu_watcher_configure(struct gpu_watcher *watcher, const struct settings *settings);

/* What has happened since the last call, a call that hangs included. Clear it after use. */
struct gpu_news gpu_watcher_take(struct gpu_watcher *watcher, msec_t now);
void gpu_news_clear(struct gpu_news *news);

/* After `gpu off`: whether the thread has released NVML by the deadline. */
bool gpu_watcher_wait(struct gpu_watcher *watcher, msec_t deadline);
