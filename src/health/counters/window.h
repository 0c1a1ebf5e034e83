/* How much has happened within a sliding window, in bounded memory, and in none while quiet. */
#pragma once

#include <stddef.h>

#include "base/clock.h"

struct span {
	msec_t from, to;
	uint64_t amount;
};

struct window {
	struct span *spans;
	size_t count;
};

/* Records `amount`, which happened after `from` and no later than `to`. */
void window_add(struct window *window, msec_t length, msec_t from, msec_t to, uint64_t amount);

/* For raising: a span that lies partly outside the window counts only for its share. */
uint64_t window_sum(const struct window *window, msec_t length, msec_t now);
/* For clearing: such a span counts whole. */
uint64_t window_sum_at_most(const struct window *window, msec_t length, msec_t now);
/* The time within which all of window_sum_at_most() happened, rounded up to seconds. */
msec_t window_measured(const struct window *window, msec_t length, msec_t now);

void window_clear(struct window *window);
