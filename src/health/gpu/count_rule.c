/* The host's alarm for GPUs that are missing: from NVML's list, or from the number expected. */
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "health/gpu/internal.h"

bool gpu_is_passed_through(const struct gpus *gpus, const struct watched_gpu *gpu)
{
	FOR_EACH (at, gpus->bus.gpus, gpus->bus.count)
		if (text_equal(at->address, gpu->known.identity.pci_address))
			return at->passed_through;
	return false;
}

/* A GPU that has fallen off the bus stays in sysfs, and its fault has an alarm already. */
static bool is_accounted_for(const struct gpus *gpus, const char *address)
{
	FOR_EACH (gpu, gpus->all, gpus->count)
		if ((gpu->listed || gpu_has_failed(gpus, gpu)) &&
		    text_equal(gpu->known.identity.pci_address, address))
			return true;
	return false;
}

struct gpu_presence gpus_presence(const struct gpus *gpus)
{
	struct gpu_presence presence = { 0 };
	uint32_t found = 0, without_address = 0, unmatched = 0;
	bool watching = gpus->status == GPU_WATCHING;

	if (!watching && !gpus->no_hardware)
		return presence;
	FOR_EACH (gpu, gpus->all, gpus->count) {
		if (!watching || !gpu->listed)
			continue;
		found += !gpu_is_passed_through(gpus, gpu);
		without_address += !*gpu->known.identity.pci_address;
	}
	FOR_EACH (at, gpus->bus.gpus, gpus->bus.count) {
		found += at->passed_through;
		if (!at->passed_through && !is_accounted_for(gpus, at->address))
			TEXT_APPEND(presence.unlisted, "%s%s", unmatched++ ? "," : "", at->address);
	}
	/* A listed GPU whose address is unknown may be any of those. */
	uint32_t unlisted = unmatched - MIN(unmatched, without_address);

	if (!unlisted)
		*presence.unlisted = '\0';
	presence.unlisted_count = unlisted;
	presence.some_are_listed = without_address > 0;
	presence.found = (struct optional_u64){ found, true };
	presence.expected =
		(struct optional_u64){ MAX(found + unlisted, gpus->settings->expect_gpus.count),
				       true };
	return presence;
}

static bool has_gpu_at(const struct gpus *gpus, const char *address)
{
	FOR_EACH (at, gpus->bus.gpus, gpus->bus.count)
		if (text_equal(at->address, address))
			return true;
	FOR_EACH (gpu, gpus->all, gpus->count)
		if (gpu->listed && text_equal(gpu->known.identity.pci_address, address))
			return true;
	return false;
}

/* If more addresses are empty than GPUs are missing, this host has its GPUs elsewhere. */
static void name_empty_addresses(const struct gpus *gpus, uint32_t missing, struct finding *finding)
{
	const struct expected_gpus *expected = &gpus->settings->expect_gpus;
	char names[TEXT_SIZE] = "";
	uint32_t empty = 0;

	for (uint32_t i = 0; expected->addresses && i < expected->count; i++)
		if (!has_gpu_at(gpus, expected->addresses[i]))
			TEXT_APPEND(names, "%s%s", empty++ ? "," : "", expected->addresses[i]);
	if (empty && empty <= missing)
		TEXT_APPEND(finding->text, ", and none is at %s", names);
}

static struct finding describe(const struct gpus *gpus, const struct alarm_key *key,
			       const struct gpu_presence *presence)
{
	uint32_t found = (uint32_t)presence->found.value;
	uint32_t expected = (uint32_t)presence->expected.value;
	struct finding finding = finding_of(key, HEALTH_CRITICAL, "host", "the host has %u", found);

	finding.facts[0] = found;
	finding.facts[1] = expected;
	if (found >= expected) {
		TEXT_APPEND(finding.text, " GPU%s, and none is missing", plural(found));
		return finding;
	}
	TEXT_APPEND(finding.text, " of %u GPU%s", expected, plural(expected));
	if (presence->unlisted_count)
		TEXT_APPEND(finding.text, ": NVML does not list %s%.130s on the PCI bus",
			    presence->some_are_listed ? "all of " : "", presence->unlisted);
	else
		TEXT_APPEND(finding.text, " that expect-gpus asks for");
	name_empty_addresses(gpus, expected - found, &finding);
	TEXT_APPEND(finding.text, "; check the kernel log and lspci");
	return finding;
}

static void apply_rule(struct gpus *gpus, msec_t since, struct schedule *schedule)
{
	static const struct alarm_key key = { SCOPE_GPU, ALL_GPUS, ALARM_GPU_COUNT, "", "" };
	struct alarms *alarms = host_alarms(gpus->host);
	struct gpu_presence presence = gpus_presence(gpus);
	struct finding finding = describe(gpus, &key, &presence);

	alarms_keep(alarms, &key);
	if (!presence.found.known)
		return;
	if (presence.found.value >= presence.expected.value) {
		alarms_clear(alarms, &finding, schedule->now);
		return;
	}
	gpus->missing_since = since ? since : schedule->now.monotonic;
	if (schedule_reached(schedule, gpus->missing_since + gpus->settings->hold_down))
		alarms_raise(alarms, &finding, schedule->now);
	gpus->missing_has_alarm = alarms_keep(alarms, &key) != NULL;
}

void gpus_check_count(struct gpus *gpus, struct schedule *schedule)
{
	msec_t since = gpus->missing_since;

	gpus->missing_since = 0;
	if (!gpus_exemption(gpus) && alarm_is_enabled(gpus->settings, ALARM_GPU_COUNT))
		apply_rule(gpus, since, schedule);
	alarms_sweep(host_alarms(gpus->host), SCOPE_GPU, ALL_GPUS, "host", schedule->now);
}
