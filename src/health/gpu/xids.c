#include "health/gpu/xids.h"

#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"

static const uint32_t ignored_by_device_plugin[] = { 13, 31, 43, 45, 68, 109 };

/*
 * The actions follow NVIDIA's Xid catalogue of October 2025. It asks for a reset after 109, which
 * the device plugin ignores. Where it names no action, only what is plainly a notice is harmless.
 * It has procedures for 45, which the device plugin ignores too, and for 48, which needs a reset.
 */
static const struct xid {
	enum xid_action action;
	const char *meaning; /* at most 40 characters, to leave an alarm room for advice */
} xids[] = {
	[8] = { XID_RESTART_JOB, "a channel timed out" },
	[11] = { XID_RESTART_JOB, "corrupt command stream" },
	[13] = { XID_RESTART_JOB, "graphics engine exception" },
	[14] = { XID_NOTHING, "simulated error" },
	[25] = { XID_RESTART_JOB, "corrupt command stream" },
	[31] = { XID_RESTART_JOB, "bad memory access" },
	[32] = { XID_RESTART_JOB, "corrupt command stream" },
	[37] = { XID_NOTHING, "firmware error" },
	[38] = { XID_NOTHING, "firmware error" },
	[39] = { XID_RESTART_JOB, "copy engine error" },
	[40] = { XID_RESTART_JOB, "copy engine error" },
	[41] = { XID_RESTART_JOB, "copy engine error" },
	[43] = { XID_NOTHING, "a job's channel was stopped" },
	[44] = { XID_NOTHING, "fault in a context switch" },
	[45] = { XID_RESTART_JOB, "a job's work was cancelled" },
	[46] = { XID_RESET, "the GPU timed out" },
	[48] = { XID_RESET, "double-bit ECC error" },
	[54] = { XID_INSPECT, "a power cable is not attached" },
	[60] = { XID_RESTART_JOB, "SEC2 engine error" },
	[61] = { XID_INSPECT, "microcontroller breakpoint" },
	[62] = { XID_RESET, "microcontroller halted" },
	[63] = { XID_NOTHING, "memory was retired or remapped" },
	[64] = { XID_RESET, "memory could not be retired or remapped" },
	[66] = { XID_NOTHING, "the driver made a forbidden access" },
	[67] = { XID_NOTHING, "the driver made a forbidden access" },
	[68] = { XID_RESTART_JOB, "video decoder error" },
	[69] = { XID_RESTART_JOB, "graphics engine class error" },
	[70] = { XID_RESTART_JOB, "copy engine error" },
	[71] = { XID_RESTART_JOB, "copy engine error" },
	[72] = { XID_RESTART_JOB, "copy engine error" },
	[74] = { XID_INSPECT, "NVLink error" },
	[75] = { XID_RESTART_JOB, "copy engine error" },
	[76] = { XID_RESTART_JOB, "copy engine error" },
	[77] = { XID_RESTART_JOB, "copy engine error" },
	[78] = { XID_INSPECT, "a virtual GPU failed to start" },
	[79] = { XID_REBOOT, "the GPU has fallen off the bus" },
	[80] = { XID_RESTART_JOB, "commands arrived with a bad checksum" },
	[82] = { XID_RESTART_JOB, "JPEG decoder error" },
	[83] = { XID_RESTART_JOB, "video decoder error" },
	[84] = { XID_RESTART_JOB, "video decoder error" },
	[85] = { XID_RESTART_JOB, "copy engine error" },
	[86] = { XID_RESTART_JOB, "optical flow engine error" },
	[88] = { XID_RESTART_JOB, "video decoder error" },
	[89] = { XID_RESTART_JOB, "video decoder error" },
	[92] = { XID_NOTHING, "too many single-bit ECC errors" },
	[93] = { XID_NOTHING, "the InfoROM was written too often" },
	[94] = { XID_RESTART_JOB, "contained memory error" },
	[95] = { XID_RESET, "uncontained memory error" },
	[96] = { XID_RESTART_JOB, "video decoder error" },
	[97] = { XID_RESTART_JOB, "video decoder error" },
	[98] = { XID_RESTART_JOB, "video decoder error" },
	[99] = { XID_RESTART_JOB, "JPEG decoder error" },
	[100] = { XID_RESTART_JOB, "JPEG decoder error" },
	[101] = { XID_RESTART_JOB, "JPEG decoder error" },
	[102] = { XID_RESTART_JOB, "JPEG decoder error" },
	[103] = { XID_RESTART_JOB, "JPEG decoder error" },
	[104] = { XID_RESTART_JOB, "JPEG decoder error" },
	[105] = { XID_RESTART_JOB, "JPEG decoder error" },
	[106] = { XID_NOTHING, "test message" },
	[107] = { XID_NOTHING, "test message" },
	[108] = { XID_NOTHING, "a bad access over NVLink" },
	[109] = { XID_RESET_IF_REPEATED, "a context switch timed out" },
	[110] = { XID_RESET, "security fault" },
	[119] = { XID_RESET, "the GSP firmware timed out" },
	[120] = { XID_RESET, "GSP firmware error" },
	[121] = { XID_NOTHING, "chip-to-chip link error" },
	[126] = { XID_RESTART_JOB, "copy engine error" },
	[127] = { XID_RESTART_JOB, "copy engine error" },
	[128] = { XID_RESTART_JOB, "copy engine error" },
	[129] = { XID_RESTART_JOB, "copy engine error" },
	[130] = { XID_RESTART_JOB, "copy engine error" },
	[131] = { XID_RESTART_JOB, "copy engine error" },
	[132] = { XID_RESTART_JOB, "copy engine error" },
	[133] = { XID_RESTART_JOB, "copy engine error" },
	[134] = { XID_RESTART_JOB, "copy engine error" },
	[135] = { XID_RESTART_JOB, "copy engine error" },
	[136] = { XID_RESET, "a link failed to train" },
	[137] = { XID_NOTHING, "a bad access over NVLink" },
	[139] = { XID_RESTART_JOB, "optical flow engine error" },
	[140] = { XID_RESET, "unrecoverable ECC error" },
	[141] = { XID_NOTHING, "error in CUDA's fast path" },
	[142] = { XID_INSPECT, "video encoder error" },
	[143] = { XID_RESET, "the GPU failed to initialize" },
	[144] = { XID_INSPECT, "NVLink error" },
	[145] = { XID_INSPECT, "NVLink error" },
	[146] = { XID_INSPECT, "NVLink error" },
	[147] = { XID_INSPECT, "NVLink error" },
	[148] = { XID_INSPECT, "NVLink error" },
	[149] = { XID_INSPECT, "NVLink error" },
	[150] = { XID_INSPECT, "NVLink error" },
	[151] = { XID_REBOOT, "keys could not be rotated" },
	[152] = { XID_NOTHING, "deep learning accelerator error" },
	[153] = { XID_NOTHING, "deep learning accelerator error" },
	[154] = { XID_INSPECT, "the driver asks for a recovery action" },
	[155] = { XID_RESET, "software took an NVLink down" },
	[156] = { XID_RESET, "a part of the GPU was retired" },
	[157] = { XID_NOTHING, "a part of the GPU was not retired" },
	[158] = { XID_RESET, "the GPU timed out" },
	[159] = { XID_INSPECT, "chip-to-chip protocol error" },
	[160] = { XID_NOTHING, "a memory channel was retired" },
	[161] = { XID_NOTHING, "a memory channel was not retired" },
	[162] = { XID_NOTHING, "notice on power smoothing" },
	[163] = { XID_NOTHING, "notice on power smoothing" },
	[164] = { XID_NOTHING, "notice on power smoothing" },
	[165] = { XID_NOTHING, "notice on power smoothing" },
	[166] = { XID_INSPECT, "error on an encrypted NVLink" },
	[167] = { XID_INSPECT, "PCIe timed out" },
	[168] = { XID_INSPECT, "errors in protected memory" },
	[169] = { XID_INSPECT, "microcontroller halted" },
	[170] = { XID_INSPECT, "error on an encrypted NVLink" },
	[171] = { XID_INSPECT, "uncorrectable error in DRAM" },
	[172] = { XID_INSPECT, "uncorrectable error in SRAM" },
};

struct xid_list xid_list_parse(const char *variable, const char *text,
			       void (*complain)(const char *variable, const char *entry))
{
	struct xid_list list = { .all = !strcasecmp(text, "all") || strcasestr(text, "xids") };
	char *copy = xstrdup(text);

	for (char *rest = copy; rest && !list.all;) {
		const char *entry = text_trim(strsep(&rest, ","));
		uint64_t xid;

		if (parse_decimal(entry, &xid) && xid <= UINT32_MAX)
			*ARRAY_APPEND(list.xids.values, list.xids.count) = (uint32_t)xid;
		else if (*entry)
			complain(variable, entry);
	}
	free(copy);
	return list;
}

static bool is_among(uint32_t xid, const uint32_t *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (values[i] == xid)
			return true;
	return false;
}

static bool is_listed(uint32_t xid, const struct xid_list *list)
{
	return list->all || is_among(xid, list->xids.values, list->xids.count);
}

bool xid_checks_are_off(const struct xid_overrides *overrides)
{
	return overrides->disabled.all && !overrides->enabled.all && !overrides->enabled.xids.count;
}

bool xid_only_warns(uint32_t xid, const struct xid_overrides *overrides)
{
	return xid_action(xid) == XID_RESET_IF_REPEATED && !is_listed(xid, &overrides->enabled);
}

bool xid_is_ignored(uint32_t xid, const struct xid_overrides *overrides,
		    const struct settings *settings)
{
	if (is_listed(xid, &overrides->enabled))
		return false;
	if (is_listed(xid, &overrides->disabled) ||
	    is_among(xid, settings->gpu_ignore_xids.values, settings->gpu_ignore_xids.count))
		return true;
	if (settings->gpu_xid_policy == XID_POLICY_DEVICE_PLUGIN)
		return is_among(xid, ignored_by_device_plugin, COUNT_OF(ignored_by_device_plugin));
	return xid_action(xid) == XID_NOTHING || xid_action(xid) == XID_RESTART_JOB;
}

enum xid_action xid_action(uint32_t xid)
{
	return xid < COUNT_OF(xids) ? xids[xid].action : XID_INSPECT;
}

const char *xid_meaning(uint32_t xid)
{
	return xid < COUNT_OF(xids) ? xids[xid].meaning : NULL;
}
