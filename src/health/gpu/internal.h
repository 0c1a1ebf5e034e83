/* The inside of gpus.h, for the files of this folder. */
#pragma once

#include "health/gpu/gpus.h"

struct watched_gpu {
	struct saved_gpu known;
	struct gpu_counts counts;
	struct gpu_instance instances[MAX_INSTANCES];
	size_t instance_count;
	struct gpu_latch *latches;
	size_t latch_count;

	/* From the last reading that had a list. */
	bool listed;
	bool new_without_address; /* its PCI address could not be read yet */
	bool new_with_address;	  /* the last list was the first to give its address */
	enum gpu_coverage coverage;
	char problem[TEXT_SIZE];

	struct health base_health; /* without latched faults: ok, unknown or notMonitored */
	bool was_watched;	   /* since `gpu on` */
	bool may_have_old_alarms;  /* whose latches a reboot has ended */
	msec_t unwatched_since;	   /* 0 unless its base health is unknown */
};

struct gpus {
	struct host *host;
	const struct settings *settings;
	const struct xid_policy *policy;
	bool on;
	bool unchecked; /* something has changed since the rules were applied */

	/* From the last reading. */
	enum gpu_status status;
	char reason[TEXT_SIZE];
	bool only_slow, no_hardware;

	/* After an event that named no known GPU, all GPUs are suspect for a while. */
	bool all_suspect;
	msec_t suspect_until, suspect_for;
	char suspect_reason[TEXT_SIZE];

	struct watched_gpu **all; /* by index */
	size_t count;
	struct pci_location *locations; /* by address; that of a device which is gone stays */
	size_t location_count;
};

/* inventory.c */

/* NULL if there is none. */
struct watched_gpu *gpu_find(const struct gpus *gpus, const char *uuid);
/* Its row and its faults go; its index is kept. */
void gpu_retire(struct gpus *gpus, struct watched_gpu *gpu);

/* events.c */

/* The fault of just that part; NULL if there is none. */
struct gpu_latch *gpu_find_latch(const struct watched_gpu *gpu, struct gpu_part part);

/* rules.c */

/* Why no GPU alarms; NULL if they do. */
const char *gpus_exemption(const struct gpus *gpus);
struct finding gpu_describe_fault(const struct watched_gpu *gpu, const struct gpu_latch *latch);

/* report.c */

void gpus_update_locations(struct gpus *gpus, const struct gpu_reading *reading);
