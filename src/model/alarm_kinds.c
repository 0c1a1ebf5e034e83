#include "model/alarm_kinds.h"

#include "base/alloc.h"

/* No notification carries a Counter64, since a sink for SNMPv1 would drop it. */

/* clang-format off */
#define SCALAR(module, group, number, type) { module, group, number, type, false }
#define COLUMN(module, table, number, type) { module, table, number, type, true }

#define EVENT_COUNTER   SCALAR(PORT_MIB, EVENT_OBJECTS, 6, SMI_OCTETS)
#define EVENT_VALUE     SCALAR(PORT_MIB, EVENT_OBJECTS, 7, SMI_GAUGE)
#define EVENT_LIMIT     SCALAR(PORT_MIB, EVENT_OBJECTS, 8, SMI_GAUGE)
#define EVENT_WINDOW    SCALAR(PORT_MIB, EVENT_OBJECTS, 9, SMI_GAUGE)
#define DEVICE_STATUS   COLUMN(PORT_MIB, 2, 3, SMI_INTEGER)
#define PORT_STATE      COLUMN(PORT_MIB, 3, 6, SMI_INTEGER)
#define PORT_PHYS_STATE COLUMN(PORT_MIB, 3, 7, SMI_INTEGER)
#define PORT_SPEED      COLUMN(PORT_MIB, 3, 8, SMI_GAUGE)
#define GPU_EVENT(n)    SCALAR(GPU_MIB, 4, n, SMI_GAUGE)
#define UNDELIVERABLE   SCALAR(FABRIC_MIB, 1, 11, SMI_GAUGE)
#define WITHOUT_LID     SCALAR(FABRIC_MIB, 1, 20, SMI_GAUGE)
#define CABLE_FAULT     SCALAR(FABRIC_MIB, 7, 1, SMI_INTEGER)

const struct alarm_kind_row alarm_kinds[] = {
	[ALARM_LINK] = { "link", SCOPE_PORT,
		{ PORT_MIB, 1, { PORT_STATE, PORT_PHYS_STATE } },
		"it ends when the link is up. If the port is out of use, run rdma-snmpctl forget on it, and take it out of expect-up" },
	[ALARM_FLAP] = { "flap", SCOPE_PORT,
		{ PORT_MIB, 3, { PORT_STATE, EVENT_VALUE, EVENT_WINDOW } },
		"it ends when the link has stayed up for the window of the flap setting. To silence the port, name it in ignore-ports" },
	[ALARM_SPEED] = { "speed", SCOPE_PORT,
		{ PORT_MIB, 5, { PORT_SPEED, EVENT_LIMIT } },
		"it ends when the speed is back. If the lower speed is right, run rdma-snmpctl forget on the port, or change expect-speed" },
	[ALARM_THRESHOLD] = { "threshold", SCOPE_PORT,
		{ PORT_MIB, 7, { EVENT_COUNTER, EVENT_VALUE, EVENT_LIMIT, EVENT_WINDOW } },
		"it ends after a whole window with at most half of the limit. If the limit is too low, change the threshold setting" },
	[ALARM_SATURATION] = { "saturation", SCOPE_PORT,
		{ PORT_MIB, 9, { EVENT_COUNTER } },
		"it ends when the counter is reset, as with perfquery -R" },
	[ALARM_DEVICE] = { "device", SCOPE_DEVICE,
		{ PORT_MIB, 11, { DEVICE_STATUS } },
		"it ends when the device answers again. If the device is retired, run rdma-snmpctl forget on it" },
	[ALARM_PORTS] = { "ports", SCOPE_HOST,
		{ PORT_MIB, 13, { EVENT_VALUE, EVENT_LIMIT } },
		"it ends when enough ports are active. If fewer are right, change expect-ports" },
	[ALARM_GPU] = { "gpu", SCOPE_GPU,
		{ GPU_MIB, 1, { GPU_EVENT(1), GPU_EVENT(2), GPU_EVENT(3) } },
		NULL },
	[ALARM_FABRIC] = { "fabric", SCOPE_FABRIC,
		{ FABRIC_MIB, 1, { UNDELIVERABLE } },
		"it ends when a newer dump of the fabric is free of the fault" },
	[ALARM_CABLE] = { "cable", SCOPE_FABRIC,
		{ FABRIC_MIB, 3, { CABLE_FAULT, EVENT_VALUE } },
		"it ends when the cable is fine again. If it is right as it is, run rdma-snmpctl forget on the alarm's entity" },
	[ALARM_SWITCH] = { "switch", SCOPE_FABRIC,
		{ FABRIC_MIB, 5, { EVENT_VALUE } },
		"it ends when the switch is back. If it is retired, run rdma-snmpctl forget on it" },
	[ALARM_LID] = { "lid", SCOPE_FABRIC,
		{ FABRIC_MIB, 7, { WITHOUT_LID } },
		"it ends when a newer dump of the fabric has a LID for each cabled adapter" },
	[ALARM_MANAGER] = { "manager", SCOPE_FABRIC,
		{ .module = FABRIC_MIB, .number = 9 },
		"it ends when the activity count of a master subnet manager moves" },
	[ALARM_NONE] = { .name = "none" },
	[ALARM_GPU_STATE] = { "gpuState", SCOPE_GPU,
		{ .module = GPU_MIB, .number = 3 },
		"it ends when the GPU's state does; one on PCIe errors also by rdma-snmpctl repaired" },
	[ALARM_GPU_COUNT] = { "gpuCount", SCOPE_GPU,
		{ GPU_MIB, 5, { SCALAR(GPU_MIB, 1, 5, SMI_GAUGE), SCALAR(GPU_MIB, 1, 6, SMI_GAUGE) } },
		"it ends when NVML lists every GPU. If fewer are right, change expect-gpus" },
	[ALARM_BOND] = { "bond", SCOPE_PORT,
		{ PORT_MIB, 19, { EVENT_VALUE, EVENT_LIMIT } },
		"it ends when every member works again, or has been taken out of the bond" },
	[ALARM_EXPECTED] = { "expected", SCOPE_HOST,
		{ .module = PORT_MIB, .number = 21 },
		"it ends when a port matches the pattern. If there is no such port, change expect-up" },
	[ALARM_PCIE] = { "pcie", SCOPE_DEVICE,
		{ PORT_MIB, 27, { EVENT_COUNTER, EVENT_VALUE, EVENT_LIMIT, EVENT_WINDOW } },
		"it ends when the link is fast enough again, or after a whole window with at most half of the errors that its threshold allows" },
	[ALARM_FIRMWARE] = { "firmware", SCOPE_DEVICE,
		{ PORT_MIB, 29, { EVENT_COUNTER, EVENT_VALUE, EVENT_LIMIT, EVENT_WINDOW } },
		"it ends when the firmware is healthy, has had no error for the window of firmware_errors, and is the version of expect-firmware" },
	[ALARM_HEAT] = { "heat", SCOPE_DEVICE,
		{ PORT_MIB, 31, { EVENT_COUNTER, EVENT_VALUE, EVENT_LIMIT } },
		"it ends when the sensor has cooled. If the warning comes too early, lower heat-margin" },
	[ALARM_PAUSE] = { "pause", SCOPE_PORT,
		{ PORT_MIB, 23, { EVENT_COUNTER, EVENT_VALUE, EVENT_LIMIT, EVENT_WINDOW } },
		"it ends after a whole window with at most half of the limit. If the limit is too low, see Tuning in ethernet.md" },
	[ALARM_BER] = { "ber", SCOPE_PORT,
		{ PORT_MIB, 25, { EVENT_COUNTER, EVENT_VALUE, EVENT_LIMIT, EVENT_WINDOW } },
		"it ends after a whole window with the link up and at most half of the limit. If the limit is too low, see Tuning in ethernet.md" },
};

const struct notification test_notification       = { .module = PORT_MIB, .number = 15 };
const struct notification suppressed_notification = { PORT_MIB, 16, { EVENT_VALUE } };
const struct notification reset_notification      = { .module = PORT_MIB, .number = 17 };
/* clang-format on */

_Static_assert(COUNT_OF(alarm_kinds) == ALARM_KIND_END, "each kind needs a row");
_Static_assert(ALARM_KIND_END < 32, "a set of kinds is a uint32_t");

uint32_t alarm_kinds_of(enum alarm_scope scope)
{
	uint32_t kinds = 0;

	for (enum alarm_kind kind = ALARM_LINK; kind < ALARM_KIND_END; kind++)
		kinds |= (uint32_t)(alarm_kinds[kind].scope == scope) << kind;
	return kinds;
}
