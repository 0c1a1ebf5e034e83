/*
 * Counters that several parts of a card each keep, added up for the threshold rules. A sum counts
 * only the rises that were seen, so neither an old total nor a part that appears is an error.
 */
#pragma once

#include "health/counters/thresholds.h"

#define MAX_SUMS 3

/* The caller sets the first three; the rest is zero at first. */
struct error_sums {
	enum alarm_kind kind;
	const struct source_counter *counters;
	size_t count;

	struct summed_part *parts;
	size_t part_count;
	struct counter_file totals[MAX_SUMS];
	bool sampled;
	struct tracker tracker;
	struct threshold_states thresholds;
};

/* Takes the threshold rules that match `name`. */
void error_sums_configure(struct error_sums *sums, const struct settings *settings,
			  enum alarm_scope scope, uint32_t subject, const char *name);
/* Takes the total that one part has for `counters[counter]`. */
void error_sums_add(struct error_sums *sums, const char *part, size_t counter, uint64_t total,
		    msec_t read_at);
/* Ends a round of error_sums_add(), and hands the sums to the rules. */
void error_sums_sample(struct error_sums *sums);
void error_sums_check(struct check *check, const struct error_sums *sums);
/* Forgets each part's last total, so that its next one adds nothing to the sum. */
void error_sums_forget_totals(struct error_sums *sums);
/* After a repair: forgets the totals, empties the windows and ends the alarms. */
void error_sums_restart(struct check *check, struct error_sums *sums);
void error_sums_free(struct error_sums *sums);
