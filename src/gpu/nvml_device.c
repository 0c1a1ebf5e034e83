#include "gpu/nvml_device.h"

#include <stdlib.h>

#include "base/text.h"

/* Far more MIG instances than any GPU has; it only bounds the loop. */
#define LARGEST_CAPACITY 256

/* Leaves `out` as it is unless the GPU gives a text. */
static nv_result ask_text(nv_result (*ask)(nv_device, char *, unsigned), nv_device handle,
			  char out[ENTITY_SIZE])
{
	char text[NV_TEXT_SIZE + 1] = "";
	nv_result result = NV_ASK(ask, handle, text, NV_TEXT_SIZE);

	if (result)
		return result;
	if (!*text)
		return NV_UNKNOWN;
	text_copy(out, ENTITY_SIZE, text);
	return NV_SUCCESS;
}

static bool mark_failed(struct nvml_device *device, const char *action, nv_result result)
{
	struct error error;

	library_fail(&error, action, result);
	TEXT_COPY(device->observed.problem, error.text);
	device->observed.coverage = COVERAGE_FAILED;
	backoff_fail(&device->backoff, clock_now());
	return false;
}

static bool describe_instance(const struct library *nvml, nv_device instance,
			      struct instance_observation *out)
{
	if (ask_text(nvml->uuid, instance, out->uuid))
		*out->uuid = '\0';
	return !NV_ASK(nvml->gpu_instance, instance, &out->part.gpu_instance) &&
	       !NV_ASK(nvml->compute_instance, instance, &out->part.compute_instance) &&
	       out->part.gpu_instance != NO_INSTANCE && out->part.compute_instance != NO_INSTANCE;
}

static size_t read_instances(const struct library *nvml, nv_device handle,
			     struct instance_observation *out)
{
	unsigned capacity;
	size_t count = 0;

	if (NV_ASK(nvml->mig_capacity, handle, &capacity) || capacity > LARGEST_CAPACITY)
		return 0;
	for (unsigned position = 0; position < capacity; position++) {
		nv_device instance;
		nv_result result = NV_ASK(nvml->mig_handle, handle, position, &instance);

		if (result == NV_NOT_FOUND)
			continue;
		if (result || count == MAX_INSTANCES ||
		    !describe_instance(nvml, instance, &out[count++]))
			return 0;
	}
	qsort(out, count, sizeof(*out), gpu_part_compare);
	/* An instance that is made anew during the loop can show twice. */
	for (size_t i = 1; i < count; i++)
		if (!gpu_part_compare(&out[i - 1], &out[i]))
			return 0;
	return count;
}

void nvml_device_list_instances(struct nvml_device *device)
{
	struct gpu_observation *observed = &device->observed;
	unsigned mode, pending_mode;

	observed->instance_count = 0;
	if (NV_ASK(device->nvml->mig_mode, device->handle, &mode, &pending_mode))
		return;
	observed->mig_enabled = mode == NV_MIG_ENABLED;
	if (observed->mig_enabled)
		observed->instance_count =
			read_instances(device->nvml, device->handle, observed->instances);
}

static void ask_pci_address(struct nvml_device *device)
{
	struct nv_pci pci;

	if (!NV_ASK(device->nvml->pci, device->handle, &pci))
		TEXT_FORMAT(device->observed.identity.pci_address, "%04x:%02x:%02x.0", pci.domain,
			    pci.bus, pci.device);
}

bool nvml_device_identify(struct nvml_device *device)
{
	struct gpu_identity *identity = &device->observed.identity;
	nv_device handle;
	nv_result result = device->nvml->handle(device->position, &handle);

	if (result)
		return mark_failed(device, "get its handle", result);
	device->handle = handle;
	ask_text(device->nvml->name, handle, identity->name);
	ask_pci_address(device);
	result = ask_text(device->nvml->uuid, handle, identity->uuid);
	return !result || mark_failed(device, "read its UUID", result);
}

bool nvml_device_register(struct nvml_device *device, nv_event_set set)
{
	unsigned long long types = 0;
	nv_result result = device->nvml->supported_events(device->handle, &types);

	if (result && result != NV_NOT_SUPPORTED) {
		mark_failed(device, "ask which events it has", result);
		return true;
	}
	types &= NV_EVENT_XID | NV_EVENT_SINGLE_BIT | NV_EVENT_DOUBLE_BIT;
	if (!result)
		result = types ? device->nvml->register_events(device->handle, types, set)
			       : NV_NOT_SUPPORTED;
	if (result && result != NV_NOT_SUPPORTED) {
		mark_failed(device, "register for its events", result);
		return result != NV_UNKNOWN;
	}
	device->observed.coverage = result ? COVERAGE_TOO_OLD : COVERAGE_WATCHED;
	device->observed.kinds = result ? 0 : library_event_kinds(types);
	nvml_device_list_instances(device);
	return true;
}

bool nvml_device_can_register(struct nvml_device *device)
{
	nv_event_set temporary;
	nv_result result = device->nvml->create_set(&temporary);

	if (result)
		return mark_failed(device, "create an event set", result);
	nvml_device_register(device, temporary);
	device->nvml->free_set(temporary);
	return device->observed.coverage == COVERAGE_WATCHED;
}

static nv_result ping(const struct nvml_device *device)
{
	char uuid[ENTITY_SIZE];

	return ask_text(device->nvml->uuid, device->handle, uuid);
}

bool nvml_device_is_lost(const struct nvml_device *device)
{
	return ping(device) == NV_GPU_IS_LOST;
}

bool nvml_device_check(struct nvml_device *device)
{
	nv_result result = ping(device);
	bool watched = device->observed.coverage == COVERAGE_WATCHED;
	bool lost = result == NV_GPU_IS_LOST;

	/* A GPU that has failed before keeps the time of its next try. */
	if (lost || (watched && result))
		mark_failed(device, "reach it", result);
	else if (watched)
		nvml_device_list_instances(device);
	if (!result && !*device->observed.identity.pci_address)
		ask_pci_address(device);
	return !lost;
}

/* By the handle first, since a GPU that has fallen off the bus no longer tells its UUID. */
struct nvml_device *nvml_device_find(struct nvml_device *devices, size_t count,
				     const struct library *nvml, nv_device handle)
{
	char uuid[ENTITY_SIZE];

	if (!handle)
		return NULL;
	for (size_t i = 0; i < count; i++)
		if (devices[i].handle == handle)
			return &devices[i];
	if (ask_text(nvml->uuid, handle, uuid))
		return NULL;
	for (size_t i = 0; i < count; i++)
		if (text_equal(devices[i].observed.identity.uuid, uuid))
			return &devices[i];
	return NULL;
}
