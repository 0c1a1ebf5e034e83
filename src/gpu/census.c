#include "gpu/census.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "gpu/instances.h"

/* A storm of events must not keep us from going on. */
#define DRAIN_LIMIT 1024

static const unsigned long long event_bits[] = {
	[GPU_XID] = NV_EVENT_XID,
	[GPU_SINGLE_BIT] = NV_EVENT_SINGLE_BIT,
	[GPU_DOUBLE_BIT] = NV_EVENT_DOUBLE_BIT,
};

/* Leaves `out` as it is unless the GPU gives a text. */
static nv_result ask_text(nv_result (*ask)(nv_device, char *, unsigned), nv_device device,
			  char out[ENTITY_SIZE])
{
	char text[NV_TEXT_SIZE + 1] = "";
	nv_result result = ask ? ask(device, text, NV_TEXT_SIZE) : NV_NOT_SUPPORTED;

	if (result || !*text)
		return result ? result : NV_UNKNOWN;
	text_copy(out, ENTITY_SIZE, text);
	return NV_SUCCESS;
}

static bool mark_failed(struct census *census, unsigned position, const char *action,
			nv_result result)
{
	struct gpu_sighting *sighting = &census->sightings[position];
	struct error error;

	library_fail(&error, action, result);
	TEXT_COPY(sighting->problem, error.text);
	sighting->coverage = COVERAGE_FAILED;
	backoff_fail(&census->slots[position].backoff, clock_now());
	return false;
}

static bool identify(struct census *census, unsigned position)
{
	const struct library *nvml = &census->library;
	struct gpu_identity *identity = &census->sightings[position].identity;
	struct nv_pci pci;
	nv_device device;
	nv_result result = nvml->handle(position, &device);

	if (result)
		return mark_failed(census, position, "get its handle", result);
	census->slots[position].device = device;
	ask_text(nvml->name, device, identity->name);
	if (nvml->pci && !nvml->pci(device, &pci))
		TEXT_FORMAT(identity->pci_address, "%04x:%02x:%02x.0", pci.domain, pci.bus,
			    pci.device);
	result = ask_text(nvml->uuid, device, identity->uuid);
	return !result || mark_failed(census, position, "read its UUID", result);
}

/* False if that has spoilt the set, which nvml.h says of an unknown error in registering. */
static bool enrol(struct census *census, unsigned position, nv_event_set set)
{
	const struct library *nvml = &census->library;
	struct gpu_sighting *sighting = &census->sightings[position];
	struct census_slot *slot = &census->slots[position];
	unsigned long long types = 0;
	nv_result result = nvml->supported_events(slot->device, &types);

	if (result && result != NV_NOT_SUPPORTED) {
		mark_failed(census, position, "ask which events it has", result);
		return true;
	}
	types &= NV_EVENT_XID | NV_EVENT_SINGLE_BIT | NV_EVENT_DOUBLE_BIT;
	if (!result)
		result = types ? nvml->register_events(slot->device, types, set) : NV_NOT_SUPPORTED;
	if (result && result != NV_NOT_SUPPORTED) {
		mark_failed(census, position, "register for its events", result);
		return result != NV_UNKNOWN;
	}
	if (set == census->set)
		slot->in_set = !result;
	sighting->coverage = result ? COVERAGE_TOO_OLD : COVERAGE_WATCHED;
	sighting->kinds = 0;
	for (unsigned kind = GPU_XID; kind < COUNT_OF(event_bits) && !result; kind++)
		sighting->kinds |= (types & event_bits[kind] ? 1U : 0) << kind;
	instances_list(nvml, slot->device, sighting);
	return true;
}

static void free_set(struct census *census)
{
	if (census->set)
		census->library.free_set(census->set);
	census->set = NULL;
	for (unsigned i = 0; i < census->count; i++)
		census->slots[i].in_set = false;
}

/* A new set with the GPUs that are watched. Each round that fails leaves one fewer of them. */
static bool renew_set(struct census *census, struct error *error)
{
	for (bool sound = false; !sound;) {
		nv_event_set set;

		free_set(census);
		nv_result result = census->library.create_set(&set);

		if (result)
			return library_fail(error, "create an event set", result);
		census->set = set;
		sound = true;
		for (unsigned i = 0; i < census->count && sound; i++)
			if (census->sightings[i].coverage == COVERAGE_WATCHED)
				sound = enrol(census, i, set);
	}
	return true;
}

static bool count_gpus(const struct census *census, unsigned *count, struct error *error)
{
	nv_result result = census->library.count(count);

	if (result)
		return library_fail(error, "count the GPUs", result);
	return *count <= MAX_GPUS ||
	       fail(error, "NVML lists %u GPUs, and at most %d can be watched", *count, MAX_GPUS);
}

static bool list_gpus(struct census *census, unsigned count, struct error *error)
{
	free(census->sightings);
	free(census->slots);
	census->count = count;
	census->sightings = xcalloc(count, sizeof(*census->sightings));
	census->slots = xcalloc(count, sizeof(*census->slots));
	for (unsigned i = 0; i < count; i++)
		if (identify(census, i))
			census->sightings[i].coverage = COVERAGE_WATCHED;
	return renew_set(census, error);
}

enum gpu_status census_open(struct census *census, const char *path, struct error *error)
{
	unsigned count;

	if (!library_load(&census->library, path, error))
		return GPU_NO_LIBRARY;
	nv_result result = census->library.init();

	if (result) {
		library_fail(error, "initialize NVML", result);
		return GPU_NO_DRIVER;
	}
	census->initialized = true;
	return count_gpus(census, &count, error) && list_gpus(census, count, error) ? GPU_WATCHING
										    : GPU_FAILING;
}

void census_close(struct census *census)
{
	free_set(census);
	if (census->initialized)
		census->library.shutdown();
	/* After an upgrade of the driver, only a library that is loaded anew matches it. */
	library_unload(&census->library);
	free(census->sightings);
	free(census->slots);
	*census = (struct census){ .deliver = census->deliver, .context = census->context };
}

bool census_has_listeners(const struct census *census)
{
	for (unsigned i = 0; i < census->count; i++)
		if (census->slots[i].in_set)
			return true;
	return false;
}

/* By the handle first, since a GPU that has fallen off the bus no longer tells its UUID. */
static struct gpu_sighting *attribute(const struct census *census, nv_device device)
{
	char uuid[ENTITY_SIZE];

	if (!device)
		return NULL;
	for (unsigned i = 0; i < census->count; i++)
		if (census->slots[i].device == device)
			return &census->sightings[i];
	if (ask_text(census->library.uuid, device, uuid))
		return NULL;
	for (unsigned i = 0; i < census->count; i++)
		if (text_equal(census->sightings[i].identity.uuid, uuid))
			return &census->sightings[i];
	return NULL;
}

static void deliver(struct census *census, const struct nv_event *raw)
{
	struct gpu_sighting *sighting = attribute(census, raw->device);
	struct gpu_event event = { .part = { raw->gpu_instance, raw->compute_instance } };

	if (sighting)
		TEXT_COPY(event.uuid, sighting->identity.uuid);
	if (gpu_part_is_whole(event.part))
		event.part = WHOLE_GPU;
	else if (sighting)
		instances_list(&census->library, raw->device, sighting);
	for (event.kind = GPU_XID; event.kind < COUNT_OF(event_bits); event.kind++) {
		event.xid = event.kind == GPU_XID ? (uint32_t)MIN(raw->data, UINT32_MAX) : 0;
		if (raw->type & event_bits[event.kind])
			census->deliver(census->context, &event);
	}
}

static nv_result take_event(struct census *census, msec_t timeout)
{
	struct nv_event event = { .gpu_instance = NO_INSTANCE, .compute_instance = NO_INSTANCE };
	nv_result result = census->library.wait(census->set, &event, (unsigned)timeout);

	if (!result)
		deliver(census, &event);
	return result;
}

void census_drain(struct census *census)
{
	for (int i = 0; i < DRAIN_LIMIT && census_has_listeners(census); i++)
		if (take_event(census, 0))
			return;
}

static nv_result ping(const struct census *census, unsigned position)
{
	char uuid[ENTITY_SIZE];

	return ask_text(census->library.uuid, census->slots[position].device, uuid);
}

enum wait_result census_wait(struct census *census, msec_t timeout, struct error *error)
{
	nv_result result = take_event(census, timeout);

	if (!result || result == NV_TIMEOUT)
		return result ? WAIT_QUIET : WAIT_EVENT;
	for (unsigned i = 0; i < census->count && result == NV_GPU_IS_LOST; i++)
		if (census->slots[i].in_set && ping(census, i) == NV_GPU_IS_LOST)
			return WAIT_LOST_GPU;
	library_fail(error, "wait for events", result);
	return WAIT_FAILED;
}

/* False if the GPU is lost: while it is in the set, it may fail every wait. */
static bool check_on(struct census *census, unsigned position)
{
	struct gpu_sighting *sighting = &census->sightings[position];
	struct gpu_event loss = { .kind = GPU_LOST, .part = WHOLE_GPU };
	nv_result result = ping(census, position);

	if (!result && sighting->coverage == COVERAGE_WATCHED)
		instances_list(&census->library, census->slots[position].device, sighting);
	if (result && (sighting->coverage == COVERAGE_WATCHED || result == NV_GPU_IS_LOST))
		mark_failed(census, position, "reach it", result);
	if (result != NV_GPU_IS_LOST)
		return true;
	/* Its Xid may be waiting, and that makes the better alarm. */
	census_drain(census);
	TEXT_COPY(loss.uuid, sighting->identity.uuid);
	census->deliver(census->context, &loss);
	return false;
}

msec_t census_next_retry(const struct census *census)
{
	msec_t next = 0;

	for (unsigned i = 0; i < census->count; i++)
		if (census->sightings[i].coverage == COVERAGE_FAILED)
			next = clock_earlier(next, census->slots[i].backoff.retry_at);
	return next;
}

static bool is_due(const struct census *census, unsigned position)
{
	return census->sightings[position].coverage == COVERAGE_FAILED &&
	       clock_now() >= census->slots[position].backoff.retry_at;
}

/* In a set of its own, since spoiling the shared one would lose events of the other GPUs. */
static bool passes_trial(struct census *census, unsigned position)
{
	nv_event_set trial;
	nv_result result = census->library.create_set(&trial);

	if (result)
		return mark_failed(census, position, "create an event set", result);
	enrol(census, position, trial);
	census->library.free_set(trial);
	return census->sightings[position].coverage == COVERAGE_WATCHED;
}

bool census_patrol(struct census *census, struct error *error)
{
	bool sound = true;
	unsigned count;

	for (unsigned i = 0; i < census->count; i++)
		if (census->slots[i].in_set)
			sound &= check_on(census, i);
	if (!count_gpus(census, &count, error))
		return false;
	if (count != census->count) {
		census_drain(census);
		return list_gpus(census, count, error);
	}
	for (unsigned i = 0; i < census->count && sound; i++) {
		if (!is_due(census, i) || !identify(census, i) || !passes_trial(census, i))
			continue;
		census_drain(census);
		sound = enrol(census, i, census->set);
	}
	return sound || renew_set(census, error);
}
