/* Which GPUs the host has or should have, and under which indexes. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "health/gpu/internal.h"

/* A GPU whose UUID has never been read goes by this prefix and its position in NVML's list. */
#define UNIDENTIFIED "unidentified-"

static bool is_unidentified(const struct watched_gpu *gpu)
{
	return text_starts(gpu->known.identity.uuid, UNIDENTIFIED);
}

struct watched_gpu *gpu_find(const struct gpus *gpus, const char *uuid)
{
	FOR_EACH (gpu, gpus->all, gpus->count)
		if (text_equal(gpu->known.identity.uuid, uuid))
			return gpu;
	return NULL;
}

struct watched_gpu *gpu_find_named(const struct gpus *gpus, const char *name)
{
	FOR_EACH (gpu, gpus->all, gpus->count)
		if (gpu->known.expected &&
		    gpu_has_name(gpu->known.index, gpu->known.identity.uuid, name))
			return gpu;
	return NULL;
}

static struct watched_gpu *add(struct gpus *gpus, const struct saved_gpu *known)
{
	struct watched_gpu *gpu = ARRAY_APPEND(gpus->all, gpus->count);

	gpu->known = *known;
	return gpu;
}

static void free_gpu(struct watched_gpu *gpu)
{
	error_sums_free(&gpu->pcie_errors);
	free(gpu->latches);
}

/* Gives up the index of the oldest retired GPU. The newest stays, so no index is used twice. */
static bool make_room(struct gpus *gpus)
{
	for (size_t i = 0; i + 1 < gpus->count && gpus->count >= MAX_SAVED_GPUS; i++) {
		if (!gpus->all[i].known.expected) {
			free_gpu(&gpus->all[i]);
			ARRAY_REMOVE(gpus->all, gpus->count, i);
		}
	}
	return gpus->count < MAX_SAVED_GPUS;
}

/* NULL only if the state file has used up every entry or index. */
static struct watched_gpu *find_or_add(struct gpus *gpus, const char *uuid)
{
	struct watched_gpu *gpu = gpu_find(gpus, uuid);
	struct saved_gpu known = { .index = 1 };

	if (gpu)
		return gpu;
	if (gpus->count)
		known.index = gpus->all[gpus->count - 1].known.index + 1;
	TEXT_COPY(known.identity.uuid, uuid);
	return known.index <= INT32_MAX && make_room(gpus) ? add(gpus, &known) : NULL;
}

void gpu_retire(struct gpus *gpus, struct watched_gpu *gpu)
{
	free_gpu(gpu);
	*gpu = (struct watched_gpu){ .known = gpu->known };
	gpu->known.expected = false;
	gpus->unchecked = true;
	host_changed(gpus->host, true);
}

static bool is_missing(const struct watched_gpu *gpu)
{
	return gpu->known.expected && !gpu->listed;
}

void gpus_drop_foreign(struct gpus *gpus)
{
	if (!host_state_was_foreign(gpus->host) ||
	    (gpus->status != GPU_WATCHING && !gpus->no_hardware))
		return;
	/* If one of them is here, it was only the RDMA cards that were changed. */
	bool any_is_here = false;

	FOR_EACH (gpu, gpus->all, gpus->count)
		any_is_here |= gpu->restored && gpu->listed;
	FOR_EACH (gpu, gpus->all, gpus->count) {
		if (gpu->restored && !any_is_here)
			gpu_retire(gpus, gpu);
		gpu->restored = false;
	}
}

/* A GPU whose UUID can't be read is most likely a known one that is missing from the list. */
static struct watched_gpu *guess_identity(struct gpus *gpus, const struct gpu_observation *observed,
					  size_t position)
{
	const char *address = observed->identity.pci_address;
	char key[ENTITY_SIZE];

	FOR_EACH (gpu, gpus->all, gpus->count) {
		const char *known_address = gpu->known.identity.pci_address;

		if (is_missing(gpu) && !is_unidentified(gpu) &&
		    (!*address || !*known_address || text_equal(address, known_address)))
			return gpu;
	}
	TEXT_FORMAT(key, UNIDENTIFIED "%zu", position);
	return find_or_add(gpus, key);
}

/* An instance keeps its counts for as long as it is the same one. */
static void update_instances(struct watched_gpu *gpu, const struct gpu_observation *observed)
{
	struct gpu_instance *old = xcopy(gpu->instances, gpu->instance_count, sizeof(*old));

	for (size_t i = 0; i < observed->instance_count; i++) {
		const struct instance_observation *seen = &observed->instances[i];
		struct gpu_instance *instance = &gpu->instances[i];

		*instance =
			(struct gpu_instance){ .gpu_index = gpu->known.index, .part = seen->part };
		for (size_t at = 0; at < gpu->instance_count; at++)
			if (!gpu_part_compare(&old[at].part, &seen->part) &&
			    text_equal(old[at].uuid, seen->uuid))
				*instance = old[at];
		TEXT_COPY(instance->uuid, seen->uuid);
		instance->counts.kinds = gpu->counts.kinds;
	}
	gpu->instance_count = observed->instance_count;
	free(old);
}

static bool update_text(char *known, size_t size, const char *seen)
{
	bool changed = *seen && !text_equal(known, seen);

	if (changed)
		text_copy(known, size, seen);
	return changed;
}

static void update(struct gpus *gpus, struct watched_gpu *gpu,
		   const struct gpu_observation *observed)
{
	struct gpu_identity *identity = &gpu->known.identity;
	bool changed = !gpu->known.expected;
	bool is_new = changed || gpu->new_without_address;

	gpu->new_with_address = is_new && *observed->identity.pci_address;
	gpu->new_without_address = is_new && !gpu->new_with_address;
	changed |= update_text(identity->name, sizeof(identity->name), observed->identity.name);
	changed |= update_text(identity->pci_address, sizeof(identity->pci_address),
			       observed->identity.pci_address);
	gpu->known.expected = gpu->listed = true;
	gpu->coverage = observed->coverage;
	gpu->counts.kinds |= observed->kinds;
	TEXT_COPY(gpu->problem, observed->problem);
	gpu->mig_enabled = observed->mig_enabled;
	gpu_take_state(gpus, gpu, &observed->state);
	if (observed->coverage != COVERAGE_FAILED)
		update_instances(gpu, observed);
	host_changed(gpus->host, changed);
}

static bool has_lost_its_address(const struct gpus *gpus, const struct watched_gpu *gpu)
{
	FOR_EACH (other, gpus->all, gpus->count)
		if (other->new_with_address &&
		    text_equal(other->known.identity.pci_address, gpu->known.identity.pci_address))
			return true;
	return false;
}

/*
 * Only a new GPU at its address replaces a missing one. A known GPU there doesn't, since the bus
 * may be renumbered when a GPU dies; nor does one that was listed before without its UUID.
 */
static void retire_replaced(struct gpus *gpus)
{
	int replacements = 0; /* the new GPUs, less those that were unidentified until now */

	FOR_EACH (gpu, gpus->all, gpus->count) {
		replacements += gpu->new_with_address;
		if (is_missing(gpu) && is_unidentified(gpu)) {
			gpu_retire(gpus, gpu);
			replacements--;
		}
	}
	FOR_EACH (gpu, gpus->all, gpus->count) {
		if (replacements > 0 && is_missing(gpu) && has_lost_its_address(gpus, gpu)) {
			gpu_retire(gpus, gpu);
			replacements--;
		}
	}
}

static void take_list(struct gpus *gpus, const struct gpu_reading *reading)
{
	FOR_EACH (gpu, gpus->all, gpus->count)
		gpu->listed = gpu->new_with_address = false;
	/* First those with a UUID, so that the guesses have only the rest to choose from. */
	for (size_t i = 0; i < reading->gpu_count; i++) {
		const char *uuid = reading->gpus[i].identity.uuid;
		struct watched_gpu *gpu = *uuid ? find_or_add(gpus, uuid) : NULL;

		if (gpu)
			update(gpus, gpu, &reading->gpus[i]);
	}
	for (size_t i = 0; i < reading->gpu_count; i++) {
		const struct gpu_observation *observed = &reading->gpus[i];
		struct watched_gpu *gpu =
			*observed->identity.uuid ? NULL : guess_identity(gpus, observed, i);

		if (gpu)
			update(gpus, gpu, observed);
	}
	retire_replaced(gpus);
}

void gpus_observe(struct gpus *gpus, const struct gpu_reading *reading)
{
	if (!gpus->on)
		return;
	gpus->released = reading->status == GPU_RELEASED ||
			 (gpus->released && reading->status == GPU_STARTING);
	if (reading->status != GPU_STUCK)
		gpus->bus = reading->bus;
	gpus->status = reading->status;
	TEXT_COPY(gpus->reason, reading->reason);
	gpus->only_slow = reading->only_slow;
	gpus->no_hardware = reading->no_hardware;
	gpus->unchecked = true;
	gpus_update_locations(gpus, reading);
	if (reading->status == GPU_WATCHING || reading->gpu_count)
		take_list(gpus, reading);
	host_changed(gpus->host, false);
}

bool gpus_forget(struct gpus *gpus, const char *name)
{
	struct watched_gpu *gpu = gpu_find_named(gpus, name);

	if (!gpu)
		return false;
	gpu->baseline.nvlinks = (uint32_t)gpu->state.active_nvlinks.value;
	gpus->unchecked = true;
	host_changed(gpus->host, true);
	return true;
}

struct gpus *gpus_create(struct host *host, const struct saved_state *saved)
{
	struct gpus *gpus = xcalloc(1, sizeof(*gpus));

	gpus->host = host;
	gpus->status = GPU_OFF;
	for (size_t i = 0; i < saved->gpu_count; i++) {
		struct watched_gpu *gpu = add(gpus, &saved->gpus[i]);

		gpu->restored = true;
		/* Even if not `rebooted`: an earlier run may have stopped before ending them. */
		gpu->may_have_old_alarms = true;
		FOR_EACH (baseline, saved->gpu_baselines, saved->gpu_baseline_count)
			if (baseline->gpu_index == gpu->known.index)
				gpu->baseline = *baseline;
		if (saved->rebooted) {
			gpu->baseline.contained_ecc = 0;
			gpu->known.last_xid = (struct last_xid){ 0 };
			continue;
		}
		FOR_EACH (latch, saved->gpu_latches, saved->gpu_latch_count)
			if (latch->gpu_index == gpu->known.index)
				*ARRAY_APPEND(gpu->latches, gpu->latch_count) = *latch;
	}
	return gpus;
}

void gpus_configure(struct gpus *gpus, const struct settings *settings,
		    const struct xid_overrides *overrides, msec_t now)
{
	gpus->settings = settings;
	gpus->overrides = overrides;
	gpus->unchecked = true;
	FOR_EACH (gpu, gpus->all, gpus->count)
		gpu_configure_state(gpus, gpu);
	if (gpus->on == settings->gpu)
		return;
	gpus->on = settings->gpu;
	gpus->status = gpus->on ? GPU_STARTING : GPU_OFF;
	TEXT_COPY(gpus->reason, gpus->on ? "NVML is being loaded" : "");
	gpus->no_hardware = gpus->only_slow = gpus->all_suspect = gpus->released = false;
	FOR_EACH (gpu, gpus->all, gpus->count) {
		gpu->was_watched = false;
		gpu->unwatched_since = now;
	}
	host_changed(gpus->host, false);
}

void gpus_save(const struct gpus *gpus, struct saved_state *saved)
{
	FOR_EACH (gpu, gpus->all, gpus->count) {
		*ARRAY_APPEND(saved->gpus, saved->gpu_count) = gpu->known;
		if (gpu->baseline.nvlinks || gpu->baseline.contained_ecc)
			*ARRAY_APPEND(saved->gpu_baselines, saved->gpu_baseline_count) =
				(struct gpu_baseline){ gpu->known.index, gpu->baseline.nvlinks,
						       gpu->baseline.contained_ecc };
		FOR_EACH (latch, gpu->latches, gpu->latch_count)
			*ARRAY_APPEND(saved->gpu_latches, saved->gpu_latch_count) = *latch;
	}
}

void gpus_destroy(struct gpus *gpus)
{
	FOR_EACH (gpu, gpus->all, gpus->count)
		free_gpu(gpu);
	free(gpus->all);
	free(gpus->locations);
	free(gpus);
}
