#include "gpu/slot.h"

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

static bool mark_failed(struct slot *slot, const char *action, nv_result result)
{
	struct error error;

	library_fail(&error, action, result);
	TEXT_COPY(slot->sighting.problem, error.text);
	slot->sighting.coverage = COVERAGE_FAILED;
	backoff_fail(&slot->backoff, clock_now());
	return false;
}

bool slot_identify(struct slot *slot, const struct library *nvml)
{
	struct gpu_identity *identity = &slot->sighting.identity;
	struct nv_pci pci;
	nv_device device;
	nv_result result = nvml->handle(slot->position, &device);

	if (result)
		return mark_failed(slot, "get its handle", result);
	slot->device = device;
	ask_text(nvml->name, device, identity->name);
	if (nvml->pci && !nvml->pci(device, &pci))
		TEXT_FORMAT(identity->pci_address, "%04x:%02x:%02x.0", pci.domain, pci.bus,
			    pci.device);
	result = ask_text(nvml->uuid, device, identity->uuid);
	return !result || mark_failed(slot, "read its UUID", result);
}

bool slot_register(struct slot *slot, const struct library *nvml, nv_event_set set)
{
	unsigned long long types = 0;
	nv_result result = nvml->supported_events(slot->device, &types);

	if (result && result != NV_NOT_SUPPORTED) {
		mark_failed(slot, "ask which events it has", result);
		return true;
	}
	types &= NV_EVENT_XID | NV_EVENT_SINGLE_BIT | NV_EVENT_DOUBLE_BIT;
	if (!result)
		result = types ? nvml->register_events(slot->device, types, set) : NV_NOT_SUPPORTED;
	if (result && result != NV_NOT_SUPPORTED) {
		mark_failed(slot, "register for its events", result);
		return result != NV_UNKNOWN;
	}
	slot->sighting.coverage = result ? COVERAGE_TOO_OLD : COVERAGE_WATCHED;
	slot->sighting.kinds = result ? 0 : library_event_kinds(types);
	instances_list(nvml, slot->device, &slot->sighting);
	return true;
}

bool slot_passes_trial(struct slot *slot, const struct library *nvml)
{
	nv_event_set trial;
	nv_result result = nvml->create_set(&trial);

	if (result)
		return mark_failed(slot, "create an event set", result);
	slot_register(slot, nvml, trial);
	nvml->free_set(trial);
	return slot->sighting.coverage == COVERAGE_WATCHED;
}

static nv_result ping(const struct slot *slot, const struct library *nvml)
{
	char uuid[ENTITY_SIZE];

	return ask_text(nvml->uuid, slot->device, uuid);
}

bool slot_is_lost(const struct slot *slot, const struct library *nvml)
{
	return ping(slot, nvml) == NV_GPU_IS_LOST;
}

bool slot_check(struct slot *slot, const struct library *nvml)
{
	nv_result result = ping(slot, nvml);
	bool watched = slot->sighting.coverage == COVERAGE_WATCHED;
	bool lost = result == NV_GPU_IS_LOST;

	/* One that has failed before keeps the time of its next try. */
	if (lost || (watched && result))
		mark_failed(slot, "reach it", result);
	else if (watched)
		instances_list(nvml, slot->device, &slot->sighting);
	return !lost;
}

/* By the handle first, since a GPU that has fallen off the bus no longer tells its UUID. */
struct slot *slot_find(struct slot *slots, size_t count, const struct library *nvml,
		       nv_device device)
{
	char uuid[ENTITY_SIZE];

	if (!device)
		return NULL;
	for (size_t i = 0; i < count; i++)
		if (slots[i].device == device)
			return &slots[i];
	if (ask_text(nvml->uuid, device, uuid))
		return NULL;
	for (size_t i = 0; i < count; i++)
		if (text_equal(slots[i].sighting.identity.uuid, uuid))
			return &slots[i];
	return NULL;
}
