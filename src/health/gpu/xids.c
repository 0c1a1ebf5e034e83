#include "health/gpu/xids.h"

#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"

static const uint32_t caused_by_applications[] = { 13, 31, 43, 45, 68, 109 };

/* After the names in nverror.h of NVIDIA's open kernel modules. */
static const char *const meanings[] = {
	[32] = "corrupt command stream",
	[44] = "fault in a context switch",
	[48] = "double-bit ECC error",
	[61] = "microcontroller breakpoint",
	[62] = "microcontroller halted",
	[63] = "memory was retired or remapped",
	[64] = "memory could not be retired or remapped",
	[69] = "graphics engine class error",
	[74] = "NVLink error",
	[79] = "the GPU has fallen off the bus",
	[92] = "too many single-bit ECC errors",
	[94] = "contained memory error",
	[95] = "uncontained memory error",
	[119] = "the GSP firmware timed out",
	[120] = "GSP firmware error",
	[121] = "chip-to-chip link error",
	[140] = "unrecoverable ECC error",
	[143] = "the GPU failed to initialize",
	[144] = "NVLink error",
	[145] = "NVLink error",
	[146] = "NVLink error",
	[147] = "NVLink error",
	[148] = "NVLink error",
	[149] = "NVLink error",
	[150] = "NVLink error",
	[154] = "the driver asks for a recovery action",
};

struct xid_policy xid_policy_parse(const char *text, void (*complain)(const char *entry))
{
	struct xid_policy policy = { .checks_off =
					     !strcasecmp(text, "all") || strcasestr(text, "xids") };
	char *copy = xstrdup(text);

	for (char *rest = copy; rest && !policy.checks_off;) {
		const char *entry = text_trim(strsep(&rest, ","));
		uint64_t xid;

		if (parse_decimal(entry, &xid) && xid <= UINT32_MAX)
			*ARRAY_APPEND(policy.ignored.values, policy.ignored.count) = (uint32_t)xid;
		else if (*entry)
			complain(entry);
	}
	free(copy);
	return policy;
}

static bool is_among(uint32_t xid, const uint32_t *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (values[i] == xid)
			return true;
	return false;
}

bool xid_is_ignored(uint32_t xid, const struct xid_policy *policy, const struct settings *settings)
{
	return policy->checks_off ||
	       is_among(xid, caused_by_applications, COUNT_OF(caused_by_applications)) ||
	       is_among(xid, policy->ignored.values, policy->ignored.count) ||
	       is_among(xid, settings->gpu_ignore_xids.values, settings->gpu_ignore_xids.count);
}

const char *xid_meaning(uint32_t xid)
{
	return xid < COUNT_OF(meanings) ? meanings[xid] : NULL;
}
