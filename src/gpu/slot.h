/* One position in NVML's list of GPUs, and the calls that concern it alone. */
#pragma once

#include "gpu/backoff.h"
#include "gpu/library.h"
#include "model/gpu.h"

/* A call that fails makes the coverage COVERAGE_FAILED, and sets the time of the next try. */
struct slot {
	unsigned position;
	nv_device device;
	struct gpu_sighting sighting;
	struct backoff backoff;
	bool in_set; /* the census's */
};

/* Gets its handle, UUID, name and PCI address. The last two may stay unknown. */
bool slot_identify(struct slot *slot, const struct library *nvml);

/*
 * Registers it for the events that it has; the coverage then tells how that went. False if it has
 * spoilt the set, which nvml.h says of an unknown error in registering.
 */
bool slot_register(struct slot *slot, const struct library *nvml, nv_event_set set);
/* Whether it can be registered, tried on a set of its own that nobody would miss. */
bool slot_passes_trial(struct slot *slot, const struct library *nvml);

/* Whether it has fallen off the bus. Changes nothing. */
bool slot_is_lost(const struct slot *slot, const struct library *nvml);
/* Sees that it still answers, and lists its instances anew. False only if it is lost. */
bool slot_check(struct slot *slot, const struct library *nvml);

/* The slot of the GPU with that handle, or NULL. */
struct slot *slot_find(struct slot *slots, size_t count, const struct library *nvml,
		       nv_device device);
