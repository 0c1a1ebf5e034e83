/* The measured counters of a fabric's switch ports. */
#pragma once

#include <stdatomic.h>
#include <stddef.h>

#include "base/clock.h"

/* In the order of a saved file's values, and of the columns of rdmaFabricCounterTable. */
enum switch_counter {
	SWITCH_IN_WORDS, /* of 4 octets */
	SWITCH_OUT_WORDS,
	SWITCH_IN_PACKETS,
	SWITCH_OUT_PACKETS,
	SWITCH_WAIT_TICKS,
	SWITCH_SYMBOL_ERRORS,
	SWITCH_RECOVERIES,
	SWITCH_LINK_DOWNS,
	SWITCH_IN_ERRORS,
	SWITCH_REMOTE_ERRORS,
	SWITCH_RELAY_ERRORS,
	SWITCH_OUT_DISCARDS,
	SWITCH_OUT_CONSTRAINTS,
	SWITCH_IN_CONSTRAINTS,
	SWITCH_INTEGRITY_ERRORS,
	SWITCH_OVERRUNS,
	SWITCH_VL15_DROPS,
	SWITCH_COUNTERS,

	/* The counters before this one have a rate, and no threshold applies to them. */
	SWITCH_FIRST_ERROR = SWITCH_SYMBOL_ERRORS,
};

#define OCTETS_PER_WORD 4

/* As a host's port calls it in sysfs, and so as a threshold names it. */
const char *switch_counter_name(enum switch_counter counter);

struct node_port {
	uint64_t guid; /* the node's */
	uint32_t number;
};

/* Fits qsort() and bsearch(), for rows that begin with a struct node_port. */
int node_port_compare(const void *left, const void *right);

struct port_sample {
	struct node_port id;
	int64_t read_at; /* ms since 1970; 0 if the switch did not answer */
	/* A bit for each counter. A saturated one has a value, but the true one may be higher. */
	uint32_t present, saturated;
	uint64_t values[SWITCH_COUNTERS];
};

/* The master subnet manager. */
struct manager_sample {
	uint64_t guid; /* of its port; 0 if none answered as the master */
	uint32_t activity;
};

/* One reading of every cabled switch port. */
struct sweep {
	int64_t began; /* ms since 1970 */
	struct manager_sample manager;
	struct port_sample *ports; /* by id */
	size_t port_count;
};

/* What the sweeps so far say of one port. */
struct port_counters {
	struct port_sample last; /* the last in which the switch answered */
	/* They start at the switch's values, and carry on after a reset. */
	uint64_t totals[SWITCH_COUNTERS];
	double rates[SWITCH_FIRST_ERROR]; /* a second; negative if unknown */
	uint32_t known;			  /* a bit for each counter that is no hole now */
	bool had_no_link;		  /* in a sweep after `last` */
	bool errors_cleared;		  /* an error counter fell in the last sweep */
	bool restarted; /* its traffic counters fell in the last sweep, as at a switch's reboot */
};

/* An error counter that has risen in the last sweep, or has left its maximum. */
struct error_rise {
	struct node_port id;
	enum switch_counter counter;
	bool was_reset;	   /* so `amount` is all that it shows now */
	bool usable_again; /* it was at its maximum, where it could show no rise */
	uint64_t amount;
	msec_t duration;
};

/* It never changes, and may be large, so the snapshots share it. Arrays are by id. */
struct switch_counters {
	atomic_uint references;
	int64_t began;	/* of the last sweep, in ms since 1970 */
	msec_t swept;	/* the same on the monotonic clock; it may lie before the boot */
	msec_t elapsed; /* since the first sweep, without the steps back of the wall clock */
	struct manager_sample manager;
	uint32_t silent_switches, saturated_ports;

	struct port_counters *ports;
	struct error_rise *rises;
	size_t port_count, rise_count;
};

/* Both take NULL. */
struct switch_counters *switch_counters_hold(struct switch_counters *counters);
void switch_counters_release(struct switch_counters *counters);

/* NULL if the port was never swept. */
const struct port_counters *switch_counters_find(const struct switch_counters *counters,
						 struct node_port id);
/* Of an error counter, in the last sweep. */
uint64_t switch_counters_rise(const struct switch_counters *counters, struct node_port id,
			      enum switch_counter counter);
