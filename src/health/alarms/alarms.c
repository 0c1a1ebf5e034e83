#include "health/alarms/alarms.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "health/alarms/notify.h"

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
		notify_raise(alarms, active, now);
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
	notify_clear(alarms, active, finding, reason, now);
	ARRAY_REMOVE(alarms->active, alarms->count, seek(alarms, &finding->key));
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
	struct active_alarm *active = find(alarms, key);

	if (active)
		end_because(alarms, active, "it is no longer monitored", now);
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

void alarms_apply_silences(struct alarms *alarms)
{
	for (size_t i = 0; i < alarms->count; i++) {
		struct alarm *alarm = &alarms->active[i]->alarm;

		alarm->silenced = silences_cover(&alarms->silences, &alarm->finding);
	}
	alarms->outbox.revision++;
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
			most_urgent[kind]->kind_if_most_urgent = kind;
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

		/*
		 * If events are missing, every raise is sent again after rdmaAlarmsReset.
		 * `notified` stays set, so that an alarm which has ended still gets its clear:
		 * a receiver may ignore the reset.
		 */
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

void alarms_drop_foreign(struct alarms *alarms, bool send_clears, struct moment now)
{
	while (alarms->count)
		end_because(alarms, alarms->active[0], "all of the host's cards are new", now);
	silences_free(&alarms->silences);
	notify_discard_events(alarms, send_clears, now);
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
