#include "health/counters/window.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"

/* Spans within 1/RESOLUTION of the window's length are merged, which bounds their number. */
#define RESOLUTION 64

static uint64_t add_capped(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

void window_add(struct window *window, msec_t length, msec_t from, msec_t to, uint64_t amount)
{
	while (window->count && window->spans[0].to <= to - length)
		ARRAY_REMOVE(window->spans, window->count, 0);
	struct span *last = window->count ? &window->spans[window->count - 1] : NULL;

	if (amount && last && to - last->from <= length / RESOLUTION) {
		last->to = to;
		last->amount = add_capped(last->amount, amount);
	} else if (amount) {
		*ARRAY_APPEND(window->spans, window->count) = (struct span){ from, to, amount };
	} else if (!last) {
		window_clear(window);
	}
}

uint64_t window_sum(const struct window *window, msec_t length, msec_t now)
{
	msec_t start = now - length;
	uint64_t sum = 0;

	FOR_EACH (span, window->spans, window->count) {
		if (span->to <= start)
			continue;
		if (span->from >= start) {
			sum = add_capped(sum, span->amount);
			continue;
		}
		uint64_t share = (uint64_t)((long double)span->amount * (span->to - start) /
					    (span->to - span->from));

		/* Samples further apart than the window must not hide a rise from a limit of 0. */
		sum = add_capped(sum, share || span->to < now ? share : 1);
	}
	return sum;
}

uint64_t window_sum_at_most(const struct window *window, msec_t length, msec_t now)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < window->count; i++)
		if (window->spans[i].to > now - length)
			sum = add_capped(sum, window->spans[i].amount);
	return sum;
}

msec_t window_measured(const struct window *window, msec_t length, msec_t now)
{
	for (size_t i = 0; i < window->count; i++)
		if (window->spans[i].to > now - length)
			return roundup(MAX(now - window->spans[i].from, 1), SECONDS);
	return length;
}

void window_clear(struct window *window)
{
	free(window->spans);
	*window = (struct window){ 0 };
}
