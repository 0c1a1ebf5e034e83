#include "health/alarms/check.h"

#include "base/text.h"

struct check check_begin(struct alarms *alarms, const struct settings *settings,
			 struct schedule *schedule, enum alarm_scope scope, uint32_t subject,
			 const char *entity)
{
	return (struct check){
		.settings = settings,
		.alarms = alarms,
		.schedule = schedule,
		.now = schedule->now,
		.scope = scope,
		.subject = subject,
		.entity = entity,
		.label = entity,
		.verdict = { HEALTH_OK, "" },
	};
}

bool check_finish(struct check *check, struct verdict *verdict)
{
	bool changed = verdict->reason != check->verdict.reason;

	alarms_sweep(check->alarms, check->scope, check->subject, check->entity, check->now);
	*verdict = check->verdict;
	return changed;
}

struct finding check_finding(const struct check *check, const struct alarm_key *key,
			     enum health_level severity)
{
	return finding_of(key, severity, check->entity, "%s: ", check->label);
}

void check_raise_or_clear(struct check *check, const struct finding *finding, bool faulty)
{
	(faulty ? alarms_raise : alarms_clear)(check->alarms, finding, check->now);
}

void check_end_repaired(struct check *check, const struct alarm_key *key)
{
	const struct alarm *alarm = alarms_keep(check->alarms, key);

	if (!alarm)
		return;
	struct finding finding = alarm->finding;

	TEXT_FORMAT(
		finding.text,
		"%s: the %s alarm%s%s was ended by rdma-snmpctl repaired; counting starts afresh",
		check->label, alarm_kind_name(key->kind), *key->counter ? " on " : "",
		key->counter);
	alarms_clear(check->alarms, &finding, check->now);
}

void check_not_ok(struct check *check, enum health_level level, const char *reason)
{
	if (check->verdict.level == HEALTH_OK)
		check->verdict = (struct verdict){ level, reason };
}

bool check_hold_down_passed(struct check *check, msec_t since, const char *waiting_reason)
{
	if (schedule_reached(check->schedule, since + check->settings->hold_down))
		return true;
	check_not_ok(check, HEALTH_UNKNOWN, waiting_reason);
	return false;
}
