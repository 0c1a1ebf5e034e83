/* The inside of gpus.h, for the files of this folder. */
#pragma once

#include "health/card/error_sums.h"
#include "health/gpu/gpus.h"

#define RELEASE_COMMAND "rdma-snmpctl release-gpus"
/* The subject of the alarm that is about no single GPU. */
#define ALL_GPUS 0

/* For how many samples (readings of a GPU's state) in a row something has been true, or false. */
struct streak {
	bool value;
	unsigned samples;
};

struct watched_gpu {
	struct saved_gpu known;
	struct gpu_baseline baseline;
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
	bool mig_enabled;
	bool has_state;

	struct gpu_state state; /* from the last sample */
	struct streak slowed, uncontained, unreadable;
	bool next_errors_contained;    /* Xid 94 has come since the last sample */
	msec_t nvlinks_down_since;     /* 0 unless fewer are active than it has had */
	msec_t current_since;	       /* 0 unless gpu_state_is_current() */
	struct error_sums pcie_errors; /* all zero before the first sample */
	struct tracked pcie_totals[LINK_ENDS][AER_CLASSES]; /* so that what is served never falls */
	const char *undecided; /* why it is not ok though it has no alarm yet, or NULL */

	struct health base_health; /* without latched faults: ok, unknown or notMonitored */
	bool was_watched;	   /* since `gpu on` */
	bool restored;		   /* it is from the state file */
	bool may_have_old_alarms;  /* alarms of faults from before a reboot */
	msec_t unwatched_since;	   /* 0 unless its base health is unknown */
};

struct gpus {
	struct host *host;
	const struct settings *settings;
	const struct xid_overrides *overrides;
	bool on;
	bool unchecked; /* something has changed since the rules were applied */

	/* From the last reading. */
	enum gpu_status status;
	char reason[TEXT_SIZE];
	bool only_slow, no_hardware;
	bool released; /* by the operator, and not yet tried again */
	struct gpu_bus bus;
	msec_t missing_since; /* 0 unless the host lacks a GPU */
	bool missing_has_alarm;

	/* After an event that named no known GPU, all GPUs are suspect for a while. */
	bool all_suspect;
	msec_t suspect_until, suspect_for;
	char suspect_reason[TEXT_SIZE];

	struct watched_gpu *all; /* by index; adding or removing one moves the others */
	size_t count;
	struct pci_location *locations; /* by address; that of a device which is gone stays */
	size_t location_count;
};

/* inventory.c */

/* NULL if there is none. */
struct watched_gpu *gpu_find(const struct gpus *gpus, const char *uuid);
/* Among those with a row, by a name that an operator gave. NULL if there is none. */
struct watched_gpu *gpu_find_named(const struct gpus *gpus, const char *name);
/* Its row and its faults go; its index is kept. */
void gpu_retire(struct gpus *gpus, struct watched_gpu *gpu);
/* Retires the saved GPUs once the state file has turned out to be another machine's. */
void gpus_drop_foreign(struct gpus *gpus);

/* events.c */

/* The fault of just that part; NULL if there is none. */
struct gpu_latch *gpu_find_latch(const struct watched_gpu *gpu, struct gpu_part part);
bool gpu_latch_only_warns(const struct gpus *gpus, const struct gpu_latch *latch);
/* Whether it has a critical fault as a whole. */
bool gpu_has_failed(const struct gpus *gpus, const struct watched_gpu *gpu);

/* rules.c */

/* Why all GPU alarms are turned off; NULL if they are not. */
const char *gpus_exemption(const struct gpus *gpus);
/* Its text so far is the GPU's label. */
struct finding gpu_finding(const struct watched_gpu *gpu, enum alarm_kind kind, const char *variant,
			   enum health_level severity);
struct finding gpu_describe_fault(const struct gpus *gpus, const struct watched_gpu *gpu,
				  const struct gpu_latch *latch);

/* state_rules.c */

void gpu_take_state(struct gpus *gpus, struct watched_gpu *gpu, const struct gpu_state *state);
/* After a reload. */
void gpu_configure_state(const struct gpus *gpus, struct watched_gpu *gpu);
void gpu_note_contained_error(struct gpus *gpus, struct watched_gpu *gpu);
/* Whether the last sample still stands for the GPU. */
bool gpu_state_is_current(const struct gpus *gpus, const struct watched_gpu *gpu);
bool gpu_state_is_unreadable(const struct gpus *gpus, const struct watched_gpu *gpu);
/* Returns why the GPU is not ok though it has no alarm yet, or NULL. */
const char *gpu_check_state(struct gpus *gpus, struct watched_gpu *gpu, struct schedule *schedule);

/* count_rule.c */

bool gpu_is_passed_through(const struct gpus *gpus, const struct watched_gpu *gpu);
struct gpu_presence gpus_presence(const struct gpus *gpus);
void gpus_check_count(struct gpus *gpus, struct schedule *schedule);

/* nearest.c */

void gpus_update_locations(struct gpus *gpus, const struct gpu_reading *reading);
/* From the devices and ports of the snapshot. */
void gpu_find_nearest(const struct gpus *gpus, const struct snapshot *snapshot, struct gpu *gpu);
