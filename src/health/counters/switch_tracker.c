#include "health/counters/switch_tracker.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "health/counters/tracker.h"

/* A port without a link keeps its counters this long, so that its link losses add up. */
#define KEPT_WITHOUT_LINK (24 * HOURS)

static struct counter_file file_of(const struct port_sample *sample, enum switch_counter counter)
{
	uint64_t value = sample->values[counter];
	/* A sweep gives no widths, but a counter at its maximum has just that many bits set. */
	bool is_saturated = sample->saturated & 1U << counter && value;

	return (struct counter_file){ .kind = is_saturated ? COUNTER_SATURATES : COUNTER_PLAIN,
				      .bits = (uint8_t)__builtin_popcountll(value),
				      .value = value,
				      .read_at = sample->read_at };
}

/* `port->last` is still the sample before. */
static void note_rise(struct switch_counters *all, struct port_counters *port,
		      const struct port_sample *sample, enum switch_counter counter,
		      const struct tracked *tracked)
{
	uint32_t bit = 1U << counter;
	msec_t duration = sample->read_at - port->last.read_at;
	bool is_measured = port->last.present & bit && duration > 0;
	bool was_saturated = port->last.saturated & bit, is_saturated = sample->saturated & bit;

	if (counter < SWITCH_FIRST_ERROR) {
		if (is_measured && !tracked->was_reset && !was_saturated && !is_saturated)
			port->rates[counter] = (double)tracked->rise * SECONDS / (double)duration;
		return;
	}
	/* The errors of a link that goes down or comes up are no fault of the cable. */
	bool counts = is_measured && (!port->had_no_link || counter == SWITCH_LINK_DOWNS);
	const struct error_rise rise = { .id = sample->id,
					 .counter = counter,
					 .was_reset = tracked->was_reset,
					 .usable_again = was_saturated && !is_saturated,
					 .amount = counts ? tracked->rise : 0,
					 .duration = duration };

	if (rise.amount || rise.usable_again)
		*ARRAY_APPEND(all->rises, all->rise_count) = rise;
}

static void advance_counters(struct switch_counters *all, struct port_counters *port,
			     const struct port_sample *sample)
{
	struct tracked tracked[SWITCH_COUNTERS];
	struct counter_file files[SWITCH_COUNTERS];
	struct fall_evidence evidence = { 0 };

	for (enum switch_counter i = 0; i < SWITCH_COUNTERS; i++) {
		tracked[i] = (struct tracked){ .file = file_of(&port->last, i),
					       .total = port->totals[i] };
		files[i] = file_of(sample, i);
		if (sample->present & 1U << i)
			fall_evidence_add(&evidence, &tracked[i], &files[i]);
	}
	for (enum switch_counter i = 0; i < SWITCH_COUNTERS; i++) {
		if (!(sample->present & 1U << i))
			continue;
		tracked_advance(&tracked[i], &files[i], evidence);
		note_rise(all, port, sample, i, &tracked[i]);
		port->errors_cleared |= i >= SWITCH_FIRST_ERROR && tracked[i].was_reset;
		port->totals[i] = tracked[i].total;
		port->last.values[i] = sample->values[i];
	}
	port->restarted =
		tracked[SWITCH_IN_PACKETS].was_reset && tracked[SWITCH_OUT_PACKETS].was_reset;
}

/* `old` is NULL for a new port, and `sample` for one that has no link now. */
static void add_port(struct switch_counters *all, const struct port_counters *old,
		     const struct port_sample *sample)
{
	if (!sample && (!old || all->began - old->last.read_at > KEPT_WITHOUT_LINK))
		return;
	struct port_counters *port = &all->ports[all->port_count++];

	*port = old ? *old : (struct port_counters){ .last.id = sample->id };
	port->known = 0;
	port->restarted = port->errors_cleared = false;
	port->had_no_link |= !sample;
	for (size_t i = 0; i < COUNT_OF(port->rates); i++)
		port->rates[i] = -1;
	if (!sample || !sample->read_at)
		return;
	advance_counters(all, port, sample);
	port->last.read_at = sample->read_at;
	port->last.present = sample->present;
	/* A counter that this sample lacks keeps its last value, and so this too. */
	port->last.saturated = sample->saturated | (port->last.saturated & ~sample->present);
	port->known = sample->present & ~sample->saturated;
	port->had_no_link = false;
	all->saturated_ports += sample->saturated >> SWITCH_FIRST_ERROR != 0;
}

static uint32_t count_silent_switches(const struct sweep *sweep)
{
	const struct port_sample *counted = NULL;
	uint32_t count = 0;

	FOR_EACH (port, sweep->ports, sweep->port_count) {
		if (!port->read_at && (!counted || counted->id.guid != port->id.guid)) {
			counted = port;
			count++;
		}
	}
	return count;
}

struct switch_counters *switch_counters_advance(const struct switch_counters *before,
						const struct sweep *sweep)
{
	struct switch_counters *all = switch_counters_hold(xcalloc(1, sizeof(*all)));
	size_t old_count = before ? before->port_count : 0;

	all->began = sweep->began;
	all->elapsed = before ? before->elapsed + MAX(sweep->began - before->began, 0) : 0;
	all->manager = sweep->manager;
	all->silent_switches = count_silent_switches(sweep);
	/* The pages of the part that stays unused are never touched. */
	all->ports = xcalloc(old_count + sweep->port_count, sizeof(*all->ports));
	for (size_t old = 0, next = 0; old < old_count || next < sweep->port_count;) {
		int order = old == old_count ? 1 : -1;

		if (old < old_count && next < sweep->port_count)
			order = node_port_compare(&before->ports[old], &sweep->ports[next]);
		add_port(all, order <= 0 ? &before->ports[old++] : NULL,
			 order >= 0 ? &sweep->ports[next++] : NULL);
	}
	return all;
}
