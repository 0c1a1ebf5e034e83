/*
 * The part of NVML's binary interface that we use, so that building needs nothing from NVIDIA.
 * tests/gpu/header_check.h checks all of it against nvml.h.
 */
#pragma once

typedef unsigned nv_result;
typedef struct nvmlDevice_st *nv_device;
typedef struct nvmlEventSet_st *nv_event_set;

enum {
	NV_SUCCESS = 0,
	NV_UNINITIALIZED = 1,
	NV_INVALID_ARGUMENT = 2,
	NV_NOT_SUPPORTED = 3,
	NV_NO_PERMISSION = 4,
	NV_NOT_FOUND = 6,
	NV_INSUFFICIENT_POWER = 8,
	NV_DRIVER_NOT_LOADED = 9,
	NV_TIMEOUT = 10,
	NV_IRQ_ISSUE = 11,
	NV_FUNCTION_NOT_FOUND = 13,
	NV_GPU_IS_LOST = 15,
	NV_RESET_REQUIRED = 16,
	NV_OPERATING_SYSTEM = 17,
	NV_VERSION_MISMATCH = 18,
	NV_UNKNOWN = 999,
};

#define NV_EVENT_SINGLE_BIT 0x1ULL
#define NV_EVENT_DOUBLE_BIT 0x2ULL
#define NV_EVENT_XID 0x8ULL

#define NV_TEXT_SIZE 96 /* of a UUID or a name */
#define NV_MIG_ENABLED 1
#define NV_MAX_NVLINKS 18
#define NV_ECC_UNCORRECTED 1
#define NV_ECC_VOLATILE 0 /* the count since the driver was loaded */
#define NV_SENSOR_DIE 0

/* Among the reasons for a GPU's present clocks. */
#define NV_SLOWDOWN_HARDWARE 0x8ULL
#define NV_SLOWDOWN_THERMAL 0x40ULL
#define NV_SLOWDOWN_POWER_BRAKE 0x80ULL

struct nv_event {
	nv_device device;
	unsigned long long type, data;
	unsigned gpu_instance, compute_instance;
};

struct nv_pci {
	char short_bus_id[16];
	unsigned domain, bus, device;
	unsigned device_id, subsystem_id;
	char bus_id[32];
};

/* clang-format off */
/* X(our name, symbol, parameters); each returns an nv_result. */
#define NV_REQUIRED_FUNCTIONS(X) \
	X(init,             nvmlInit_v2,                      (void)) \
	X(shutdown,         nvmlShutdown,                     (void)) \
	X(count,            nvmlDeviceGetCount_v2,            (unsigned *)) \
	X(handle,           nvmlDeviceGetHandleByIndex_v2,    (unsigned, nv_device *)) \
	X(uuid,             nvmlDeviceGetUUID,                (nv_device, char *, unsigned)) \
	X(create_set,       nvmlEventSetCreate,               (nv_event_set *)) \
	X(free_set,         nvmlEventSetFree,                 (nv_event_set)) \
	X(supported_events, nvmlDeviceGetSupportedEventTypes, (nv_device, unsigned long long *)) \
	X(register_events,  nvmlDeviceRegisterEvents,         (nv_device, unsigned long long, nv_event_set)) \
	X(wait,             nvmlEventSetWait_v2,              (nv_event_set, struct nv_event *, unsigned))

#define NV_OPTIONAL_FUNCTIONS(X) \
	X(name,             nvmlDeviceGetName,                   (nv_device, char *, unsigned)) \
	X(pci,              nvmlDeviceGetPciInfo_v3,             (nv_device, struct nv_pci *)) \
	X(mig_mode,         nvmlDeviceGetMigMode,                (nv_device, unsigned *, unsigned *)) \
	X(mig_capacity,     nvmlDeviceGetMaxMigDeviceCount,      (nv_device, unsigned *)) \
	X(mig_handle,       nvmlDeviceGetMigDeviceHandleByIndex, (nv_device, unsigned, nv_device *)) \
	X(gpu_instance,     nvmlDeviceGetGpuInstanceId,          (nv_device, unsigned *)) \
	X(compute_instance, nvmlDeviceGetComputeInstanceId,      (nv_device, unsigned *)) \
	X(remapped_rows,    nvmlDeviceGetRemappedRows,           (nv_device, unsigned *, unsigned *, unsigned *, unsigned *)) \
	X(ecc_errors,       nvmlDeviceGetTotalEccErrors,         (nv_device, unsigned, unsigned, unsigned long long *)) \
	X(nvlink_state,     nvmlDeviceGetNvLinkState,            (nv_device, unsigned, unsigned *)) \
	X(temperature,      nvmlDeviceGetTemperature,            (nv_device, unsigned, unsigned *)) \
	X(retirement_pending, nvmlDeviceGetRetiredPagesPendingStatus,    (nv_device, unsigned *)) \
	X(clock_reasons,      nvmlDeviceGetCurrentClocksEventReasons,    (nv_device, unsigned long long *)) \
	X(throttle_reasons,   nvmlDeviceGetCurrentClocksThrottleReasons, (nv_device, unsigned long long *))
/* clang-format on */
