/* One check of one entity: what each rule gets, and how it says that it must wait. */
#pragma once

#include "base/schedule.h"
#include "health/alarms/alarms.h"

/* An entity's health apart from its alarms. */
struct verdict {
	enum health_level level;
	const char *reason; /* a constant: check_finish() compares the pointers */
};

#define NOT_CHECKED_YET ((struct verdict){ HEALTH_UNKNOWN, "not checked yet" })

struct check {
	const struct settings *settings;
	struct alarms *alarms;
	/* A rule asks here whether a time has come, and is then checked again at that time. */
	struct schedule *schedule;
	struct moment now;
	enum alarm_scope scope;
	uint32_t subject;
	const char *entity;
	const char *label; /* how a sentence names it: "mlx5_2/1 (ib2)" */
	msec_t hold_down_from;
	bool sampled; /* its counters were read, so one that isn't listed doesn't exist */
	struct verdict verdict;
};

struct check check_begin(struct alarms *alarms, const struct settings *settings,
			 struct schedule *schedule, enum alarm_scope scope, uint32_t subject,
			 const char *entity);
/* Ends the alarms that no rule has covered, and stores the verdict. True if that has changed. */
bool check_finish(struct check *check, struct verdict *verdict);

/* The key of the entity's alarm of that kind, without a counter or a variant. */
static inline struct alarm_key check_key(const struct check *check, enum alarm_kind kind)
{
	return (struct alarm_key){ .scope = check->scope, .subject = check->subject, .kind = kind };
}

/* A finding whose text so far is the label and a colon. */
struct finding check_finding(const struct check *check, const struct alarm_key *key,
			     enum health_level severity);
void check_raise_or_clear(struct check *check, const struct finding *finding, bool faulty);
/* For rdma-snmpctl repaired: ends the alarm, if it is active, with a text that says so. */
void check_end_repaired(struct check *check, const struct alarm_key *key);

/* Says why the entity is not ok, unless an earlier rule of this check has. */
void check_not_ok(struct check *check, enum health_level level, const char *reason);
/*
 * Whether the setting hold-down has passed since `since`. If not, the entity's health becomes
 * unknown, with `waiting_reason`.
 */
bool check_hold_down_passed(struct check *check, msec_t since, const char *waiting_reason);

/* Whether a fault may alarm yet: at once if the thing was fine before, else after hold-down. */
static inline bool check_may_alarm(struct check *check, bool was_fine, const char *waiting_reason)
{
	return was_fine || check_hold_down_passed(check, check->hold_down_from, waiting_reason);
}

/* Caps a number at 32 bits, for a finding's facts. */
static inline uint32_t gauge_of(uint64_t number)
{
	return number < UINT32_MAX ? (uint32_t)number : UINT32_MAX;
}
