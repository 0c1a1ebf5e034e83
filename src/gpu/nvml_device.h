/* One position in NVML's list of GPUs, and the calls that concern it alone. */
#pragma once

#include "gpu/backoff.h"
#include "gpu/library.h"
#include "model/gpu.h"

/* A call that fails makes the coverage COVERAGE_FAILED, and sets the time of the next try. */
struct nvml_device {
	const struct library *nvml;
	unsigned position;
	nv_device handle;
	struct gpu_observation observed;
	struct backoff backoff;
	bool in_set; /* registered in the session's event set */
};

/* Gets its handle, UUID, name and PCI address. The last two may stay unknown. */
bool nvml_device_identify(struct nvml_device *device);

/*
 * Registers it for the events that it has; the coverage then tells how that went. False after an
 * unknown error, which according to nvml.h leaves the set unusable.
 */
bool nvml_device_register(struct nvml_device *device, nv_event_set set);
/* Whether it can be registered, tried on a temporary set so that the real one is safe. */
bool nvml_device_can_register(struct nvml_device *device);

/* Lists its MIG instances, in order: all of them, or none if any call fails. */
void nvml_device_list_instances(struct nvml_device *device);

/* Whether it has fallen off the bus. Changes nothing. */
bool nvml_device_is_lost(const struct nvml_device *device);
/* Asks whether it still answers, and updates what is known of it. False only if it is lost. */
bool nvml_device_check(struct nvml_device *device);

/* Its memory, NVLinks and clocks. */
struct gpu_state nvml_device_read_state(const struct nvml_device *device);

/* The GPU with that handle, or NULL. */
struct nvml_device *nvml_device_find(struct nvml_device *devices, size_t count,
				     const struct library *nvml, nv_device handle);
