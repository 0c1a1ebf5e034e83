#include "gpu/instances.h"

#include <stdlib.h>

#include "base/text.h"

/* Far more than any GPU has; it only bounds the loop. */
#define LARGEST_CAPACITY 256

static bool describe(const struct library *nvml, nv_device instance, struct instance_sighting *out)
{
	char uuid[NV_TEXT_SIZE + 1] = "";

	TEXT_COPY(out->uuid, nvml->uuid(instance, uuid, NV_TEXT_SIZE) ? "" : uuid);
	return !nvml->gpu_instance(instance, &out->part.gpu_instance) &&
	       !nvml->compute_instance(instance, &out->part.compute_instance) &&
	       out->part.gpu_instance != NO_INSTANCE && out->part.compute_instance != NO_INSTANCE;
}

static size_t list(const struct library *nvml, nv_device device, struct instance_sighting *out)
{
	unsigned mode, pending_mode, capacity;
	size_t count = 0;

	if (!nvml->mig_mode || !nvml->mig_capacity || !nvml->mig_handle || !nvml->gpu_instance ||
	    !nvml->compute_instance)
		return 0;
	if (nvml->mig_mode(device, &mode, &pending_mode) || mode != NV_MIG_ENABLED ||
	    nvml->mig_capacity(device, &capacity) || capacity > LARGEST_CAPACITY)
		return 0;
	for (unsigned position = 0; position < capacity; position++) {
		nv_device instance;
		nv_result result = nvml->mig_handle(device, position, &instance);

		if (result == NV_NOT_FOUND)
			continue;
		if (result || count == MAX_INSTANCES || !describe(nvml, instance, &out[count++]))
			return 0;
	}
	qsort(out, count, sizeof(*out), gpu_part_compare);
	/* An instance that is made anew during the loop can show twice. */
	for (size_t i = 1; i < count; i++)
		if (!gpu_part_compare(&out[i - 1], &out[i]))
			return 0;
	return count;
}

void instances_list(const struct library *nvml, nv_device device, struct gpu_sighting *sighting)
{
	sighting->instance_count = list(nvml, device, sighting->instances);
}
