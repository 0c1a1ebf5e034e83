#include "model/switch_counters.h"

#include <stdlib.h>

#include "base/alloc.h"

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
