#include "health/fabric/round.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"

struct round_alarm {
	struct cable_id id;
	struct alarm alarm;
	bool covered;
};

/* The id of the one alarm that counts the faults beyond MAX_CABLING_ALARMS. */
static const struct cable_id overflow_id = { 0 };

struct alarm_key round_key(enum alarm_kind kind, struct cable_id id)
{
	struct alarm_key key = { .scope = SCOPE_FABRIC, .subject = CABLING_SUBJECT, .kind = kind };

	TEXT_FORMAT(key.variant, "%" PRIx64 " %x %" PRIx64 " %x", id.near.guid, id.near.number,
		    id.far.guid, id.far.number);
	return key;
}

static struct cable_id id_of(const struct alarm_key *key)
{
	uint64_t parts[4] = { 0 };
	const char *text = key->variant;

	for (size_t i = 0; text && i < COUNT_OF(parts); i++)
		text = scan_unsigned(text + (*text == ' '), 16, &parts[i]);
	return (struct cable_id){ { parts[0], (uint32_t)parts[1] },
				  { parts[2], (uint32_t)parts[3] } };
}

struct round round_begin(struct check *check)
{
	struct round round = { .check = check };
	size_t count;
	struct alarm *all = alarms_copy(check->alarms, &count);

	for (size_t i = 0; i < count; i++) {
		const struct alarm_key *key = &all[i].finding.key;

		if (key->scope == SCOPE_FABRIC && key->subject == CABLING_SUBJECT)
			*ARRAY_APPEND(round.active, round.active_count) =
				(struct round_alarm){ id_of(key), all[i], false };
	}
	free(all);
	ARRAY_SORT(round.active, round.active_count, cable_id_compare);
	return round;
}

static struct round_alarm *find(const struct round *round, struct cable_id id)
{
	return ARRAY_FIND(&id, round->active, round->active_count, cable_id_compare);
}

const struct alarm *round_active(const struct round *round, struct cable_id id)
{
	const struct round_alarm *active = find(round, id);

	return active ? &active->alarm : NULL;
}

void round_keep(struct round *round, struct cable_id id)
{
	struct round_alarm *active = find(round, id);

	if (active)
		active->covered = true;
}

void round_raise(struct round *round, struct cable_id id, const struct finding *finding)
{
	round_keep(round, id);
	if (find(round, id))
		alarms_raise(round->check->alarms, finding, round->check->now);
	else if (round->unraised[finding->severity]++ < MAX_CABLING_ALARMS)
		*ARRAY_APPEND(round->waiting, round->waiting_count) = *finding;
}

void round_clear(struct round *round, struct cable_id id, const struct finding *finding)
{
	round_keep(round, id);
	alarms_clear(round->check->alarms, finding, round->check->now);
}

/* Returns how many alarms stay, not counting the overflow alarm. */
static size_t end_uncovered(struct round *round)
{
	struct check *check = round->check;
	size_t staying = 0;

	FOR_EACH (active, round->active, round->active_count) {
		if (!cable_id_compare(active, &overflow_id))
			continue;
		if (active->covered)
			staying += alarms_keep(check->alarms, &active->alarm.finding.key) != NULL;
		else
			alarms_drop(check->alarms, &active->alarm.finding.key, check->now);
	}
	return staying;
}

static void check_overflow_alarm(struct round *round)
{
	struct check *check = round->check;
	const struct alarm_key key = round_key(ALARM_CABLE, overflow_id);
	size_t critical = round->unraised[HEALTH_CRITICAL];
	size_t count = critical + round->unraised[HEALTH_WARNING];
	struct finding finding =
		finding_of(&key, critical ? HEALTH_CRITICAL : HEALTH_WARNING, check->entity,
			   "%s: faulty cables and switches beyond the %d that have an alarm: %zu",
			   check->entity, MAX_CABLING_ALARMS, count);

	finding.facts[FACT_CABLE_FAULT] = CABLE_MANY;
	finding.facts[FACT_CABLE_VALUE] = gauge_of(count);
	check_raise_or_clear(check, &finding, count);
}

void round_finish(struct round *round)
{
	size_t active = end_uncovered(round);

	for (enum health_level level = HEALTH_CRITICAL; level >= HEALTH_WARNING; level--) {
		for (size_t i = 0; i < round->waiting_count && active < MAX_CABLING_ALARMS; i++) {
			if (round->waiting[i].severity != level)
				continue;
			alarms_raise(round->check->alarms, &round->waiting[i], round->check->now);
			round->unraised[level]--;
			active++;
		}
	}
	check_overflow_alarm(round);
	free(round->active);
	free(round->waiting);
}
