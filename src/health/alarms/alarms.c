#include "health/alarms/alarms.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"

/* The summary waits this long, so that its count covers the burst that caused it. */
#define SUMMARY_DELAY (1 * SECONDS)
/* A flapping port that stays down this long is down for good, which is worth a trap. */
#define MUTED_FOR (30 * SECONDS)
/* After a start, a rule gets this long to find that a saved alarm is over before it is sent. */
#define CONFIRM_WITHIN (5 * SECONDS)

struct active_alarm {
	struct alarm alarm;
	bool covered;  /* a rule has raised or kept it since the last sweep */
	bool muted;    /* its raise waits for MUTED_FOR */
	bool restored; /* from the state file, and no rule has raised it since */
};

static const struct alarm_key no_alarm = { .scope = SCOPE_HOST, .kind = ALARM_NONE };

struct finding finding_of(const struct alarm_key *key, enum health_level severity,
			  const char *entity, const char *format, ...)
{
	struct finding finding = { .key = *key, .severity = severity };
	va_list arguments;

	TEXT_COPY(finding.entity, entity);
	va_start(arguments, format);
	text_vformat(finding.text, sizeof(finding.text), format, arguments);
	va_end(arguments);
	return finding;
}

/* The position of the first alarm whose key is not below `key`. */
static size_t seek(const struct alarms *alarms, const struct alarm_key *key)
{
	size_t low = 0, high = alarms->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (alarm_key_compare(&alarms->active[middle]->alarm.finding.key, key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static struct active_alarm *find(const struct alarms *alarms, const struct alarm_key *key)
{
	size_t position = seek(alarms, key);

	if (position == alarms->count ||
	    alarm_key_compare(&alarms->active[position]->alarm.finding.key, key))
		return NULL;
	return alarms->active[position];
}

/* The alarm at `position` if it is that entity's, else NULL. */
static struct active_alarm *of_entity(const struct alarms *alarms, size_t position,
				      const struct alarm_key *entity)
{
	struct active_alarm *active = position < alarms->count ? alarms->active[position] : NULL;

	if (!active || active->alarm.finding.key.scope != entity->scope ||
	    active->alarm.finding.key.subject != entity->subject)
		return NULL;
	return active;
}

static struct active_alarm *add(struct alarms *alarms, const struct alarm *alarm)
{
	size_t position = seek(alarms, &alarm->finding.key);
	struct active_alarm *active = xcalloc(1, sizeof(*active));

	active->alarm = *alarm;
	active->alarm.silenced = silences_cover(&alarms->silences, &alarm->finding);
	alarms->notified_count += alarm->notified;
	return *ARRAY_INSERT(alarms->active, alarms->count, position) = active;
}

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

static void notify(struct alarms *alarms, struct alarm *alarm, struct moment now)
{
	alarms->notified_count += !alarm->notified;
	alarm->notified = true;
	alarm->outdated = false;
	post(alarms, event_of(EVENT_RAISE, DELIVERY_QUEUED, alarm->id, &alarm->finding, now));
}

static void post_raise(struct alarms *alarms, struct active_alarm *active, struct moment now)
{
	struct alarm *alarm = &active->alarm;
	bool quiet = active->muted || alarm->silenced;
	bool throttled =
		!quiet && !throttle_allows(&alarms->throttle, &alarm->finding.key, now.monotonic);

	alarms->throttled += throttled;
	if (throttled && !alarms->unreported_throttled++)
		alarms->summary_at = MAX(alarms->summary_at, now.monotonic + SUMMARY_DELAY);
	if (!quiet && !throttled && queue_has_room(alarms))
		notify(alarms, alarm, now);
	else
		post(alarms, event_of(EVENT_RAISE,
				      quiet || throttled ? DELIVERY_SUPPRESSED : DELIVERY_DROPPED,
				      alarm->id, &alarm->finding, now));
}

/* Once the ids have wrapped, an old alarm may still have the next one. */
static uint32_t next_id(struct alarms *alarms)
{
	bool taken;

	do {
		alarms->last_id = alarms->last_id % UINT32_MAX + 1;
		taken = false;
		for (size_t i = 0; i < alarms->count; i++)
			taken |= alarms->active[i]->alarm.id == alarms->last_id;
	} while (taken);
	return alarms->last_id;
}

static void raise_alarm(struct alarms *alarms, const struct finding *finding, bool muted,
			struct moment now)
{
	struct active_alarm *active = find(alarms, &finding->key);
	bool is_new = !active;

	if (is_new)
		active = add(alarms, &(struct alarm){ .id = next_id(alarms),
						      .finding = *finding,
						      .raised = now });
	struct finding *known = &active->alarm.finding;

	active->covered = true;
	active->muted = muted;
	active->restored = false;
	if (is_new || known->severity != finding->severity) {
		*known = *finding;
		active->alarm.outdated = active->alarm.notified;
		post_raise(alarms, active, now);
	} else if (!text_equal(known->text, finding->text) ||
		   memcmp(known->facts, finding->facts, sizeof(known->facts)) != 0) {
		*known = *finding;
		active->alarm.silenced = silences_cover(&alarms->silences, finding);
		alarms->outbox.revision++;
	}
}

void alarms_raise(struct alarms *alarms, const struct finding *finding, struct moment now)
{
	raise_alarm(alarms, finding, false, now);
}

void alarms_raise_muted(struct alarms *alarms, const struct finding *finding, struct moment now)
{
	raise_alarm(alarms, finding, true, now);
}

const struct alarm *alarms_keep(struct alarms *alarms, const struct alarm_key *key)
{
	struct active_alarm *active = find(alarms, key);

	if (!active)
		return NULL;
	active->covered = true;
	return &active->alarm;
}

void alarms_keep_all(struct alarms *alarms, const struct alarm_key *like)
{
	size_t position =
		seek(alarms, &(struct alarm_key){ .scope = like->scope, .subject = like->subject });

	for (struct active_alarm *active; (active = of_entity(alarms, position, like));
	     position++) {
		const struct alarm_key *key = &active->alarm.finding.key;

		if (key->kind == like->kind &&
		    (!*like->variant || text_equal(key->variant, like->variant)))
			active->covered = true;
	}
}

bool alarms_exist_anywhere(const struct alarms *alarms, const struct alarm_key *like)
{
	for (size_t i = 0; i < alarms->count; i++) {
		const struct alarm_key *key = &alarms->active[i]->alarm.finding.key;

		if (text_equal(key->counter, like->counter) &&
		    text_equal(key->variant, like->variant))
			return true;
	}
	return false;
}

void alarms_end(struct alarms *alarms, const struct finding *finding, enum clear_reason reason,
		struct moment now)
{
	struct active_alarm *active = find(alarms, &finding->key);

	if (!active)
		return;
	struct event clear = event_of(
		EVENT_CLEAR, active->alarm.notified ? DELIVERY_QUEUED : DELIVERY_SUPPRESSED,
		active->alarm.id, finding, now);

	clear.finding.severity = HEALTH_OK;
	clear.clear_reason = reason;
	post(alarms, clear);
	alarms->notified_count -= active->alarm.notified;
	ARRAY_REMOVE(alarms->active, alarms->count, seek(alarms, &clear.finding.key));
	free(active);
}

void alarms_clear(struct alarms *alarms, const struct finding *finding, struct moment now)
{
	alarms_end(alarms, finding, CLEAR_OVER, now);
}

static void end_because(struct alarms *alarms, struct active_alarm *active, const char *reason,
			struct moment now)
{
	struct finding *finding = &active->alarm.finding;
	const struct alarm_key *key = &finding->key;

	TEXT_FORMAT(finding->text, "%s: the %s alarm%s%s has ended because %s", finding->entity,
		    alarm_kind_name(key->kind), *key->counter ? " on " : "", key->counter, reason);
	alarms_end(alarms, finding, CLEAR_NOT_WATCHED, now);
}

void alarms_drop(struct alarms *alarms, const struct alarm_key *key, struct moment now)
{
	end_because(alarms, find(alarms, key), "it is no longer monitored", now);
}

void alarms_sweep(struct alarms *alarms, enum alarm_scope scope, uint32_t subject,
		  const char *entity, struct moment now)
{
	const struct alarm_key first = { .scope = scope, .subject = subject };
	size_t position = seek(alarms, &first);

	for (struct active_alarm *active; (active = of_entity(alarms, position, &first));) {
		struct finding *finding = &active->alarm.finding;

		if (!text_equal(finding->entity, entity)) {
			TEXT_COPY(finding->entity, entity);
			active->alarm.silenced = silences_cover(&alarms->silences, finding);
			alarms->outbox.revision++;
		}
		if (active->covered) {
			active->covered = false;
			position++;
		} else {
			alarms_drop(alarms, &finding->key, now);
		}
	}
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

static bool is_held_back(const struct alarms *alarms, const struct active_alarm *active,
			 struct schedule *schedule)
{
	if (active->alarm.silenced || (active->alarm.notified && !active->alarm.outdated))
		return false;
	if (active->restored)
		return schedule_reached(schedule, alarms->first_check + CONFIRM_WITHIN);
	return !active->muted ||
	       schedule_reached(schedule, active->alarm.raised.monotonic + MUTED_FOR);
}

static void notify_held_back(struct alarms *alarms, bool only_critical, struct schedule *schedule)
{
	struct throttle *throttle = &alarms->throttle;

	for (size_t i = 0; i < alarms->count; i++) {
		struct active_alarm *active = alarms->active[i];
		const struct finding *finding = &active->alarm.finding;

		if (!queue_has_room(alarms) || !is_held_back(alarms, active, schedule) ||
		    (only_critical && finding->severity != HEALTH_CRITICAL))
			continue;
		if (throttle_allows(throttle, &finding->key, schedule->now.monotonic))
			notify(alarms, &active->alarm, schedule->now);
		else
			schedule_at(schedule, throttle_next_room(throttle));
	}
}

void alarms_apply_silences(struct alarms *alarms)
{
	for (size_t i = 0; i < alarms->count; i++) {
		struct alarm *alarm = &alarms->active[i]->alarm;

		alarm->silenced = silences_cover(&alarms->silences, &alarm->finding);
	}
	alarms->outbox.revision++;
}

void alarms_send_held_back(struct alarms *alarms, struct schedule *schedule)
{
	alarms->first_check = clock_earlier(alarms->first_check, schedule->now.monotonic);
	if (alarms->earlier_events == EVENTS_MISSING)
		send_reset(alarms, schedule->now);
	if (silences_expire(&alarms->silences, schedule))
		alarms_apply_silences(alarms);
	/* After a restart there is no time to wait for. */
	if (alarms->unreported_throttled && queue_has_room(alarms) &&
	    (!alarms->summary_at || schedule_reached(schedule, alarms->summary_at)))
		send_summary(alarms, schedule->now);
	/* Critical alarms get the room first. */
	notify_held_back(alarms, true, schedule);
	notify_held_back(alarms, false, schedule);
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

void alarms_worsen(const struct alarms *alarms, enum alarm_scope scope, uint32_t subject,
		   struct health *health)
{
	const struct alarm_key first = { .scope = scope, .subject = subject };
	size_t position = seek(alarms, &first);

	for (struct active_alarm *active; (active = of_entity(alarms, position, &first));
	     position++)
		health_worsen(health, active->alarm.finding.severity, active->alarm.finding.text);
}

/* The alarms are in the order of their keys, so those of an entity are together. */
static void set_unsilenced_severities(struct alarm *alarms, size_t count)
{
	for (size_t first = 0, end = 0; first < count; first = end) {
		const struct alarm_key *entity = &alarms[first].finding.key;
		struct health worst = { HEALTH_OK, "" };

		for (; end < count && alarms[end].finding.key.scope == entity->scope &&
		       alarms[end].finding.key.subject == entity->subject;
		     end++)
			if (!alarms[end].silenced)
				health_worsen(&worst, alarms[end].finding.severity, "");
		for (size_t i = first; i < end; i++)
			alarms[i].unsilenced_severity = worst.level;
	}
}

static bool is_more_urgent(const struct alarm *alarm, const struct alarm *other)
{
	if (alarm->silenced != other->silenced)
		return other->silenced;
	return alarm->finding.severity == HEALTH_CRITICAL &&
	       other->finding.severity != HEALTH_CRITICAL;
}

/* The alarms are in the order of their ids, so the oldest of equals is marked. */
static void mark_most_urgent(struct alarm *alarms, size_t count)
{
	struct alarm *most_urgent[ALARM_KIND_END] = { NULL };

	FOR_EACH (alarm, alarms, count) {
		struct alarm **best = &most_urgent[alarm->finding.key.kind];

		if (!*best || is_more_urgent(alarm, *best))
			*best = alarm;
	}
	for (uint32_t kind = 0; kind < ALARM_KIND_END; kind++)
		if (most_urgent[kind])
			most_urgent[kind]->leads_kind = kind;
}

struct alarm *alarms_copy(const struct alarms *alarms, size_t *count)
{
	struct alarm *copy = xcalloc(alarms->count, sizeof(*copy));

	for (*count = 0; *count < alarms->count; ++*count)
		copy[*count] = alarms->active[*count]->alarm;
	set_unsilenced_severities(copy, *count);
	ARRAY_SORT(copy, *count, compare_u32);
	mark_most_urgent(copy, *count);
	return copy;
}

void alarms_init(struct alarms *alarms, const struct saved_state *saved)
{
	outbox_init(&alarms->outbox, saved);
	silences_restore(&alarms->silences, saved);
	alarms->last_id = saved->last_alarm_id;
	alarms->unreported_throttled = saved->unreported_throttled;
	alarms->earlier_events = saved->events;
	for (size_t i = 0; i < saved->alarm_count; i++) {
		struct alarm alarm = saved->alarms[i];

		/* One that is over still gets its clear, for a receiver that ignores the reset. */
		alarm.outdated =
			saved->events != EVENTS_COMPLETE ||
			ARRAY_FIND(&alarm.id, saved->outdated, saved->outdated_count, compare_u32);
		if (!find(alarms, &alarm.finding.key))
			add(alarms, &alarm)->restored = true;
	}
}

void alarms_save(const struct alarms *alarms, struct saved_state *saved)
{
	outbox_save(&alarms->outbox, saved);
	saved->silences = silences_copy(&alarms->silences, &saved->silence_count);
	saved->last_alarm_id = alarms->last_id;
	saved->unreported_throttled = alarms->unreported_throttled;
	saved->alarms = alarms_copy(alarms, &saved->alarm_count);
	FOR_EACH (alarm, saved->alarms, saved->alarm_count)
		if (alarm->outdated)
			ARRAY_APPEND(saved->outdated, saved->outdated_count)->number = alarm->id;
}

void alarms_disown(struct alarms *alarms, bool send_clears, struct moment now)
{
	bool receiver_has_alarms = false;
	uint32_t *unsent = NULL; /* the alarms whose raises are still in the queue */
	size_t count, unsent_count = 0;

	while (alarms->count)
		end_because(alarms, alarms->active[0], "all of the host's cards are new", now);
	struct event *queue = outbox_copy_queue(&alarms->outbox, &count);

	FOR_EACH (event, queue, count) {
		receiver_has_alarms |= event->type == EVENT_CLEAR;
		if (event->type == EVENT_RAISE)
			*ARRAY_APPEND(unsent, unsent_count) = event->alarm_id;
	}
	ARRAY_SORT(unsent, unsent_count, compare_u32);
	alarms->unreported_throttled = 0;
	silences_free(&alarms->silences);
	outbox_discard(&alarms->outbox);
	/* It may be this machine after all, with new cards. */
	if (receiver_has_alarms)
		send_reset(alarms, now);
	FOR_EACH (event, queue, count)
		if (send_clears && event->type == EVENT_CLEAR &&
		    !ARRAY_FIND(&event->alarm_id, unsent, unsent_count, compare_u32))
			post(alarms, *event);
	free(unsent);
	free(queue);
}

void alarms_free(struct alarms *alarms)
{
	while (alarms->count)
		free(alarms->active[--alarms->count]);
	free(alarms->active);
	silences_free(&alarms->silences);
	outbox_free(&alarms->outbox);
	throttle_free(&alarms->throttle);
}
