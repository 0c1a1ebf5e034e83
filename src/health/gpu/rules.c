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
	if (xid_checks_are_off(gpus->overrides))
		return "turned off by " DISABLE_VARIABLE;
	return alarm_is_enabled(gpus->settings, ALARM_GPU) ? NULL : "turned off by health-disable";
}

struct finding gpu_finding(const struct watched_gpu *gpu, enum alarm_kind kind, const char *variant,
			   enum health_level severity)
{
	const struct gpu_identity *identity = &gpu->known.identity;
	struct alarm_key key = { SCOPE_GPU, gpu->known.index, kind, "", "" };

	TEXT_COPY(key.variant, variant);
	struct finding finding = finding_of(&key, severity, identity->uuid, "%s", identity->uuid);

	if (*identity->pci_address)
		TEXT_APPEND(finding.text, " (%s)", identity->pci_address);
	return finding;
}

/* The Zabbix template tells a MIG instance's fault by the words ", GPU instance ". */
static struct finding begin(const struct watched_gpu *gpu, const char *variant,
			    enum health_level severity, struct gpu_part part)
{
	struct finding finding = gpu_finding(gpu, ALARM_GPU, variant, severity);

	if (!gpu_part_is_whole(part)) {
		TEXT_APPEND(finding.key.variant, " %u %u", part.gpu_instance,
			    part.compute_instance);
		TEXT_APPEND(finding.text, ", GPU instance %u", part.gpu_instance);
	}
	if (part.compute_instance != NO_INSTANCE)
		TEXT_APPEND(finding.text, ", compute instance %u", part.compute_instance);
	finding.facts[FACT_GPU_INSTANCE] = part.gpu_instance;
	finding.facts[FACT_COMPUTE_INSTANCE] = part.compute_instance;
	return finding;
}

static const char *advice(const struct gpu_latch *latch, bool only_warns)
{
	enum xid_action action =
		latch->cause == GPU_DOUBLE_BIT ? XID_RESET : xid_action(latch->xid);
	enum xid_action later = xid_action(latch->later_xid);

	if (only_warns)
		return "if it recurs, run " RELEASE_COMMAND
		       " and reset it between jobs; rdma-snmpctl clear ends this";
	if (latch->cause == GPU_LOST || action == XID_REBOOT || later == XID_REBOOT)
		return "drain the host, then reboot it";
	if (action == XID_RESET || later == XID_RESET)
		return "drain it, run " RELEASE_COMMAND ", reset it, then run rdma-snmpctl clear";
	return "drain it, see the kernel log, then reboot, or run " RELEASE_COMMAND
	       ", reset it and clear";
}

struct finding gpu_describe_fault(const struct gpus *gpus, const struct watched_gpu *gpu,
				  const struct gpu_latch *latch)
{
	bool only_warns = gpu_latch_only_warns(gpus, latch);
	struct finding finding =
		begin(gpu, FAULT, only_warns ? HEALTH_WARNING : HEALTH_CRITICAL, latch->part);

	if (latch->cause == GPU_XID)
		TEXT_APPEND(finding.text, ": Xid %u", latch->xid);
	else if (latch->cause == GPU_LOST)
		TEXT_APPEND(finding.text, ": the GPU has fallen off the bus");
	else
		TEXT_APPEND(finding.text, ": double-bit ECC error");
	if (xid_meaning(latch->xid))
		TEXT_APPEND(finding.text, " (%s)", xid_meaning(latch->xid));
	if (latch->later_xid)
		TEXT_APPEND(finding.text, ", then Xid %u", latch->later_xid);
	TEXT_APPEND(finding.text, "; %s", advice(latch, only_warns));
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

/* Ends an alarm of the kind "gpu", with the facts of its raise. */
static void end_alarm(struct gpus *gpus, const struct watched_gpu *gpu, const struct alarm *alarm,
		      enum clear_reason reason, const char *why, struct moment now)
{
	struct finding finding = begin(gpu, "", HEALTH_OK, part_of(alarm));

	finding.key = alarm->finding.key;
	finding.facts[FACT_XID] = alarm->finding.facts[FACT_XID];
	TEXT_APPEND(finding.text, ": %s", why);
	alarms_end(host_alarms(gpus->host), &finding, reason, now);
}

/* NULL if it is monitored. */
static const char *why_not_monitored(const struct gpus *gpus, const struct watched_gpu *gpu)
{
	if (gpus->released)
		return "released by " RELEASE_COMMAND;
	if (gpu_is_passed_through(gpus, gpu))
		return "it is set aside for a virtual machine";
	if (gpu->listed && gpu->coverage == COVERAGE_TOO_OLD)
		return "it is too old to report events, or is not made to";
	return NULL;
}

static struct health assess(const struct gpus *gpus, const struct watched_gpu *gpu)
{
	struct health health = { HEALTH_UNKNOWN, "" };
	const char *exemption = gpus_exemption(gpus);

	/* A release neither begins nor ends a time in which the GPU is unknown. */
	if (!exemption && gpus->released && gpu->base_health.level == HEALTH_UNKNOWN)
		return gpu->base_health;
	if (!exemption)
		exemption = why_not_monitored(gpus, gpu);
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
	} else if (gpu_state_is_unreadable(gpus, gpu)) {
		TEXT_FORMAT(health.reason, "%s; check the kernel log", gpu->state.problem);
	} else if (gpus->all_suspect) {
		TEXT_FORMAT(health.reason, "%s, which may be this one; check the kernel log",
			    gpus->suspect_reason);
	} else {
		health.level = HEALTH_OK;
	}
	return health;
}

/* A healthy driver can be slow to start or to answer, and can fail a query while it is busy. */
static bool may_be_healthy(const struct gpus *gpus, const struct watched_gpu *gpu)
{
	bool only_a_query_fails = gpu_state_is_current(gpus, gpu) && !gpus->all_suspect;

	return !gpu->was_watched || gpus->only_slow || only_a_query_fails;
}

static bool unwatched_alarm_is_due(const struct gpus *gpus, const struct watched_gpu *gpu,
				   struct schedule *schedule)
{
	if (gpus->status == GPU_STARTING || gpus->released)
		return false;
	return !may_be_healthy(gpus, gpu) ||
	       schedule_reached(schedule, gpu->unwatched_since + gpus->settings->hold_down);
}

/*
 * A fault's alarm without a latch is from before a reboot. It ends once `decided`: the GPU's
 * health is known again, or the alarm for an unwatched GPU is due.
 */
static void check_old_faults(struct gpus *gpus, const struct watched_gpu *gpu, bool decided,
			     struct moment now)
{
	struct alarms *alarms = host_alarms(gpus->host);
	size_t count;
	struct alarm *all = alarms_copy(alarms, &count);

	FOR_EACH (alarm, all, count) {
		const struct alarm_key *key = &alarm->finding.key;

		if (key->scope != SCOPE_GPU || key->subject != gpu->known.index ||
		    !is_fault(alarm) || gpu_find_latch(gpu, part_of(alarm)))
			continue;
		if (decided)
			end_alarm(gpus, gpu, alarm, CLEAR_OVER,
				  "the host has rebooted, which ends the fault", now);
		else
			alarms_keep(alarms, key);
	}
	free(all);
}

static void end_unwatched_alarm(struct gpus *gpus, const struct watched_gpu *gpu,
				const struct alarm *alarm, struct moment now)
{
	if (gpu->base_health.level != HEALTH_OK)
		end_alarm(gpus, gpu, alarm, CLEAR_NOT_WATCHED, gpu->base_health.reason, now);
	else if (gpu->latch_count)
		end_alarm(gpus, gpu, alarm, CLEAR_OVER,
			  "it is watched again, but still has a fault", now);
	else
		end_alarm(gpus, gpu, alarm, CLEAR_OVER, "it is watched again", now);
}

static void apply_rules(struct gpus *gpus, struct watched_gpu *gpu, struct schedule *schedule)
{
	struct moment now = schedule->now;
	struct alarms *alarms = host_alarms(gpus->host);
	struct finding unwatched = begin(gpu, UNWATCHED, HEALTH_UNKNOWN, WHOLE_GPU);
	const struct alarm *alarmed = alarms_keep(alarms, &unwatched.key);
	bool is_unwatched = gpu->base_health.level == HEALTH_UNKNOWN;
	bool due = is_unwatched && unwatched_alarm_is_due(gpus, gpu, schedule);

	/* Clears come before raises, so that a faulty GPU's last trap isn't "healthy". */
	if (gpu->may_have_old_alarms) {
		bool decided = !is_unwatched || due;

		check_old_faults(gpus, gpu, decided, now);
		gpu->may_have_old_alarms = !decided;
	}
	if (alarmed && !is_unwatched)
		end_unwatched_alarm(gpus, gpu, alarmed, now);
	for (size_t i = 0; i < gpu->latch_count; i++) {
		struct finding fault = gpu_describe_fault(gpus, gpu, &gpu->latches[i]);

		alarms_raise(alarms, &fault, now);
	}
	/* A GPU that has failed as a whole needs no second alarm for being unwatched. */
	if (due && (alarmed || !gpu_has_failed(gpus, gpu))) {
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
	/* After a reset the driver may be as slow as after a boot. */
	gpu->was_watched = !gpus->released && (gpu->was_watched || base_health.level == HEALTH_OK);
	if (base_health.level != HEALTH_UNKNOWN)
		gpu->unwatched_since = 0;
	else if (!gpu->unwatched_since)
		gpu->unwatched_since = schedule->now.monotonic;
	if (gpu->known.expected && !gpus_exemption(gpus))
		apply_rules(gpus, gpu, schedule);
	const char *undecided = gpu_check_state(gpus, gpu, schedule);

	if (undecided != gpu->undecided)
		host_changed(gpus->host, false);
	gpu->undecided = undecided;
	alarms_sweep(host_alarms(gpus->host), SCOPE_GPU, gpu->known.index, gpu->known.identity.uuid,
		     schedule->now);
}

void gpus_check(struct gpus *gpus, struct schedule *schedule)
{
	gpus_drop_foreign(gpus);
	if (gpus->all_suspect && schedule_reached(schedule, gpus->suspect_until)) {
		gpus->all_suspect = false;
		gpus->unchecked = true;
		host_changed(gpus->host, false);
	}
	/* What may be waiting for hold-down is checked in each turn. */
	FOR_EACH (gpu, gpus->all, gpus->count)
		if (gpus->unchecked ||
		    (gpu->known.expected && (gpu->unwatched_since || gpu->undecided)))
			check_gpu(gpus, gpu, schedule);
	if (gpus->unchecked || gpus->missing_since)
		gpus_check_count(gpus, schedule);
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

		end_alarm(gpus, gpu, alarm, CLEAR_OVER, "an operator has cleared the fault", now);
		if (latch)
			ARRAY_REMOVE(gpu->latches, gpu->latch_count,
				     (size_t)(latch - gpu->latches));
	} else if (is_gone(gpus, gpu)) {
		end_alarm(gpus, gpu, alarm, CLEAR_NOT_WATCHED, "an operator has retired it", now);
		gpu_retire(gpus, gpu);
	} else {
		return fail(error, "it does not latch; it ends when the GPU can be watched again");
	}
	gpus->unchecked = true;
	host_changed(gpus->host, true);
	return true;
}
