/* A GPU's alarms: one for each latched fault, and one for while it can't be watched. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "health/gpu/internal.h"

/* The variants of alarm keys; the state file holds them. */
#define UNWATCHED "blind"
#define FAULT "fault"

/* In the order of the notifications' objects. */
enum fact {
	FACT_XID,
	FACT_GPU_INSTANCE,
	FACT_COMPUTE_INSTANCE,
};

const char *gpus_exemption(const struct gpus *gpus)
{
	if (!gpus->on)
		return "the setting gpu is off";
	if (gpus->policy->checks_off)
		return "turned off by " XID_POLICY_VARIABLE;
	return settings_enable(gpus->settings, ALARM_GPU) ? NULL : "turned off by health-disable";
}

/* The text so far is the GPU's label. */
static struct finding begin(const struct watched_gpu *gpu, const char *variant,
			    enum health_level severity, struct gpu_part part)
{
	const struct gpu_identity *identity = &gpu->known.identity;
	struct alarm_key key = { SCOPE_GPU, gpu->known.index, ALARM_GPU, "", "" };

	TEXT_COPY(key.variant, variant);
	if (!gpu_part_is_whole(part))
		TEXT_APPEND(key.variant, " %u %u", part.gpu_instance, part.compute_instance);
	struct finding finding = finding_of(&key, severity, identity->uuid, "%s", identity->uuid);

	if (*identity->pci_address)
		TEXT_APPEND(finding.text, " (%s)", identity->pci_address);
	if (!gpu_part_is_whole(part))
		TEXT_APPEND(finding.text, ", GPU instance %u", part.gpu_instance);
	if (part.compute_instance != NO_INSTANCE)
		TEXT_APPEND(finding.text, ", compute instance %u", part.compute_instance);
	finding.facts[FACT_GPU_INSTANCE] = part.gpu_instance;
	finding.facts[FACT_COMPUTE_INSTANCE] = part.compute_instance;
	return finding;
}

static void append_xid(struct finding *finding, const char *before, uint32_t xid)
{
	const char *meaning = xid_meaning(xid);

	TEXT_APPEND(finding->text, "%sXid %u", before, xid);
	if (meaning)
		TEXT_APPEND(finding->text, " (%s)", meaning);
}

struct finding gpu_describe_fault(const struct watched_gpu *gpu, const struct gpu_latch *latch)
{
	struct finding finding = begin(gpu, FAULT, HEALTH_CRITICAL, latch->part);

	if (latch->cause == GPU_XID)
		append_xid(&finding, ": ", latch->xid);
	else if (latch->cause == GPU_LOST)
		TEXT_APPEND(finding.text, ": the GPU has fallen off the bus");
	else
		TEXT_APPEND(finding.text, ": double-bit ECC error");
	if (latch->later_xid)
		append_xid(&finding, ", then ", latch->later_xid);
	TEXT_APPEND(finding.text,
		    "; drain it, then reboot, or reset it and run rdma-snmpctl clear");
	finding.facts[FACT_XID] = latch->xid ? latch->xid : latch->later_xid;
	return finding;
}

static bool is_fault(const struct alarm *alarm)
{
	return text_starts(alarm->finding.key.variant, FAULT);
}

static struct gpu_part part_of(const struct alarm *alarm)
{
	const uint32_t *facts = alarm->finding.facts;

	return (struct gpu_part){ facts[FACT_GPU_INSTANCE], facts[FACT_COMPUTE_INSTANCE] };
}

static void end_alarm(struct gpus *gpus, const struct watched_gpu *gpu, const struct alarm *alarm,
		      const char *why, struct moment now)
{
	struct finding finding = begin(gpu, "", HEALTH_OK, part_of(alarm));

	finding.key = alarm->finding.key;
	finding.facts[FACT_XID] = alarm->finding.facts[FACT_XID];
	TEXT_APPEND(finding.text, ": %s", why);
	alarms_clear(host_alarms(gpus->host), &finding, now);
}

static struct health assess(const struct gpus *gpus, const struct watched_gpu *gpu)
{
	struct health health = { HEALTH_UNKNOWN, "" };
	const char *exemption = gpus_exemption(gpus);

	if (!exemption && gpu->listed && gpu->coverage == COVERAGE_TOO_OLD)
		exemption = "it is too old to report events, or is not made to";
	if (exemption) {
		health.level = HEALTH_NOT_MONITORED;
		TEXT_COPY(health.reason, exemption);
	} else if (gpus->status == GPU_STARTING) {
		TEXT_COPY(health.reason, gpus->reason);
	} else if (gpus->status != GPU_WATCHING) {
		TEXT_FORMAT(health.reason, "not watched: %s; run rdma-snmpctl doctor",
			    gpus->reason);
	} else if (!gpu->listed) {
		TEXT_COPY(
			health.reason,
			"NVML no longer lists it; check the kernel log and lspci, or run rdma-snmpctl clear if it is retired");
	} else if (gpu->coverage == COVERAGE_FAILED) {
		TEXT_FORMAT(health.reason, "not watched: %s; check the kernel log", gpu->problem);
	} else if (gpus->all_suspect) {
		TEXT_FORMAT(health.reason, "%s, which may be this one; check the kernel log",
			    gpus->suspect_reason);
	} else {
		health.level = HEALTH_OK;
	}
	return health;
}

/* Hold-down applies at the start and to slow calls: a healthy driver can take long over both. */
static bool unwatched_alarm_is_due(const struct gpus *gpus, const struct watched_gpu *gpu,
				   struct schedule *schedule)
{
	if (gpus->status == GPU_STARTING)
		return false;
	return (gpu->was_watched && !gpus->only_slow) ||
	       schedule_reached(schedule, gpu->unwatched_since + gpus->settings->hold_down);
}

/* A fault's alarm that has no latch is from before a reboot. It ends once the GPU's state is known.
 */
static void check_old_faults(struct gpus *gpus, const struct watched_gpu *gpu, bool decided,
			     struct moment now)
{
	struct alarms *alarms = host_alarms(gpus->host);
	size_t count;
	struct alarm *all = alarms_copy(alarms, &count);

	for (const struct alarm *alarm = all; alarm < all + count; alarm++) {
		const struct alarm_key *key = &alarm->finding.key;

		if (key->scope != SCOPE_GPU || key->subject != gpu->known.index ||
		    !is_fault(alarm) || gpu_find_latch(gpu, part_of(alarm)))
			continue;
		if (decided)
			end_alarm(gpus, gpu, alarm, "the host has rebooted, which ends the fault",
				  now);
		else
			alarms_keep(alarms, key);
	}
	free(all);
}

static const char *why_unwatched_alarm_ends(const struct watched_gpu *gpu)
{
	if (gpu->base_health.level != HEALTH_OK)
		return gpu->base_health.reason;
	return gpu->latch_count ? "it is watched again, but still has a fault"
				: "it is watched again";
}

static void apply_rules(struct gpus *gpus, struct watched_gpu *gpu, struct schedule *schedule)
{
	struct moment now = schedule->now;
	struct alarms *alarms = host_alarms(gpus->host);
	struct finding unwatched = begin(gpu, UNWATCHED, HEALTH_UNKNOWN, WHOLE_GPU);
	const struct alarm *alarmed = alarms_keep(alarms, &unwatched.key);
	bool is_unwatched = gpu->base_health.level == HEALTH_UNKNOWN;
	bool due = is_unwatched && unwatched_alarm_is_due(gpus, gpu, schedule);
	bool whole_gpu_failed = false;

	/* Clears come before raises, so that a faulty GPU's last trap isn't "healthy". */
	if (gpu->may_have_old_alarms) {
		bool decided = !is_unwatched || due;

		check_old_faults(gpus, gpu, decided, now);
		gpu->may_have_old_alarms = !decided;
	}
	if (alarmed && !is_unwatched)
		end_alarm(gpus, gpu, alarmed, why_unwatched_alarm_ends(gpu), now);
	for (size_t i = 0; i < gpu->latch_count; i++) {
		struct finding fault = gpu_describe_fault(gpu, &gpu->latches[i]);

		alarms_raise(alarms, &fault, now);
		whole_gpu_failed |= !gpu->latches[i].confined;
	}
	/* A GPU that has failed as a whole needs no second alarm for being unwatched. */
	if (due && (alarmed || !whole_gpu_failed)) {
		TEXT_APPEND(unwatched.text, ": %s", gpu->base_health.reason);
		alarms_raise(alarms, &unwatched, now);
	}
}

static void check_gpu(struct gpus *gpus, struct watched_gpu *gpu, struct schedule *schedule)
{
	struct health base_health = assess(gpus, gpu);

	if (base_health.level != gpu->base_health.level ||
	    !text_equal(base_health.reason, gpu->base_health.reason))
		host_changed(gpus->host, false);
	gpu->base_health = base_health;
	gpu->was_watched |= base_health.level == HEALTH_OK;
	if (base_health.level != HEALTH_UNKNOWN)
		gpu->unwatched_since = 0;
	else if (!gpu->unwatched_since)
		gpu->unwatched_since = schedule->now.monotonic;
	if (gpu->known.expected && !gpus_exemption(gpus))
		apply_rules(gpus, gpu, schedule);
	alarms_sweep(host_alarms(gpus->host), SCOPE_GPU, gpu->known.index, gpu->known.identity.uuid,
		     schedule->now);
}

void gpus_check(struct gpus *gpus, struct schedule *schedule)
{
	if (gpus->all_suspect && schedule_reached(schedule, gpus->suspect_until)) {
		gpus->all_suspect = false;
		gpus->unchecked = true;
		host_changed(gpus->host, false);
	}
	/* An unwatched GPU may be waiting for hold-down, so it is checked in each turn. */
	for (size_t i = 0; i < gpus->count; i++)
		if (gpus->unchecked ||
		    (gpus->all[i]->known.expected && gpus->all[i]->unwatched_since))
			check_gpu(gpus, gpus->all[i], schedule);
	gpus->unchecked = false;
}

static bool is_gone(const struct gpus *gpus, const struct watched_gpu *gpu)
{
	return gpus->no_hardware || (gpus->status == GPU_WATCHING && !gpu->listed);
}

bool gpus_clear(struct gpus *gpus, const struct alarm *alarm, struct moment now,
		struct error *error)
{
	struct watched_gpu *gpu = gpu_find(gpus, alarm->finding.entity);

	if (!gpu)
		return fail(error, "there is no such GPU");
	if (is_fault(alarm)) {
		const struct gpu_latch *latch = gpu_find_latch(gpu, part_of(alarm));

		end_alarm(gpus, gpu, alarm, "an operator has cleared the fault", now);
		if (latch)
			ARRAY_REMOVE(gpu->latches, gpu->latch_count,
				     (size_t)(latch - gpu->latches));
	} else if (is_gone(gpus, gpu)) {
		end_alarm(gpus, gpu, alarm, "an operator has retired it", now);
		gpu_retire(gpus, gpu);
	} else {
		return fail(error, "it does not latch; it ends when the GPU can be watched again");
	}
	gpus->unchecked = true;
	host_changed(gpus->host, true);
	return true;
}
