#include "model/alarm.h"

#include "base/text.h"

void health_worsen(struct health *health, enum health_level level, const char *reason)
{
	static const int badness[] = {
		[HEALTH_NOT_MONITORED] = 1, [HEALTH_OK] = 2,	   [HEALTH_UNKNOWN] = 3,
		[HEALTH_WARNING] = 4,	    [HEALTH_CRITICAL] = 5,
	};

	if (badness[level] <= badness[health->level])
		return;
	health->level = level;
	TEXT_COPY(health->reason, reason);
}

int alarm_key_compare(const struct alarm_key *a, const struct alarm_key *b)
{
	if (a->scope != b->scope)
		return a->scope < b->scope ? -1 : 1;
	if (a->subject != b->subject)
		return a->subject < b->subject ? -1 : 1;
	if (a->kind != b->kind)
		return a->kind < b->kind ? -1 : 1;
	int order = strcmp(a->counter, b->counter);

	return order ? order : strcmp(a->variant, b->variant);
}

const char *health_name(enum health_level level)
{
	static const char *const names[] = {
		[1] = "ok", "warning", "critical", "unknown", "notMonitored",
	};

	return names[level];
}

const char *clear_reason_name(enum clear_reason reason)
{
	static const char *const names[] = { "", "over", "notWatched" };

	return names[reason];
}

const char *delivery_name(enum delivery delivery)
{
	static const char *const names[] = { [1] = "queued", "sent", "suppressed", "dropped" };

	return names[delivery];
}
