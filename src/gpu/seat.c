#include "gpu/seat.h"

#include "base/text.h"
#include "gpu/instances.h"

/* Leaves `out` as it is unless the GPU gives a text. */
static nv_result ask_text(nv_result (*ask)(nv_device, char *, unsigned), nv_device device,
			  char out[ENTITY_SIZE])
{
	char text[NV_TEXT_SIZE + 1] = "";
	nv_result result = ask ? ask(device, text, NV_TEXT_SIZE) : NV_NOT_SUPPORTED;

	if (result)
		return result;
	if (!*text)
		return NV_UNKNOWN;
	text_copy(out, ENTITY_SIZE, text);
	return NV_SUCCESS;
}

static bool mark_failed(struct seat *seat, const char *action, nv_result result)
{
	struct error error;

	library_fail(&error, action, result);
	TEXT_COPY(seat->sighting.problem, error.text);
	seat->sighting.coverage = COVERAGE_FAILED;
	backoff_fail(&seat->backoff, clock_now());
	return false;
}

bool seat_identify(struct seat *seat, const struct library *nvml)
{
	struct gpu_identity *identity = &seat->sighting.identity;
	struct nv_pci pci;
	nv_device device;
	nv_result result = nvml->handle(seat->position, &device);

	if (result)
		return mark_failed(seat, "get its handle", result);
	seat->device = device;
	ask_text(nvml->name, device, identity->name);
	if (nvml->pci && !nvml->pci(device, &pci))
		TEXT_FORMAT(identity->pci_address, "%04x:%02x:%02x.0", pci.domain, pci.bus,
			    pci.device);
	result = ask_text(nvml->uuid, device, identity->uuid);
	return !result || mark_failed(seat, "read its UUID", result);
}

bool seat_register(struct seat *seat, const struct library *nvml, nv_event_set set)
{
	unsigned long long types = 0;
	nv_result result = nvml->supported_events(seat->device, &types);

	if (result && result != NV_NOT_SUPPORTED) {
		mark_failed(seat, "ask which events it has", result);
		return true;
	}
	types &= NV_EVENT_XID | NV_EVENT_SINGLE_BIT | NV_EVENT_DOUBLE_BIT;
	if (!result)
		result = types ? nvml->register_events(seat->device, types, set) : NV_NOT_SUPPORTED;
	if (result && result != NV_NOT_SUPPORTED) {
		mark_failed(seat, "register for its events", result);
		return result != NV_UNKNOWN;
	}
	seat->sighting.coverage = result ? COVERAGE_TOO_OLD : COVERAGE_WATCHED;
	seat->sighting.kinds = result ? 0 : library_event_kinds(types);
	instances_list(nvml, seat->device, &seat->sighting);
	return true;
}

bool seat_passes_trial(struct seat *seat, const struct library *nvml)
{
	nv_event_set trial;
	nv_result result = nvml->create_set(&trial);

	if (result)
		return mark_failed(seat, "create an event set", result);
	seat_register(seat, nvml, trial);
	nvml->free_set(trial);
	return seat->sighting.coverage == COVERAGE_WATCHED;
}

static nv_result ping(const struct seat *seat, const struct library *nvml)
{
	char uuid[ENTITY_SIZE];

	return ask_text(nvml->uuid, seat->device, uuid);
}

bool seat_is_lost(const struct seat *seat, const struct library *nvml)
{
	return ping(seat, nvml) == NV_GPU_IS_LOST;
}

bool seat_check(struct seat *seat, const struct library *nvml)
{
	nv_result result = ping(seat, nvml);
	bool watched = seat->sighting.coverage == COVERAGE_WATCHED;
	bool lost = result == NV_GPU_IS_LOST;

	/* One that has failed before keeps the time of its next try. */
	if (lost || (watched && result))
		mark_failed(seat, "reach it", result);
	else if (watched)
		instances_list(nvml, seat->device, &seat->sighting);
	return !lost;
}

/* By the handle first, since a GPU that has fallen off the bus no longer tells its UUID. */
struct seat *seat_find(struct seat *seats, size_t count, const struct library *nvml,
		       nv_device device)
{
	char uuid[ENTITY_SIZE];

	if (!device)
		return NULL;
	for (size_t i = 0; i < count; i++)
		if (seats[i].device == device)
			return &seats[i];
	if (ask_text(nvml->uuid, device, uuid))
		return NULL;
	for (size_t i = 0; i < count; i++)
		if (text_equal(seats[i].sighting.identity.uuid, uuid))
			return &seats[i];
	return NULL;
}
