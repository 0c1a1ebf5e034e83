/* One use of NVML, from loading to release: its GPUs, and the event set that they are in. */
#pragma once

#include "gpu/nvml_device.h"

struct nvml_session {
	/* Gets each event. If it names a MIG instance, the list of those is fresh by then. */
	void (*deliver)(void *context, const struct gpu_event *event);
	void *context;

	struct library nvml;
	bool initialized;
	nv_event_set set;
	struct nvml_device *devices;
	unsigned count;
};

/* Returns GPU_WATCHING, or another status and why. Close it in either case. */
enum gpu_status session_open(struct nvml_session *session, const char *path, struct error *error);
/* Delivers the events that are waiting, then releases NVML. */
void session_close(struct nvml_session *session);

/* Gives the reading a copy of the list. */
void session_describe(const struct nvml_session *session, struct gpu_reading *reading);

enum wait_result {
	WAIT_QUIET,
	WAIT_EVENT,
	WAIT_LOST_GPU, /* waits fail until a rescan has taken that GPU out of the set */
	WAIT_FAILED,
};

enum wait_result session_wait(struct nvml_session *session, msec_t timeout, struct error *error);
/* Whether any GPU is registered, so that there is something to wait for. */
bool session_is_listening(const struct nvml_session *session);

/*
 * Finds GPUs that have come or stopped answering, lists instances anew, and tries failed GPUs
 * again when they are due. After a failure it must be closed.
 */
bool session_rescan(struct nvml_session *session, struct error *error);
/* When the first failed GPU is due; 0 if none has failed. */
msec_t session_next_retry(const struct nvml_session *session);
/* Makes every failed GPU due. */
void session_reset_backoff(struct nvml_session *session);
