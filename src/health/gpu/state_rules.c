/* Alarms that follow a GPU's state, and end when it does. */
#include <inttypes.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "health/card/pcie_rules.h"
#include "health/gpu/internal.h"

/* One sample may catch a change of clocks, or an ECC error whose Xid is still on its way. */
#define SAMPLES_TO_CONFIRM 2

static void extend_streak(struct streak *streak, bool value)
{
	unsigned earlier = streak->value == value ? streak->samples : 0;

	*streak = (struct streak){ value, MIN(earlier + 1, SAMPLES_TO_CONFIRM) };
}

static bool confirms(struct streak streak, bool value)
{
	return streak.value == value && streak.samples == SAMPLES_TO_CONFIRM;
}

static void set_baseline(struct gpus *gpus, uint32_t *saved, uint64_t value)
{
	uint32_t old = *saved;

	*saved = (uint32_t)MIN(value, UINT32_MAX);
	host_changed(gpus->host, *saved != old);
}

static bool has_uncontained_errors(const struct watched_gpu *gpu)
{
	return MIN(gpu->state.uncorrected_ecc.value, UINT32_MAX) > gpu->baseline.contained_ecc;
}

/* The Xid and the rise of the count reach us in either order, so the next sample is covered too. */
void gpu_note_contained_error(struct gpus *gpus, struct watched_gpu *gpu)
{
	/* The Xid doesn't explain errors that were confirmed as uncontained before it came. */
	if (confirms(gpu->uncontained, true))
		return;
	gpu->next_errors_contained = true;
	if (has_uncontained_errors(gpu))
		set_baseline(gpus, &gpu->baseline.contained_ecc, gpu->state.uncorrected_ecc.value);
}

static void take_ecc_count(struct gpus *gpus, struct watched_gpu *gpu, uint64_t count)
{
	if (gpu->next_errors_contained)
		set_baseline(gpus, &gpu->baseline.contained_ecc, count);
	else if (count < gpu->baseline.contained_ecc) /* NVML has begun a new count */
		set_baseline(gpus, &gpu->baseline.contained_ecc, 0);
	gpu->next_errors_contained = false;
	extend_streak(&gpu->uncontained, has_uncontained_errors(gpu));
}

void gpu_configure_state(const struct gpus *gpus, struct watched_gpu *gpu)
{
	if (gpu->pcie_errors.count)
		error_sums_configure(&gpu->pcie_errors, gpus->settings, SCOPE_GPU, gpu->known.index,
				     gpu->known.identity.uuid);
}

/* Errors from a time without samples don't count: a reset may have caused them. */
static void take_pcie_errors(const struct gpus *gpus, struct watched_gpu *gpu)
{
	if (!gpu->current_since) {
		error_sums_free(&gpu->pcie_errors);
		gpu->pcie_errors = pcie_error_sums(ALARM_GPU_STATE);
		gpu_configure_state(gpus, gpu);
	}
	pcie_observe(&gpu->pcie_errors, &gpu->state.pcie);
}

static void track_pcie_totals(struct watched_gpu *gpu)
{
	for (enum link_end end = 0; end < LINK_ENDS; end++) {
		const struct aer_totals *totals = &gpu->state.pcie.errors[end];

		for (enum aer_class kind = 0; kind < AER_CLASSES; kind++) {
			const struct counter_file file = { .value = totals->counts[kind],
							   .read_at = gpu->state.read_at };

			if (totals->known[kind])
				tracked_advance(&gpu->pcie_totals[end][kind], &file,
						(struct fall_evidence){ 0 });
		}
	}
}

void gpu_take_state(struct gpus *gpus, struct watched_gpu *gpu, const struct gpu_state *state)
{
	bool is_first = !gpu->state.read_at;

	gpu->has_state = state->read_at != 0;
	if (!gpu->has_state || state->read_at == gpu->state.read_at)
		return;
	gpu->state = *state;
	take_pcie_errors(gpus, gpu);
	track_pcie_totals(gpu);
	extend_streak(&gpu->unreadable, *state->problem);
	if (state->uncorrected_ecc.known)
		take_ecc_count(gpus, gpu, state->uncorrected_ecc.value);
	/*
	 * What the first sample finds may be days old, so it counts as confirmed at once.
	 * Otherwise a faulty GPU would be ok until the second.
	 */
	if (is_first)
		gpu->unreadable.samples = gpu->uncontained.samples = SAMPLES_TO_CONFIRM;
	if (state->slowdown.known)
		extend_streak(&gpu->slowed, state->slowdown.value != SLOWDOWN_NONE);
	else
		gpu->slowed.samples = 0;
	if (state->active_nvlinks.value > gpu->baseline.nvlinks)
		set_baseline(gpus, &gpu->baseline.nvlinks, state->active_nvlinks.value);
}

bool gpu_state_is_current(const struct gpus *gpus, const struct watched_gpu *gpu)
{
	return gpus->status == GPU_WATCHING && gpu->listed && gpu->has_state &&
	       gpu->coverage != COVERAGE_FAILED;
}

bool gpu_state_is_unreadable(const struct gpus *gpus, const struct watched_gpu *gpu)
{
	return confirms(gpu->unreadable, true) && alarm_is_enabled(gpus->settings, ALARM_GPU_STATE);
}

enum judgement {
	NOT_AVAILABLE, /* this GPU doesn't give the value, so an alarm ends as not monitored */
	UNDECIDED,     /* an alarm stays as it is */
	GOOD,
	BAD,
};

/* What a judge_ function gets. One that returns BAD has added the fault to `finding`'s text. */
struct state_check {
	const struct gpus *gpus;
	struct watched_gpu *gpu;
	struct check *entity;
	struct finding finding;
};

static enum judgement without_value(const struct watched_gpu *gpu)
{
	return *gpu->state.problem ? UNDECIDED : NOT_AVAILABLE;
}

static enum judgement judge_remap_failure(struct state_check *check)
{
	struct optional_u64 failed = check->gpu->state.remap_failed;

	/* MIG mode hides the value, but the damage stays. */
	if (!failed.known)
		return UNDECIDED;
	TEXT_APPEND(check->finding.text,
		    ": a faulty row of its memory could not be remapped; replace the GPU");
	return failed.value ? BAD : GOOD;
}

static enum judgement judge_pending_repair(struct state_check *check)
{
	const struct gpu_state *state = &check->gpu->state;

	if (state->remap_pending.value || state->retirement_pending.value) {
		TEXT_APPEND(check->finding.text,
			    ": %s is pending; between jobs, run " RELEASE_COMMAND " and reset it",
			    state->remap_pending.value ? "the remapping of a memory row"
						       : "the retirement of a memory page");
		return BAD;
	}
	/* A GPU may give only one of the two, so a hole matters only if a call has failed. */
	if (*state->problem && !(state->remap_pending.known && state->retirement_pending.known))
		return UNDECIDED;
	return state->remap_pending.known || state->retirement_pending.known ? GOOD : NOT_AVAILABLE;
}

/* Errors that came as events need no second alarm. */
static bool has_alarm_for_errors(const struct gpus *gpus, const struct watched_gpu *gpu)
{
	FOR_EACH (latch, gpu->latches, gpu->latch_count)
		if (latch->cause == GPU_DOUBLE_BIT || latch->xid == XID_DOUBLE_BIT)
			return true;
	return gpu_has_failed(gpus, gpu);
}

static enum judgement judge_ecc(struct state_check *check)
{
	const struct watched_gpu *gpu = check->gpu;
	uint64_t count = gpu->state.uncorrected_ecc.value;

	if (!gpu->state.uncorrected_ecc.known)
		return without_value(gpu);
	if (!has_uncontained_errors(gpu))
		return GOOD;
	if (!confirms(gpu->uncontained, true) || has_alarm_for_errors(check->gpus, gpu))
		return UNDECIDED;
	TEXT_APPEND(check->finding.text,
		    ": %" PRIu64 " uncorrected ECC error%s since the driver was loaded; "
		    "drain it, run " RELEASE_COMMAND " and reset it",
		    count, plural(count));
	return BAD;
}

/* The hold-down is for the time after a boot or a reset, in which links are still trained. */
static enum judgement judge_nvlinks(struct state_check *check)
{
	struct watched_gpu *gpu = check->gpu;
	struct optional_u64 active = gpu->state.active_nvlinks;
	msec_t since = gpu->nvlinks_down_since;

	gpu->nvlinks_down_since = 0;
	/* MIG mode turns NVLinks off. */
	if (gpu->mig_enabled)
		return NOT_AVAILABLE;
	if (!active.known)
		return without_value(gpu);
	if (active.value >= gpu->baseline.nvlinks)
		return GOOD;
	gpu->nvlinks_down_since = since ? since : check->entity->now.monotonic;
	if (!check_hold_down_passed(check->entity, gpu->nvlinks_down_since,
				    "not all of its NVLinks are active"))
		return UNDECIDED;
	TEXT_APPEND(check->finding.text,
		    ": %" PRIu64 " NVLink%s active, and it has had %u; see nvidia-smi nvlink -s, "
		    "or run rdma-snmpctl forget gpu/%u if that is right",
		    active.value, active.value == 1 ? " is" : "s are", gpu->baseline.nvlinks,
		    gpu->known.index);
	return BAD;
}

static enum judgement judge_slowdown(struct state_check *check)
{
	static const struct {
		const char *cause, *suspect;
	} words[] = {
		[SLOWDOWN_THERMAL] = { " for heat", "cooling" },
		[SLOWDOWN_POWER_BRAKE] = { " by the power brake", "power supplies" },
		[SLOWDOWN_BOTH] = { " for heat and by the power brake",
				    "cooling and the power supplies" },
		[SLOWDOWN_OTHER] = { "", "cooling and the power supplies" },
	};
	const struct watched_gpu *gpu = check->gpu;
	const struct gpu_state *state = &gpu->state;

	if (!state->slowdown.known)
		return without_value(gpu);
	if (!confirms(gpu->slowed, true))
		return confirms(gpu->slowed, false) ? GOOD : UNDECIDED;
	TEXT_APPEND(check->finding.text, ": the hardware slows it down%s",
		    words[state->slowdown.value].cause);
	if (state->temperature.known)
		TEXT_APPEND(check->finding.text, ", at %" PRIu64 " C", state->temperature.value);
	TEXT_APPEND(check->finding.text, "; check the %s", words[state->slowdown.value].suspect);
	return BAD;
}

static const struct state_rule {
	const char *variant; /* of the alarm's key; the state file holds it */
	enum health_level severity;
	enum judgement (*judge)(struct state_check *check);
	const char *when_good;
} rules[] = {
	/* clang-format off */
	{ "remap",    HEALTH_CRITICAL, judge_remap_failure,  "it reports no failed remapping" },
	{ "ecc",      HEALTH_CRITICAL, judge_ecc,            "it has no uncontained ECC errors" },
	{ "repair",   HEALTH_WARNING,  judge_pending_repair, "no repair of its memory is pending" },
	{ "nvlink",   HEALTH_WARNING,  judge_nvlinks,        "the expected NVLinks are active" },
	{ "slowdown", HEALTH_WARNING,  judge_slowdown,       "the hardware no longer slows it down" },
	/* clang-format on */
};

static void apply_rule(const struct gpus *gpus, struct watched_gpu *gpu, struct check *entity,
		       const struct state_rule *rule)
{
	struct finding good = gpu_finding(gpu, ALARM_GPU_STATE, rule->variant, rule->severity);
	struct state_check check = { gpus, gpu, entity, good };

	switch (rule->judge(&check)) {
	case BAD:
		alarms_raise(entity->alarms, &check.finding, entity->now);
		break;
	case GOOD:
		TEXT_APPEND(good.text, ": %s", rule->when_good);
		alarms_clear(entity->alarms, &good, entity->now);
		break;
	case UNDECIDED:
		alarms_keep(entity->alarms, &good.key);
		break;
	case NOT_AVAILABLE:
		break;
	}
}

/* `owner` is a finding of the GPU with no text but its label, and must outlive the check. */
static struct check begin(struct gpus *gpus, const struct finding *owner, struct schedule *schedule)
{
	struct check check = check_begin(host_alarms(gpus->host), gpus->settings, schedule,
					 SCOPE_GPU, owner->key.subject, owner->entity);

	check.label = owner->text;
	return check;
}

const char *gpu_check_state(struct gpus *gpus, struct watched_gpu *gpu, struct schedule *schedule)
{
	bool is_enabled = gpu->known.expected && !gpus_exemption(gpus) &&
			  alarm_is_enabled(gpus->settings, ALARM_GPU_STATE) &&
			  !gpu_is_passed_through(gpus, gpu);

	if (!is_enabled || !gpu_state_is_current(gpus, gpu))
		gpu->current_since = gpu->nvlinks_down_since = gpu->slowed.samples = 0;
	else if (!gpu->current_since)
		gpu->current_since = schedule->now.monotonic;
	if (!is_enabled)
		return NULL;
	struct finding owner = gpu_finding(gpu, ALARM_GPU_STATE, "", HEALTH_OK);
	struct check check = begin(gpus, &owner, schedule);

	check.hold_down_from = gpu->current_since;
	if (!gpu->current_since) {
		alarms_keep_all(check.alarms, &owner.key);
		return NULL;
	}
	for (size_t i = 0; i < COUNT_OF(rules); i++)
		apply_rule(gpus, gpu, &check, &rules[i]);
	pcie_check_links(&check, ALARM_GPU_STATE, &gpu->state.pcie,
			 (struct pcie_demand){ .width_only = true });
	error_sums_check(&check, &gpu->pcie_errors);
	return check.verdict.level == HEALTH_OK ? NULL : check.verdict.reason;
}

bool gpus_repaired(struct gpus *gpus, const char *name, struct moment now)
{
	struct watched_gpu *gpu = gpu_find_named(gpus, name);
	struct schedule schedule = { .now = now };

	if (!gpu)
		return false;
	struct finding owner = gpu_finding(gpu, ALARM_GPU_STATE, "", HEALTH_OK);
	struct check check = begin(gpus, &owner, &schedule);

	error_sums_restart(&check, &gpu->pcie_errors);
	gpus->unchecked = true;
	host_changed(gpus->host, true);
	return true;
}
