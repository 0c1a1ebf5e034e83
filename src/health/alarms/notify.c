#include "health/alarms/notify.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"

/* The summary waits this long, so that its count covers the burst that caused it. */
#define SUMMARY_DELAY (1 * SECONDS)
/* A flapping port that stays down this long is down for good, which is worth a trap. */
#define MUTED_FOR (30 * SECONDS)
/* The unsent raise of a saved alarm waits this long after a start, since a rule may clear it. */
#define CONFIRM_WITHIN (5 * SECONDS)

static const struct alarm_key no_alarm = { .scope = SCOPE_HOST, .kind = ALARM_NONE };

static struct event event_of(enum event_type type, enum delivery delivery, uint32_t alarm_id,
			     const struct finding *finding, struct moment now)
{
	return (struct event){ .alarm_id = alarm_id,
			       .type = type,
			       .delivery = delivery,
			       .finding = *finding,
			       .time = now };
}

static void send_reset(struct alarms *alarms, struct moment now)
{
	struct finding reset = finding_of(
		&no_alarm, HEALTH_OK, "host",
		"the agent can't know what it sent before it started; drop this host's alarms, and those that still hold will follow");
	struct event event = event_of(EVENT_RESET, DELIVERY_QUEUED, 0, &reset, now);

	alarms->earlier_events = EVENTS_COMPLETE;
	outbox_post(&alarms->outbox, &event);
}

static uint32_t post(struct alarms *alarms, struct event event)
{
	if (alarms->earlier_events != EVENTS_COMPLETE)
		send_reset(alarms, event.time);
	outbox_post(&alarms->outbox, &event);
	if (event.delivery == DELIVERY_QUEUED && event.alarm_id)
		throttle_count(&alarms->throttle, &event);
	return event.sequence;
}

/* The queue always keeps a place for the clear of every raise that went into it. */
static bool queue_has_room(const struct alarms *alarms)
{
	return alarms->outbox.queue_count + alarms->notified_count + 2 <= QUEUE_LIMIT;
}

static void queue_raise(struct alarms *alarms, struct alarm *alarm, struct moment now)
{
	alarms->notified_count += !alarm->notified;
	alarm->notified = true;
	alarm->outdated = false;
	post(alarms, event_of(EVENT_RAISE, DELIVERY_QUEUED, alarm->id, &alarm->finding, now));
}

void notify_raise(struct alarms *alarms, struct active_alarm *active, struct moment now)
{
	struct alarm *alarm = &active->alarm;
	bool quiet = active->muted || alarm->silenced;
	bool throttled =
		!quiet && !throttle_allows(&alarms->throttle, &alarm->finding.key, now.monotonic);

	alarms->throttled += throttled;
	if (throttled && !alarms->unreported_throttled++)
		alarms->summary_at = MAX(alarms->summary_at, now.monotonic + SUMMARY_DELAY);
	if (!quiet && !throttled && queue_has_room(alarms))
		queue_raise(alarms, alarm, now);
	else
		post(alarms, event_of(EVENT_RAISE,
				      quiet || throttled ? DELIVERY_SUPPRESSED : DELIVERY_DROPPED,
				      alarm->id, &alarm->finding, now));
}

void notify_clear(struct alarms *alarms, const struct active_alarm *active,
		  const struct finding *finding, enum clear_reason reason, struct moment now)
{
	struct event clear = event_of(
		EVENT_CLEAR, active->alarm.notified ? DELIVERY_QUEUED : DELIVERY_SUPPRESSED,
		active->alarm.id, finding, now);

	clear.finding.severity = HEALTH_OK;
	clear.clear_reason = reason;
	post(alarms, clear);
	alarms->notified_count -= active->alarm.notified;
}

static void send_summary(struct alarms *alarms, struct moment now)
{
	struct finding summary = finding_of(
		&no_alarm, HEALTH_WARNING, "host",
		"%u %s held back by notify-limit; rdmaAlarmTable has what is wrong now, and alarms that last will follow",
		alarms->unreported_throttled,
		alarms->unreported_throttled == 1 ? "notification was" : "notifications were");

	summary.facts[0] = alarms->unreported_throttled;
	post(alarms, event_of(EVENT_SUPPRESSED, DELIVERY_QUEUED, 0, &summary, now));
	alarms->unreported_throttled = 0;
	alarms->summary_at = now.monotonic + alarms->throttle.limit.window;
}

static bool held_back_raise_is_due(const struct alarms *alarms, const struct active_alarm *active,
				   struct schedule *schedule)
{
	if (active->alarm.silenced || (active->alarm.notified && !active->alarm.outdated))
		return false;
	if (active->restored)
		return schedule_reached(schedule, alarms->first_check + CONFIRM_WITHIN);
	return !active->muted ||
	       schedule_reached(schedule, active->alarm.raised.monotonic + MUTED_FOR);
}

static void queue_held_back(struct alarms *alarms, bool only_critical, struct schedule *schedule)
{
	struct throttle *throttle = &alarms->throttle;

	for (size_t i = 0; i < alarms->count; i++) {
		struct active_alarm *active = alarms->active[i];
		const struct finding *finding = &active->alarm.finding;

		if (!queue_has_room(alarms) || !held_back_raise_is_due(alarms, active, schedule) ||
		    (only_critical && finding->severity != HEALTH_CRITICAL))
			continue;
		if (throttle_allows(throttle, &finding->key, schedule->now.monotonic))
			queue_raise(alarms, &active->alarm, schedule->now);
		else
			schedule_at(schedule, throttle_next_room(throttle));
	}
}

void alarms_send_held_back(struct alarms *alarms, struct schedule *schedule)
{
	alarms->first_check = clock_earlier(alarms->first_check, schedule->now.monotonic);
	if (alarms->earlier_events == EVENTS_MISSING)
		send_reset(alarms, schedule->now);
	if (silences_expire(&alarms->silences, schedule))
		alarms_apply_silences(alarms);
	/* A count from before a restart has no `summary_at`, and is sent at once. */
	if (alarms->unreported_throttled && queue_has_room(alarms) &&
	    (!alarms->summary_at || schedule_reached(schedule, alarms->summary_at)))
		send_summary(alarms, schedule->now);
	/* Critical alarms get the room first. */
	queue_held_back(alarms, true, schedule);
	queue_held_back(alarms, false, schedule);
}

uint32_t alarms_send_test(struct alarms *alarms, struct moment now)
{
	struct finding test = finding_of(&no_alarm, HEALTH_OK, "host",
					 "this is a test from rdma-snmpctl; nothing is wrong");
	bool room = queue_has_room(alarms);
	uint32_t sequence =
		post(alarms, event_of(EVENT_TEST, room ? DELIVERY_QUEUED : DELIVERY_DROPPED, 0,
				      &test, now));

	return room ? sequence : 0;
}

void notify_discard_events(struct alarms *alarms, bool send_clears, struct moment now)
{
	bool receiver_has_alarms = false;
	uint32_t *unsent = NULL; /* the alarms whose raises are still in the queue */
	size_t count, unsent_count = 0;
	struct event *queue = outbox_copy_queue(&alarms->outbox, &count);

	FOR_EACH (event, queue, count) {
		receiver_has_alarms |= event->type == EVENT_CLEAR;
		if (event->type == EVENT_RAISE)
			*ARRAY_APPEND(unsent, unsent_count) = event->alarm_id;
	}
	ARRAY_SORT(unsent, unsent_count, compare_u32);
	alarms->unreported_throttled = 0;
	outbox_discard(&alarms->outbox);
	/* The state may be this machine's after all, so the receiver must drop its alarms. */
	if (receiver_has_alarms)
		send_reset(alarms, now);
	FOR_EACH (event, queue, count)
		if (send_clears && event->type == EVENT_CLEAR &&
		    !ARRAY_FIND(&event->alarm_id, unsent, unsent_count, compare_u32))
			post(alarms, *event);
	free(unsent);
	free(queue);
}
