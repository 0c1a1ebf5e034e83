#include "health/alarms/check.h"

struct check check_begin(struct alarms *alarms, const struct settings *settings,
			 struct schedule *schedule, const char *entity, msec_t hold_down_from)
{
	return (struct check){
		.settings = settings,
		.alarms = alarms,
		.schedule = schedule,
		.now = schedule->now,
		.entity = entity,
		.label = entity,
		.hold_down_from = hold_down_from,
		.verdict = { HEALTH_OK, "" },
	};
}

bool check_finish(struct check *check, enum alarm_scope scope, uint32_t subject,
		  struct verdict *verdict)
{
	bool changed = verdict->reason != check->verdict.reason;

	alarms_sweep(check->alarms, scope, subject, check->entity, check->now);
	*verdict = check->verdict;
	return changed;
}

void check_not_ok(struct check *check, enum health_level level, const char *reason)
{
	if (check->verdict.level == HEALTH_OK)
		check->verdict = (struct verdict){ level, reason };
}

bool check_held_down(struct check *check, msec_t since, const char *waiting_reason)
{
	if (schedule_reached(check->schedule, since + check->settings->hold_down))
		return true;
	check_not_ok(check, HEALTH_UNKNOWN, waiting_reason);
	return false;
}
