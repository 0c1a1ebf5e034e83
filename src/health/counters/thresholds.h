/*
 * The threshold rules of one entity. They work on any tracker, so counters from sysfs and from
 * any other source are judged alike.
 */
#pragma once

#include "health/alarms/check.h"
#include "health/counters/columns.h"
#include "health/counters/window.h"

/* A limit and what a counter has shown, as of one sample. */
struct threshold_input {
	struct rate limit;
	const struct window *rises;
	msec_t at;
	msec_t usable_for; /* how long the counter has been able to show a rise */
};

/* The rise that counts for the limit: window_sum() to raise an alarm, _at_most() to end one. */
uint64_t threshold_rise(const struct threshold_input *input, bool alarmed);
/* Between half the limit and the limit neither is true, so that an alarm doesn't chatter. */
bool threshold_is_exceeded(const struct threshold_input *input);
bool threshold_has_recovered(const struct threshold_input *input);
/* Adds the rise and the limit to the text. `advice` is NULL for an alarm that is over. */
void threshold_describe(const struct threshold_input *input, const char *counter,
			const char *advice, struct finding *finding);

/* One rule on one entity. */
struct threshold_state {
	struct alarm_key key;
	struct rate limit;
	enum health_level severity;
	const char *counter; /* interned */
	const struct catalogue_row *row;
	const char *advice;
	struct window rises;
	uint64_t unsaved;    /* the sum of the rises since this rule last caused a save */
	msec_t usable_since; /* 0 while the counter can't show a rise */
};

struct threshold_states {
	struct threshold_state *rules;
	size_t count;
};

/* Takes the rules that match `name`. One that was there before keeps what it has seen. */
void thresholds_configure(struct threshold_states *states, const struct settings *settings,
			  enum alarm_scope scope, uint32_t subject, const char *name);

/* A counter that a source makes up itself, and whose rules raise a kind of their own. */
struct source_counter {
	const char *name, *advice;
};

/* The same for just these counters. `owner` gives the alarms' scope, subject and kind. */
void thresholds_configure_source(struct threshold_states *states, const struct settings *settings,
				 struct alarm_key owner, const char *name,
				 const struct source_counter *counters, size_t count);
/* For rdma-snmpctl repaired: empties the windows, and ends the alarms. */
void thresholds_restart(struct check *check, struct threshold_states *states);
void thresholds_free(struct threshold_states *states);

/* The key of a rule's alarm. `owner` gives its scope, subject and kind. */
struct alarm_key threshold_key(struct alarm_key owner, const char *counter, struct rate limit,
			       enum health_level severity);

/* With a port's `columns`, a rule also finds its counter under a driver's own name; else NULL. */
void thresholds_observe(struct threshold_states *states, const struct tracker *tracker,
			const struct columns *columns);
void thresholds_check(struct check *check, const struct threshold_states *states,
		      const struct tracker *tracker, const struct columns *columns);
