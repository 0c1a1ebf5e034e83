#include "gpu/nvml_session.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"

/* A storm of events must not keep us from going on. */
#define DRAIN_LIMIT 1024

static void deliver(struct nvml_session *session, const struct nv_event *raw)
{
	struct nvml_device *device =
		nvml_device_find(session->devices, session->count, &session->nvml, raw->device);
	struct gpu_event event = { .part = { raw->gpu_instance, raw->compute_instance } };
	uint32_t kinds = library_event_kinds(raw->type);

	if (device)
		TEXT_COPY(event.uuid, device->observed.identity.uuid);
	if (device && !gpu_part_is_whole(event.part))
		nvml_device_list_instances(device);
	/* Without MIG, an event may name instance 0 where it should name none. */
	if (gpu_part_is_whole(event.part) ||
	    (device && !device->observed.mig_enabled && !event.part.gpu_instance))
		event.part = WHOLE_GPU;
	for (event.kind = GPU_XID; event.kind <= GPU_DOUBLE_BIT; event.kind++) {
		event.xid = event.kind == GPU_XID ? (uint32_t)MIN(raw->data, UINT32_MAX) : 0;
		if (kinds & GPU_KIND_BIT(event.kind))
			session->deliver(session->context, &event);
	}
}

static nv_result take_event(struct nvml_session *session, msec_t timeout)
{
	struct nv_event event = { .gpu_instance = NO_INSTANCE, .compute_instance = NO_INSTANCE };
	nv_result result = session->nvml.wait(session->set, &event, (unsigned)timeout);

	if (!result)
		deliver(session, &event);
	return result;
}

bool session_is_listening(const struct nvml_session *session)
{
	for (unsigned i = 0; i < session->count; i++)
		if (session->devices[i].in_set)
			return true;
	return false;
}

/* Queued events are lost with their set, so call this before whatever frees or may break it. */
static void drain(struct nvml_session *session)
{
	for (int i = 0; i < DRAIN_LIMIT && session_is_listening(session); i++)
		if (take_event(session, 0))
			return;
}

enum wait_result session_wait(struct nvml_session *session, msec_t timeout, struct error *error)
{
	nv_result result = take_event(session, timeout);

	if (!result)
		return WAIT_EVENT;
	if (result == NV_TIMEOUT)
		return WAIT_QUIET;
	for (unsigned i = 0; i < session->count && result == NV_GPU_IS_LOST; i++)
		if (session->devices[i].in_set && nvml_device_is_lost(&session->devices[i]))
			return WAIT_LOST_GPU;
	library_fail(error, "wait for events", result);
	return WAIT_FAILED;
}

/* False if that has made the set unusable. */
static bool add_to_set(struct nvml_session *session, struct nvml_device *device)
{
	bool usable = nvml_device_register(device, session->set);

	device->in_set |= device->observed.coverage == COVERAGE_WATCHED;
	return usable;
}

static void free_set(struct nvml_session *session)
{
	if (session->set)
		session->nvml.free_set(session->set);
	session->set = NULL;
	for (unsigned i = 0; i < session->count; i++)
		session->devices[i].in_set = false;
}

/* A new set with the GPUs that are watched. Each failed try leaves one more GPU out. */
static bool renew_set(struct nvml_session *session, struct error *error)
{
	for (bool usable = false; !usable;) {
		nv_event_set set;

		free_set(session);
		nv_result result = session->nvml.create_set(&set);

		if (result)
			return library_fail(error, "create an event set", result);
		session->set = set;
		usable = true;
		for (unsigned i = 0; i < session->count && usable; i++)
			if (session->devices[i].observed.coverage == COVERAGE_WATCHED)
				usable = add_to_set(session, &session->devices[i]);
	}
	return true;
}

static bool count_gpus(const struct nvml_session *session, unsigned *count, struct error *error)
{
	nv_result result = session->nvml.count(count);

	if (result)
		return library_fail(error, "count the GPUs", result);
	return *count <= MAX_GPUS ||
	       fail(error, "NVML lists %u GPUs, and at most %d can be watched", *count, MAX_GPUS);
}

/* Getting a handle may start a GPU, which is slow, so the old set listens until all have one. */
static bool list_gpus(struct nvml_session *session, unsigned count, struct error *error)
{
	struct nvml_device *devices = xcalloc(count, sizeof(*devices));

	for (unsigned i = 0; i < count; i++) {
		devices[i].nvml = &session->nvml;
		devices[i].position = i;
		if (nvml_device_identify(&devices[i]))
			devices[i].observed.coverage = COVERAGE_WATCHED;
	}
	drain(session);
	free(session->devices);
	session->devices = devices;
	session->count = count;
	return renew_set(session, error);
}

enum gpu_status session_open(struct nvml_session *session, const char *path, struct error *error)
{
	unsigned count;

	if (!library_load(&session->nvml, path, error))
		return GPU_NO_LIBRARY;
	nv_result result = session->nvml.init();

	if (result) {
		library_fail(error, "initialize NVML", result);
		return GPU_NO_DRIVER;
	}
	session->initialized = true;
	if (!count_gpus(session, &count, error) || !list_gpus(session, count, error))
		return GPU_FAILING;
	return GPU_WATCHING;
}

void session_close(struct nvml_session *session)
{
	drain(session);
	free_set(session);
	if (session->initialized)
		session->nvml.shutdown();
	/* After an upgrade of the driver, only a library that is loaded anew matches it. */
	library_unload(&session->nvml);
	free(session->devices);
	*session =
		(struct nvml_session){ .deliver = session->deliver, .context = session->context };
}

void session_describe(const struct nvml_session *session, struct gpu_reading *reading)
{
	reading->gpus = xcalloc(session->count, sizeof(*reading->gpus));
	reading->gpu_count = session->count;
	for (unsigned i = 0; i < session->count; i++)
		reading->gpus[i] = session->devices[i].observed;
}

/* Delivers an event for each GPU in the set that has fallen off the bus. True if there was any. */
static bool find_losses(struct nvml_session *session)
{
	bool found = false;

	for (unsigned i = 0; i < session->count; i++) {
		struct nvml_device *device = &session->devices[i];
		struct gpu_event loss = { .kind = GPU_LOST, .part = WHOLE_GPU };

		if (!device->in_set || nvml_device_check(device))
			continue;
		/* Its Xid may be waiting, and that makes the better alarm. */
		drain(session);
		TEXT_COPY(loss.uuid, device->observed.identity.uuid);
		session->deliver(session->context, &loss);
		found = true;
	}
	return found;
}

msec_t session_next_retry(const struct nvml_session *session)
{
	msec_t next = 0;

	for (unsigned i = 0; i < session->count; i++)
		if (session->devices[i].observed.coverage == COVERAGE_FAILED)
			next = clock_earlier(next, session->devices[i].backoff.retry_at);
	return next;
}

void session_reset_backoff(struct nvml_session *session)
{
	for (unsigned i = 0; i < session->count; i++)
		session->devices[i].backoff = (struct backoff){ .retry_at = clock_now() };
}

/* False if that has made the set unusable, which the test on a temporary set makes rare. */
static bool retry_if_due(struct nvml_session *session, struct nvml_device *device)
{
	if (device->observed.coverage != COVERAGE_FAILED || clock_now() < device->backoff.retry_at)
		return true;
	if (!nvml_device_identify(device) || !nvml_device_can_register(device))
		return true;
	drain(session);
	return add_to_set(session, device);
}

bool session_rescan(struct nvml_session *session, struct error *error)
{
	bool any_lost = find_losses(session);
	unsigned count;

	if (!count_gpus(session, &count, error))
		return false;
	if (count != session->count)
		return list_gpus(session, count, error);
	/* While a lost GPU is in the set, it may fail every wait. */
	if (any_lost) {
		drain(session);
		return renew_set(session, error);
	}
	for (unsigned i = 0; i < session->count; i++)
		if (!retry_if_due(session, &session->devices[i]))
			return renew_set(session, error);
	return true;
}
