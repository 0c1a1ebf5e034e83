/* One use of NVML, from loading to release: its GPUs, and the event set that they are in. */
#pragma once

#include "gpu/seat.h"

struct census {
	/* Gets each event. An unlisted MIG instance has been looked for by then. */
	void (*deliver)(void *context, const struct gpu_event *event);
	void *context;

	struct library nvml;
	bool initialized;
	nv_event_set set;
	struct seat *seats;
	unsigned count;
};

/* Returns GPU_WATCHING, or another status and why. Close it in either case. */
enum gpu_status census_open(struct census *census, const char *path, struct error *error);
/* Delivers the events that are waiting, then releases NVML. */
void census_close(struct census *census);

/* Gives the survey a copy of the list. */
void census_describe(const struct census *census, struct gpu_survey *survey);

enum wait_result {
	WAIT_QUIET,
	WAIT_EVENT,
	WAIT_LOST_GPU, /* it can't go on before a roll call has taken that GPU out */
	WAIT_FAILED,
};

enum wait_result census_wait(struct census *census, msec_t timeout, struct error *error);
/* Whether any GPU is registered, so that there is something to wait for. */
bool census_has_listeners(const struct census *census);

/*
 * Finds GPUs that have come or stopped answering, lists instances anew, and tries failed GPUs
 * again when they are due. After a failure it must be closed.
 */
bool census_call_roll(struct census *census, struct error *error);
/* When the first failed GPU is due; 0 if none has failed. */
msec_t census_next_retry(const struct census *census);
