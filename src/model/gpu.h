/* GPUs: what NVML reports, what is saved and what is served. Enums are the MIB's. */
#pragma once

#include <stddef.h>

#include "model/alarm.h"
#include "model/optional.h"
#include "model/pcie.h"

#define MAX_GPUS 64	    /* at one time */
#define MAX_SAVED_GPUS 1024 /* with those that were replaced */
#define MAX_INSTANCES 16    /* of one GPU; today's have at most 7 */
#define LONGEST_GPU_RELEASE (24 * HOURS)
#define NO_INSTANCE UINT32_MAX

enum gpu_status {
	GPU_OFF = 1,
	GPU_STARTING,
	GPU_WATCHING,
	GPU_NO_LIBRARY,
	GPU_NO_DRIVER,
	GPU_FAILING,
	GPU_STUCK,
	GPU_RELEASED,
};

/* The state file holds these numbers. */
enum gpu_event_kind {
	GPU_XID = 1,
	GPU_SINGLE_BIT,
	GPU_DOUBLE_BIT,
	GPU_LOST,
};

#define GPU_KIND_BIT(kind) (1U << (kind))

enum gpu_coverage {
	COVERAGE_FAILED,
	COVERAGE_WATCHED,
	COVERAGE_TOO_OLD,
};

enum gpu_slowdown {
	SLOWDOWN_NONE = 1,
	SLOWDOWN_THERMAL,
	SLOWDOWN_POWER_BRAKE,
	SLOWDOWN_BOTH,
	SLOWDOWN_OTHER,
};

enum pci_path {
	PATH_PCIE_SWITCH = 1,
	PATH_HOST_BRIDGE,
	PATH_NUMA_NODE,
	PATH_SYSTEM,
};

/* A MIG compute instance; with NO_INSTANCE, a whole GPU instance or the whole GPU. */
struct gpu_part {
	uint32_t gpu_instance, compute_instance;
};

#define WHOLE_GPU ((struct gpu_part){ NO_INSTANCE, NO_INSTANCE })

struct gpu_identity {
	char uuid[ENTITY_SIZE];
	char name[ENTITY_SIZE];
	char pci_address[PCI_ADDRESS_SIZE];
};

/* One reading of a GPU's state. A number that is not `known` has the value 0. */
struct gpu_state {
	msec_t read_at;	   /* 0 before the first reading */
	char problem[128]; /* of a call that failed, though the GPU supports it */
	struct optional_u64 correctable_rows, uncorrectable_rows; /* remapped for such errors */
	struct optional_u64 remap_pending, remap_failed, retirement_pending; /* 0 or 1 */
	struct optional_u64 uncorrected_ecc; /* since the driver was loaded */
	struct optional_u64 active_nvlinks;
	struct optional_u64 slowdown;	 /* an enum gpu_slowdown */
	struct optional_u64 temperature; /* degrees Celsius */
	struct pcie_reading pcie;
};

/* One position in NVML's list. The UUID is empty if the GPU has not told it. */
struct gpu_observation {
	struct gpu_identity identity;
	enum gpu_coverage coverage;
	char problem[128];
	uint32_t kinds; /* a GPU_KIND_BIT for each kind of event that it is registered for */
	struct gpu_state state;
	bool mig_enabled; /* as of the last query that succeeded */
	size_t instance_count;
	struct instance_observation {
		struct gpu_part part;
		char uuid[ENTITY_SIZE];
	} instances[MAX_INSTANCES];
};

/* Where a PCI function is. */
struct pci_location {
	char address[PCI_ADDRESS_SIZE];
	char path[TEXT_SIZE]; /* from its host bridge: "pci0000:17/0000:17:01.0/0000:18:00.0" */
	int32_t numa_node;    /* of a GPU; an RDMA device has it in its identity */
};

/* NVIDIA's GPUs on the PCI bus, whether or not a driver works with them. */
struct gpu_bus {
	size_t count;
	struct bus_gpu {
		char address[PCI_ADDRESS_SIZE];
		bool passed_through; /* set aside for a virtual machine */
	} gpus[MAX_GPUS];
};

/* What the GPU thread knows. Unless the status is GPU_WATCHING, an empty list says nothing. */
struct gpu_reading {
	enum gpu_status status;
	char reason[TEXT_SIZE];
	bool only_slow;	    /* stuck in a call that a busy driver may take long over */
	bool no_hardware;   /* NVML doesn't work, and the PCI bus has no GPU for it either */
	struct gpu_bus bus; /* not filled in while the status is GPU_STUCK */
	struct gpu_observation *gpus;
	size_t gpu_count;
	struct pci_location *locations; /* of GPUs and RDMA devices */
	size_t location_count;
};

struct gpu_event {
	char uuid[ENTITY_SIZE]; /* empty if it can't be attributed */
	enum gpu_event_kind kind;
	uint32_t xid;
	struct gpu_part part;
};

struct last_xid {
	bool known;
	uint32_t number;
	struct moment time;
};

struct saved_gpu {
	uint32_t index;
	struct gpu_identity identity;
	bool expected; /* false if only its index is kept */
	struct last_xid last_xid;
};

/* The saved values that a GPU's state is compared with. */
struct gpu_baseline {
	uint32_t gpu_index;
	uint32_t nvlinks;	/* the most that it has had active */
	uint32_t contained_ecc; /* how many uncorrected errors were contained; 0 after a reboot */
};

/* A fault that lasts until a reboot or an operator ends it. */
struct gpu_latch {
	uint32_t gpu_index;
	struct gpu_part part;
	bool confined; /* to `part`, a known MIG instance; else the whole GPU has the fault */
	enum gpu_event_kind cause;
	uint32_t xid;	    /* 0 for another cause */
	uint32_t later_xid; /* the latest other critical one, or 0 */
};

struct gpu_counts {
	uint32_t kinds; /* as in an observation; the counts of other kinds are holes */
	uint64_t critical_xids, ignored_xids, single_bit, double_bit;
};

struct gpu {
	uint32_t index;
	struct gpu_identity identity;
	struct health health;
	struct last_xid last_xid;
	struct gpu_counts counts;
	char nearest_port[ENTITY_SIZE];
	int32_t nearest_index, nearest_path; /* ABSENT without a nearest port */
	char near_ports[TEXT_SIZE];
	struct gpu_state state;
	struct optional_u64 expected_nvlinks, contained_ecc;
	struct optional_u64 pcie_width, pcie_max_width; /* of its own link */
	struct optional_u64 pcie_errors[AER_CLASSES];	/* at both ends of that link */
};

struct gpu_instance {
	uint32_t gpu_index;
	struct gpu_part part;
	char uuid[ENTITY_SIZE];
	struct health health;
	struct last_xid last_xid;
	struct gpu_counts counts;
};

/* The GPUs that the host has, against those that it should have. Holes while that is unknown. */
struct gpu_presence {
	struct optional_u64 found, expected;
	uint32_t unlisted_count;  /* on the PCI bus, but not in NVML's list */
	char unlisted[TEXT_SIZE]; /* their addresses */
	bool some_are_listed;	  /* `unlisted` also has GPUs that NVML lists without an address */
};

/* A snapshot's part. Each array is in the order of its table's index. */
struct gpu_report {
	enum gpu_status status;
	char reason[TEXT_SIZE];
	struct health health;
	struct health unknown; /* why a GPU can't be judged, which a worse `health` would hide */
	struct gpu_presence presence;
	struct gpu *gpus;
	size_t gpu_count;
	struct gpu_instance *instances;
	size_t instance_count;
};

static inline bool gpu_part_is_whole(struct gpu_part part)
{
	return part.gpu_instance == NO_INSTANCE;
}

/* A GPU goes by its UUID, and by "gpu/INDEX" as rdma-snmpctl status shows it. */
bool gpu_has_name(uint32_t index, const char *uuid, const char *name);

bool gpu_part_contains(struct gpu_part outer, struct gpu_part inner);
/* For qsort(), also of structures that begin with a part. */
int gpu_part_compare(const void *a, const void *b);

/* Frees what it holds and leaves it empty. */
void gpu_reading_clear(struct gpu_reading *reading);

/* The labels of the MIB. */
const char *gpu_status_name(enum gpu_status status);
const char *gpu_slowdown_name(enum gpu_slowdown slowdown);
const char *pci_path_name(enum pci_path path);
