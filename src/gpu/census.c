#include "gpu/census.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "gpu/instances.h"

/* A storm of events must not keep us from going on. */
#define DRAIN_LIMIT 1024

static void deliver(struct census *census, const struct nv_event *raw)
{
	struct seat *seat = seat_find(census->seats, census->count, &census->nvml, raw->device);
	struct gpu_event event = { .part = { raw->gpu_instance, raw->compute_instance } };
	uint32_t kinds = library_event_kinds(raw->type);

	if (seat)
		TEXT_COPY(event.uuid, seat->sighting.identity.uuid);
	if (gpu_part_is_whole(event.part))
		event.part = WHOLE_GPU;
	else if (seat)
		instances_list(&census->nvml, raw->device, &seat->sighting);
	for (event.kind = GPU_XID; event.kind <= GPU_DOUBLE_BIT; event.kind++) {
		event.xid = event.kind == GPU_XID ? (uint32_t)MIN(raw->data, UINT32_MAX) : 0;
		if (kinds & GPU_KIND_BIT(event.kind))
			census->deliver(census->context, &event);
	}
}

static nv_result take_event(struct census *census, msec_t timeout)
{
	struct nv_event event = { .gpu_instance = NO_INSTANCE, .compute_instance = NO_INSTANCE };
	nv_result result = census->nvml.wait(census->set, &event, (unsigned)timeout);

	if (!result)
		deliver(census, &event);
	return result;
}

bool census_has_listeners(const struct census *census)
{
	for (unsigned i = 0; i < census->count; i++)
		if (census->seats[i].in_set)
			return true;
	return false;
}

/* Waiting events go with their set, so this comes just before whatever frees or may spoil it. */
static void drain(struct census *census)
{
	for (int i = 0; i < DRAIN_LIMIT && census_has_listeners(census); i++)
		if (take_event(census, 0))
			return;
}

enum wait_result census_wait(struct census *census, msec_t timeout, struct error *error)
{
	nv_result result = take_event(census, timeout);

	if (!result)
		return WAIT_EVENT;
	if (result == NV_TIMEOUT)
		return WAIT_QUIET;
	for (unsigned i = 0; i < census->count && result == NV_GPU_IS_LOST; i++)
		if (census->seats[i].in_set && seat_is_lost(&census->seats[i], &census->nvml))
			return WAIT_LOST_GPU;
	library_fail(error, "wait for events", result);
	return WAIT_FAILED;
}

/* False if that has spoilt the set. */
static bool enrol(struct census *census, struct seat *seat)
{
	bool sound = seat_register(seat, &census->nvml, census->set);

	seat->in_set |= seat->sighting.coverage == COVERAGE_WATCHED;
	return sound;
}

static void free_set(struct census *census)
{
	if (census->set)
		census->nvml.free_set(census->set);
	census->set = NULL;
	for (unsigned i = 0; i < census->count; i++)
		census->seats[i].in_set = false;
}

/* A new set with the GPUs that are watched. Each round that fails leaves one fewer of them. */
static bool renew_set(struct census *census, struct error *error)
{
	for (bool sound = false; !sound;) {
		nv_event_set set;

		free_set(census);
		nv_result result = census->nvml.create_set(&set);

		if (result)
			return library_fail(error, "create an event set", result);
		census->set = set;
		sound = true;
		for (unsigned i = 0; i < census->count && sound; i++)
			if (census->seats[i].sighting.coverage == COVERAGE_WATCHED)
				sound = enrol(census, &census->seats[i]);
	}
	return true;
}

static bool count_gpus(const struct census *census, unsigned *count, struct error *error)
{
	nv_result result = census->nvml.count(count);

	if (result)
		return library_fail(error, "count the GPUs", result);
	return *count <= MAX_GPUS ||
	       fail(error, "NVML lists %u GPUs, and at most %d can be watched", *count, MAX_GPUS);
}

/* Getting a handle may start a GPU, which is slow, so the old set listens until all have one. */
static bool list_gpus(struct census *census, unsigned count, struct error *error)
{
	struct seat *seats = xcalloc(count, sizeof(*seats));

	for (unsigned i = 0; i < count; i++) {
		seats[i].position = i;
		if (seat_identify(&seats[i], &census->nvml))
			seats[i].sighting.coverage = COVERAGE_WATCHED;
	}
	drain(census);
	free(census->seats);
	census->seats = seats;
	census->count = count;
	return renew_set(census, error);
}

enum gpu_status census_open(struct census *census, const char *path, struct error *error)
{
	unsigned count;

	if (!library_load(&census->nvml, path, error))
		return GPU_NO_LIBRARY;
	nv_result result = census->nvml.init();

	if (result) {
		library_fail(error, "initialize NVML", result);
		return GPU_NO_DRIVER;
	}
	census->initialized = true;
	if (!count_gpus(census, &count, error) || !list_gpus(census, count, error))
		return GPU_FAILING;
	return GPU_WATCHING;
}

void census_close(struct census *census)
{
	drain(census);
	free_set(census);
	if (census->initialized)
		census->nvml.shutdown();
	/* After an upgrade of the driver, only a library that is loaded anew matches it. */
	library_unload(&census->nvml);
	free(census->seats);
	*census = (struct census){ .deliver = census->deliver, .context = census->context };
}

void census_describe(const struct census *census, struct gpu_survey *survey)
{
	survey->gpus = xcalloc(census->count, sizeof(*survey->gpus));
	survey->gpu_count = census->count;
	for (unsigned i = 0; i < census->count; i++)
		survey->gpus[i] = census->seats[i].sighting;
}

/* Delivers an event for each GPU in the set that has fallen off the bus. True if there was any. */
static bool find_losses(struct census *census)
{
	bool found = false;

	for (unsigned i = 0; i < census->count; i++) {
		struct seat *seat = &census->seats[i];
		struct gpu_event loss = { .kind = GPU_LOST, .part = WHOLE_GPU };

		if (!seat->in_set || seat_check(seat, &census->nvml))
			continue;
		/* Its Xid may be waiting, and that makes the better alarm. */
		drain(census);
		TEXT_COPY(loss.uuid, seat->sighting.identity.uuid);
		census->deliver(census->context, &loss);
		found = true;
	}
	return found;
}

msec_t census_next_retry(const struct census *census)
{
	msec_t next = 0;

	for (unsigned i = 0; i < census->count; i++)
		if (census->seats[i].sighting.coverage == COVERAGE_FAILED)
			next = clock_earlier(next, census->seats[i].backoff.retry_at);
	return next;
}

/* False if that has spoilt the set. A trial comes first, so that it hardly ever does. */
static bool retry_if_due(struct census *census, struct seat *seat)
{
	if (seat->sighting.coverage != COVERAGE_FAILED || clock_now() < seat->backoff.retry_at)
		return true;
	if (!seat_identify(seat, &census->nvml) || !seat_passes_trial(seat, &census->nvml))
		return true;
	drain(census);
	return enrol(census, seat);
}

bool census_call_roll(struct census *census, struct error *error)
{
	bool any_lost = find_losses(census);
	unsigned count;

	if (!count_gpus(census, &count, error))
		return false;
	if (count != census->count)
		return list_gpus(census, count, error);
	/* While a lost GPU is in the set, it may fail every wait. */
	if (any_lost) {
		drain(census);
		return renew_set(census, error);
	}
	for (unsigned i = 0; i < census->count; i++)
		if (!retry_if_due(census, &census->seats[i]))
			return renew_set(census, error);
	return true;
}
