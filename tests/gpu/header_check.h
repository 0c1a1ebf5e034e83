/* Compiles only if our declarations agree with NVIDIA's nvml.h. test_gpu_header.py runs it. */
#include <stddef.h>

#include <nvml.h>

#include "gpu/interface.h"
#include "model/gpu.h"

#define SAME(ours, theirs) _Static_assert((long long)(ours) == (long long)(theirs), #ours)
#define SAME_FIELD(ours, field, theirs, their_field)                       \
	SAME(offsetof(struct ours, field), offsetof(theirs, their_field)); \
	SAME(sizeof(((struct ours *)0)->field), sizeof(((theirs *)0)->their_field))

SAME(NV_SUCCESS, NVML_SUCCESS);
SAME(NV_UNINITIALIZED, NVML_ERROR_UNINITIALIZED);
SAME(NV_INVALID_ARGUMENT, NVML_ERROR_INVALID_ARGUMENT);
SAME(NV_NOT_SUPPORTED, NVML_ERROR_NOT_SUPPORTED);
SAME(NV_NO_PERMISSION, NVML_ERROR_NO_PERMISSION);
SAME(NV_NOT_FOUND, NVML_ERROR_NOT_FOUND);
SAME(NV_INSUFFICIENT_POWER, NVML_ERROR_INSUFFICIENT_POWER);
SAME(NV_DRIVER_NOT_LOADED, NVML_ERROR_DRIVER_NOT_LOADED);
SAME(NV_TIMEOUT, NVML_ERROR_TIMEOUT);
SAME(NV_IRQ_ISSUE, NVML_ERROR_IRQ_ISSUE);
SAME(NV_FUNCTION_NOT_FOUND, NVML_ERROR_FUNCTION_NOT_FOUND);
SAME(NV_GPU_IS_LOST, NVML_ERROR_GPU_IS_LOST);
SAME(NV_RESET_REQUIRED, NVML_ERROR_RESET_REQUIRED);
SAME(NV_OPERATING_SYSTEM, NVML_ERROR_OPERATING_SYSTEM);
SAME(NV_VERSION_MISMATCH, NVML_ERROR_LIB_RM_VERSION_MISMATCH);
SAME(NV_UNKNOWN, NVML_ERROR_UNKNOWN);

SAME(NV_EVENT_SINGLE_BIT, nvmlEventTypeSingleBitEccError);
SAME(NV_EVENT_DOUBLE_BIT, nvmlEventTypeDoubleBitEccError);
SAME(NV_EVENT_XID, nvmlEventTypeXidCriticalError);
SAME(NV_TEXT_SIZE, NVML_DEVICE_UUID_V2_BUFFER_SIZE);
SAME(NV_TEXT_SIZE, NVML_DEVICE_NAME_V2_BUFFER_SIZE);
SAME(ENTITY_SIZE, NVML_DEVICE_UUID_V2_BUFFER_SIZE);
SAME(NV_MIG_ENABLED, NVML_DEVICE_MIG_ENABLE);
SAME(NV_MAX_NVLINKS, NVML_NVLINK_MAX_LINKS);
SAME(NV_ECC_UNCORRECTED, NVML_MEMORY_ERROR_TYPE_UNCORRECTED);
SAME(NV_ECC_VOLATILE, NVML_VOLATILE_ECC);
SAME(NV_SENSOR_DIE, NVML_TEMPERATURE_GPU);
SAME(NV_SLOWDOWN_HARDWARE, nvmlClocksThrottleReasonHwSlowdown);
SAME(NV_SLOWDOWN_THERMAL, nvmlClocksThrottleReasonHwThermalSlowdown);
SAME(NV_SLOWDOWN_POWER_BRAKE, nvmlClocksThrottleReasonHwPowerBrakeSlowdown);
SAME(0, NVML_FEATURE_DISABLED);

SAME(sizeof(struct nv_event), sizeof(nvmlEventData_t));
SAME_FIELD(nv_event, device, nvmlEventData_t, device);
SAME_FIELD(nv_event, type, nvmlEventData_t, eventType);
SAME_FIELD(nv_event, data, nvmlEventData_t, eventData);
SAME_FIELD(nv_event, gpu_instance, nvmlEventData_t, gpuInstanceId);
SAME_FIELD(nv_event, compute_instance, nvmlEventData_t, computeInstanceId);

SAME(sizeof(struct nv_pci), sizeof(nvmlPciInfo_t));
SAME_FIELD(nv_pci, domain, nvmlPciInfo_t, domain);
SAME_FIELD(nv_pci, bus, nvmlPciInfo_t, bus);
SAME_FIELD(nv_pci, device, nvmlPciInfo_t, device);
SAME_FIELD(nv_pci, bus_id, nvmlPciInfo_t, busId);

/* The structures agree, so NVIDIA's may stand for ours in the prototypes. */
#define nv_event nvmlEventData_st
#define nv_pci nvmlPciInfo_st
#define SAME_PROTOTYPE(name, symbol, parameters)                                               \
	_Static_assert(__builtin_types_compatible_p(__typeof__(symbol), nv_result parameters), \
		       #symbol);

NV_REQUIRED_FUNCTIONS(SAME_PROTOTYPE)
NV_OPTIONAL_FUNCTIONS(SAME_PROTOTYPE)
