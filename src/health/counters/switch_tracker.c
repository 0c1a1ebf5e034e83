#include "health/counters/switch_tracker.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "health/counters/tracker.h"

/* A port without a link keeps its counters this long, so that its link losses add up. */
#define KEPT_WITHOUT_LINK (24 * HOURS)

#define PACKET_COUNTERS (1U << SWITCH_IN_PACKETS | 1U << SWITCH_OUT_PACKETS)

static struct counter_file file_of(const struct port_sample *sample, enum switch_counter counter)
{
	return (struct counter_file){ .value = sample->values[counter],
				      .read_at = sample->read_at };
}

/* Returns whether the counter was reset since the previous sweep. */
static bool advance_counter(struct switch_counters *all, struct port_counters *port,
			    const struct port_sample *sample, enum switch_counter counter)
{
	struct tracked tracked = { .file = file_of(&port->last, counter),
				   .total = port->totals[counter] };
	const struct counter_file file = file_of(sample, counter);
	msec_t duration = sample->read_at - port->last.read_at;
	uint32_t bit = 1U << counter;
	bool was_saturated = port->last.saturated & bit, is_saturated = sample->saturated & bit;

	/* Other tools share the counters and clear them, so any fall is a reset. */
	tracked_advance(&tracked, &file, (struct fall_evidence){ .port_was_reset = true });
	port->totals[counter] = tracked.total;
	port->last.values[counter] = file.value;
	if (!(port->last.present & bit) || duration <= 0)
		return false;
	if (counter < SWITCH_FIRST_ERROR) {
		if (!tracked.was_reset && !was_saturated && !is_saturated)
			port->rates[counter] = (double)tracked.rise * SECONDS / (double)duration;
		return tracked.was_reset;
	}
	/* The errors of a link that goes down or comes up are no fault of the cable. */
	bool counts = !port->had_no_link || counter == SWITCH_LINK_DOWNS;
	const struct error_rise rise = { sample->id, counter, was_saturated && !is_saturated,
					 counts ? tracked.rise : 0, duration };

	if (rise.amount || rise.usable_again)
		*ARRAY_APPEND(all->rises, all->rise_count) = rise;
	return tracked.was_reset;
}

/* `old` is NULL for a new port, and `sample` for one that has no link now. */
static void add_port(struct switch_counters *all, const struct port_counters *old,
		     const struct port_sample *sample)
{
	if (!sample && all->began - old->last.read_at > KEPT_WITHOUT_LINK)
		return;
	struct port_counters *port = &all->ports[all->port_count++];

	*port = old ? *old : (struct port_counters){ .last.id = sample->id };
	port->known = 0;
	port->restarted = false;
	port->had_no_link |= !sample;
	for (size_t i = 0; i < COUNT_OF(port->rates); i++)
		port->rates[i] = -1;
	if (!sample || !sample->read_at)
		return;
	uint32_t reset = 0;

	for (enum switch_counter counter = 0; counter < SWITCH_COUNTERS; counter++)
		if (sample->present & 1U << counter && advance_counter(all, port, sample, counter))
			reset |= 1U << counter;
	port->restarted = (reset & PACKET_COUNTERS) == PACKET_COUNTERS;
	port->last.read_at = sample->read_at;
	port->last.present = sample->present;
	port->last.saturated = sample->saturated;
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
