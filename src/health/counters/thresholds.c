#include "health/counters/thresholds.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/intern.h"
#include "base/number.h"
#include "base/text.h"

#define GENERAL_ADVICE "compare with the other ports, and check the kernel log"

struct alarm_key threshold_key(struct alarm_key owner, const char *counter, struct rate limit,
			       enum health_level severity)
{
	TEXT_COPY(owner.counter, counter);
	TEXT_FORMAT(owner.variant, "%" PRIu64 "/%s %s", limit.count,
		    format_duration(limit.window).text, health_name(severity));
	return owner;
}

/* Adds the rule's state: a new one, or the one that `old` has for it. */
static struct threshold_state *add_state(struct threshold_states *states,
					 struct threshold_states *old, const struct threshold *rule,
					 struct alarm_key owner)
{
	struct threshold_state *state = ARRAY_APPEND(states->rules, states->count);

	*state = (struct threshold_state){
		.key = threshold_key(owner, rule->counter, rule->limit, rule->severity),
		.limit = rule->limit,
		.severity = rule->severity,
		.counter = intern(rule->counter),
		.row = catalogue_find(rule->counter),
	};
	state->advice = state->row && state->row->advice ? state->row->advice : GENERAL_ADVICE;
	for (size_t i = 0; i < old->count; i++) {
		if (!alarm_key_compare(&old->rules[i].key, &state->key)) {
			*state = old->rules[i];
			old->rules[i].rises = (struct window){ 0 };
		}
	}
	return state;
}

void thresholds_configure(struct threshold_states *states, const struct settings *settings,
			  enum alarm_scope scope, uint32_t subject, const char *name)
{
	const struct alarm_key owner = { scope, subject, ALARM_THRESHOLD, "", "" };
	const struct thresholds *all = &settings->thresholds;
	struct threshold_states old = *states;

	*states = (struct threshold_states){ 0 };
	FOR_EACH (rule, all->rules, all->count) {
		/*
		 * A default rule applies here only to a port's counter in the catalogue. The
		 * other defaults are for thresholds_configure_source().
		 */
		if (rule->origin == FROM_DEFAULTS &&
		    (scope == SCOPE_DEVICE || !catalogue_find(rule->counter)))
			continue;
		if (threshold_applies(all, rule, name))
			add_state(states, &old, rule, owner);
	}
	thresholds_free(&old);
}

void thresholds_configure_source(struct threshold_states *states, const struct settings *settings,
				 struct alarm_key owner, const char *name,
				 const struct source_counter *counters, size_t count)
{
	const struct thresholds *all = &settings->thresholds;
	struct threshold_states old = *states;

	*states = (struct threshold_states){ 0 };
	FOR_EACH (rule, all->rules, all->count)
		for (size_t i = 0; i < count; i++)
			if (text_equal(rule->counter, counters[i].name) &&
			    threshold_applies(all, rule, name))
				add_state(states, &old, rule, owner)->advice = counters[i].advice;
	thresholds_free(&old);
}

void thresholds_restart(struct check *check, struct threshold_states *states)
{
	FOR_EACH (state, states->rules, states->count) {
		window_clear(&state->rises);
		check_end_repaired(check, &state->key);
	}
}

void thresholds_free(struct threshold_states *states)
{
	for (size_t i = 0; i < states->count; i++)
		window_clear(&states->rules[i].rises);
	free(states->rules);
}

static const struct tracked *find_counter(const struct threshold_state *state,
					  const struct tracker *tracker,
					  const struct columns *columns)
{
	return columns ? columns_find(columns, state->counter, state->row)
		       : tracker_find(tracker, state->counter);
}

void thresholds_observe(struct threshold_states *states, const struct tracker *tracker,
			const struct columns *columns)
{
	FOR_EACH (state, states->rules, states->count) {
		const struct tracked *counter = find_counter(state, tracker, columns);

		if (!counter || !counter->fresh)
			continue;
		window_add(&state->rises, state->limit.window, counter->rise_from,
			   counter->file.read_at, counter->rise);
		/* A reset makes the saved baseline wrong, so add enough to force a save. */
		state->unsaved += counter->was_reset ? state->limit.count + 1 : counter->rise;
		if (tracked_is_saturated(counter))
			state->usable_since = 0;
		else if (!state->usable_since)
			state->usable_since = counter->file.read_at;
	}
}

uint64_t threshold_rise(const struct threshold_input *input, bool alarmed)
{
	return (alarmed ? window_sum_at_most : window_sum)(input->rises, input->limit.window,
							   input->at);
}

bool threshold_is_exceeded(const struct threshold_input *input)
{
	return threshold_rise(input, false) > input->limit.count;
}

bool threshold_has_recovered(const struct threshold_input *input)
{
	return input->usable_for >= input->limit.window &&
	       threshold_rise(input, true) <= input->limit.count / 2;
}

void threshold_describe(const struct threshold_input *input, const char *counter,
			const char *advice, struct finding *finding)
{
	const struct rate *limit = &input->limit;
	/*
	 * The rule counts only part of a rise that began before the window. The text gives the
	 * whole rise, so it also gives the whole time that the rise took.
	 */
	msec_t measured = window_measured(input->rises, limit->window, input->at);

	TEXT_APPEND(finding->text, "%s rose by %" PRIu64 " in %s, limit %" PRIu64 " in %s; %s",
		    counter, window_sum_at_most(input->rises, limit->window, input->at),
		    format_duration(advice ? measured : MAX(measured, limit->window)).text,
		    limit->count, format_duration(limit->window).text,
		    advice ? advice : "back to normal");
}

static void check_threshold(struct check *check, const struct threshold_state *state,
			    const struct tracked *counter)
{
	const struct rate *limit = &state->limit;
	bool alarmed = alarms_keep(check->alarms, &state->key);

	if (counter && !counter->fresh && counter->file.read_at && check->sampled)
		check_not_ok(check, HEALTH_UNKNOWN,
			     "a counter that has a threshold can no longer be read");
	if (!counter || !counter->fresh)
		return;
	msec_t at = counter->file.read_at;
	const struct threshold_input input = { *limit, &state->rises, at,
					       state->usable_since ? at - state->usable_since : 0 };

	if (!(alarmed ? threshold_has_recovered : threshold_is_exceeded)(&input))
		return;
	struct finding finding = check_finding(check, &state->key, state->severity);

	threshold_describe(&input, state->key.counter, alarmed ? NULL : state->advice, &finding);
	finding.facts[0] = gauge_of(threshold_rise(&input, alarmed));
	finding.facts[1] = gauge_of(limit->count);
	finding.facts[2] = gauge_of((uint64_t)limit->window);
	check_raise_or_clear(check, &finding, !alarmed);
}

void thresholds_check(struct check *check, const struct threshold_states *states,
		      const struct tracker *tracker, const struct columns *columns)
{
	for (size_t i = 0; i < states->count; i++) {
		const struct tracked *counter = find_counter(&states->rules[i], tracker, columns);

		/* Without a sample we can't tell that the counter is no longer there. */
		if (counter || !check->sampled)
			check_threshold(check, &states->rules[i], counter);
	}
}
