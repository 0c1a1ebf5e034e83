/* Between the watcher and its thread. */
#pragma once

#include "gpu/watcher.h"

/* What the thread needs of the settings, which only the monitor may hold. */
struct orders {
	uint64_t number;       /* grows with each reload */
	char *library, *sysfs; /* NULL for `gpu off` */
	msec_t sample_interval;
};

/* shift.c */

/* The thread. It ends at `gpu off`. */
void *shift_run(void *watcher);

/* watcher.c */

/* Replaces `orders` with the present ones. False at `gpu off`, and then the thread must end. */
bool watcher_take_orders(struct gpu_watcher *watcher, struct orders *orders);
/* Sleeps until then, or not at all for 0. False as soon as there are newer orders. */
bool watcher_rest(struct gpu_watcher *watcher, const struct orders *orders, msec_t until);

enum activity {
	IN_WAIT, /* for events, which has a timeout */
	IN_OTHER_CALL,
};

/* From now until the next rest or survey, the time counts towards a hang. */
void watcher_mark_busy(struct gpu_watcher *watcher, enum activity activity);
/* Whether the monitor's last word from the watcher is that NVML hangs. */
bool watcher_has_told_stuck(struct gpu_watcher *watcher);

/* Both take over what the survey holds. */
void watcher_post_survey(struct gpu_watcher *watcher, struct gpu_survey survey);
/* Waits while too many events are untaken. */
void watcher_post_event(struct gpu_watcher *watcher, struct gpu_survey survey,
			const struct gpu_event *event);
