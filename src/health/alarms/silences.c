#include "health/alarms/silences.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"

/* Two clocks in whole seconds differ by this much without any step. */
#define CLOCK_SLACK_S 2

static bool append(struct silences *silences, const struct silence *silence, struct error *error)
{
	struct pattern *pattern = NULL;

	if (silences->count == MAX_SILENCES)
		return fail(error, "there are %d silences already; end some with unsilence",
			    MAX_SILENCES);
	if (*silence->pattern && !pattern_add_names(&pattern, silence->pattern, error))
		return false;
	silences->patterns[silences->count] = pattern;
	*ARRAY_APPEND(silences->list, silences->count) = *silence;
	return true;
}

void silences_restore(struct silences *silences, const struct saved_state *saved)
{
	struct error error;

	for (size_t i = 0; i < saved->silence_count; i++) {
		struct silence silence = saved->silences[i];

		if (saved->rebooted) {
			silence.by_wall_clock = true;
			silence.end.monotonic = 0;
		}
		append(silences, &silence, &error);
	}
}

void silences_remove(struct silences *silences, size_t position)
{
	size_t pattern_count = silences->count;

	pattern_clear(&silences->patterns[position]);
	ARRAY_REMOVE(silences->patterns, pattern_count, position);
	ARRAY_REMOVE(silences->list, silences->count, position);
}

void silences_free(struct silences *silences)
{
	while (silences->count)
		silences_remove(silences, 0);
	free(silences->list);
	*silences = (struct silences){ 0 };
}

struct silence *silences_copy(const struct silences *silences, size_t *count)
{
	*count = silences->count;
	return xcopy(silences->list, silences->count, sizeof(*silences->list));
}

bool silences_add(struct silences *silences, struct silence *silence, struct moment now,
		  struct error *error)
{
	silence->end = (struct moment){ now.monotonic + silence->duration,
					now.wall + howmany(silence->duration, SECONDS) };
	silence->id = 1;
	FOR_EACH (old, silences->list, silences->count) {
		if (old->kinds == silence->kinds && text_equal(old->pattern, silence->pattern)) {
			silence->id = old->id;
			*old = *silence;
			return true;
		}
		silence->id = old->id + 1;
	}
	return append(silences, silence, error);
}

/* Makes the end on one clock agree with that on the other. True if the saved state changes. */
static bool follow_clocks(struct silence *silence, struct moment now)
{
	int64_t wall_end = now.wall + howmany(silence->end.monotonic - now.monotonic, SECONDS);

	if (!silence->end.monotonic) {
		silence->end.monotonic = now.monotonic + silence->duration;
		return true;
	}
	if (silence->by_wall_clock || llabs(wall_end - silence->end.wall) <= CLOCK_SLACK_S)
		return false;
	silence->end.wall = wall_end;
	return true;
}

static bool is_over(const struct silence *silence, struct schedule *schedule)
{
	msec_t left =
		MAX(MIN(silence->end.wall - schedule->now.wall, LONGEST_SILENCE / SECONDS), 0) *
		SECONDS;

	return schedule_reached(schedule, silence->end.monotonic) ||
	       (silence->by_wall_clock &&
		schedule_reached(schedule, schedule->now.monotonic + left));
}

bool silences_expire(struct silences *silences, struct schedule *schedule)
{
	bool changed = false;

	for (size_t position = silences->count; position--;) {
		changed |= follow_clocks(&silences->list[position], schedule->now);
		if (is_over(&silences->list[position], schedule)) {
			silences_remove(silences, position);
			changed = true;
		}
	}
	return changed;
}

bool silence_names(const struct silences *silences, size_t position, enum alarm_scope scope,
		   uint32_t subject, const char *entity)
{
	struct pattern *pattern = silences->patterns[position];
	char by_index[NAME_SIZE];

	TEXT_FORMAT(by_index, "gpu/%u", subject);
	return !pattern || pattern_matches(pattern, entity) ||
	       (scope == SCOPE_GPU && pattern_matches(pattern, by_index));
}

bool silences_cover(const struct silences *silences, const struct finding *finding)
{
	const struct alarm_key *key = &finding->key;

	for (size_t i = 0; i < silences->count; i++)
		if ((!silences->list[i].kinds || silences->list[i].kinds & 1U << key->kind) &&
		    silence_names(silences, i, key->scope, key->subject, finding->entity))
			return true;
	return false;
}
