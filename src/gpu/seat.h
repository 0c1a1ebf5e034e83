/* One position in NVML's list of GPUs, and the calls that concern it alone. */
#pragma once

#include "gpu/backoff.h"
#include "gpu/library.h"
#include "model/gpu.h"

/* A call that fails makes the coverage COVERAGE_FAILED, and sets the time of the next try. */
struct seat {
	unsigned position;
	nv_device device;
	struct gpu_sighting sighting;
	struct backoff backoff;
	bool in_set; /* the census's */
};

/* Gets its handle, UUID, name and PCI address. The last two may stay unknown. */
bool seat_identify(struct seat *seat, const struct library *nvml);

/*
 * Registers it for the events that it has; the coverage then tells how that went. False if it has
 * spoilt the set, which nvml.h says of an unknown error in registering.
 */
bool seat_register(struct seat *seat, const struct library *nvml, nv_event_set set);
/* Whether it can be registered, tried on a set of its own that nobody would miss. */
bool seat_passes_trial(struct seat *seat, const struct library *nvml);

/* Whether it has fallen off the bus. Changes nothing. */
bool seat_is_lost(const struct seat *seat, const struct library *nvml);
/* Sees that it still answers, and lists its instances anew. False only if it is lost. */
bool seat_check(struct seat *seat, const struct library *nvml);

/* The seat of the GPU with that handle, or NULL. */
struct seat *seat_find(struct seat *seats, size_t count, const struct library *nvml,
		       nv_device device);
