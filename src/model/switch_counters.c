#include "model/switch_counters.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"

/* A port without a link keeps its counters this long, so that its link losses add up. */
#define KEPT_WITHOUT_LINK (24 * HOURS)

const char *switch_counter_name(enum switch_counter counter)
{
	static const char *const names[SWITCH_COUNTERS] = {
		[SWITCH_IN_WORDS] = "port_rcv_data",
		[SWITCH_OUT_WORDS] = "port_xmit_data",
		[SWITCH_IN_PACKETS] = "port_rcv_packets",
		[SWITCH_OUT_PACKETS] = "port_xmit_packets",
		[SWITCH_WAIT_TICKS] = "port_xmit_wait",
		[SWITCH_SYMBOL_ERRORS] = "symbol_error",
		[SWITCH_RECOVERIES] = "link_error_recovery",
		[SWITCH_LINK_DOWNS] = "link_downed",
		[SWITCH_IN_ERRORS] = "port_rcv_errors",
		[SWITCH_REMOTE_ERRORS] = "port_rcv_remote_physical_errors",
		[SWITCH_RELAY_ERRORS] = "port_rcv_switch_relay_errors",
		[SWITCH_OUT_DISCARDS] = "port_xmit_discards",
		[SWITCH_OUT_CONSTRAINTS] = "port_xmit_constraint_errors",
		[SWITCH_IN_CONSTRAINTS] = "port_rcv_constraint_errors",
		[SWITCH_INTEGRITY_ERRORS] = "local_link_integrity_errors",
		[SWITCH_OVERRUNS] = "excessive_buffer_overrun_errors",
		[SWITCH_VL15_DROPS] = "VL15_dropped",
	};

	return names[counter];
}

int node_port_compare(const void *left, const void *right)
{
	const struct node_port *a = left, *b = right;

	if (a->guid != b->guid)
		return a->guid < b->guid ? -1 : 1;
	return (a->number > b->number) - (a->number < b->number);
}

static void advance_counter(struct switch_counters *all, struct port_counters *port,
			    const struct port_sample *sample, enum switch_counter counter)
{
	uint64_t value = sample->values[counter], old = port->last.values[counter];
	msec_t duration = sample->read_at - port->last.read_at;
	uint32_t bit = 1U << counter;

	/* Others share the counters and clear them, so any fall is a reset. */
	port->totals[counter] += value < old ? value : value - old;
	if (!(port->last.present & bit) || value < old || duration <= 0)
		return;
	if (counter < SWITCH_FIRST_ERROR) {
		if (!((sample->saturated | port->last.saturated) & bit))
			port->rates[counter] = (double)(value - old) * SECONDS / (double)duration;
	} else if (value > old && (!port->had_no_link || counter == SWITCH_LINK_DOWNS)) {
		/* The errors of a link that goes down or comes up are no fault of the cable. */
		*ARRAY_APPEND(all->rises, all->rise_count) =
			(struct error_rise){ sample->id, counter, value - old, duration };
	}
}

static bool has_fallen(const struct port_sample *old, const struct port_sample *now,
		       enum switch_counter counter)
{
	return old->present & now->present & 1U << counter &&
	       now->values[counter] < old->values[counter];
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
	port->restarted = sample && has_fallen(&port->last, sample, SWITCH_IN_PACKETS) &&
			  has_fallen(&port->last, sample, SWITCH_OUT_PACKETS);
	port->had_no_link |= !sample;
	for (size_t i = 0; i < COUNT_OF(port->rates); i++)
		port->rates[i] = -1;
	if (!sample || !sample->read_at)
		return;
	for (enum switch_counter counter = 0; counter < SWITCH_COUNTERS; counter++) {
		if (!(sample->present & 1U << counter))
			continue;
		advance_counter(all, port, sample, counter);
		port->last.values[counter] = sample->values[counter];
	}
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

struct switch_counters *switch_counters_hold(struct switch_counters *counters)
{
	if (counters)
		atomic_fetch_add(&counters->references, 1);
	return counters;
}

void switch_counters_release(struct switch_counters *counters)
{
	if (!counters || atomic_fetch_sub(&counters->references, 1) > 1)
		return;
	free(counters->ports);
	free(counters->rises);
	free(counters);
}

const struct port_counters *switch_counters_find(const struct switch_counters *counters,
						 struct node_port id)
{
	return ARRAY_FIND(&id, counters->ports, counters->port_count, node_port_compare);
}

static int compare_rises(const void *left, const void *right)
{
	const struct error_rise *a = left, *b = right;
	int order = node_port_compare(a, b);

	return order ? order : (int)a->counter - (int)b->counter;
}

uint64_t switch_counters_rise(const struct switch_counters *counters, struct node_port id,
			      enum switch_counter counter)
{
	const struct error_rise key = { .id = id, .counter = counter };
	const struct error_rise *rise =
		ARRAY_FIND(&key, counters->rises, counters->rise_count, compare_rises);

	return rise ? rise->amount : 0;
}
