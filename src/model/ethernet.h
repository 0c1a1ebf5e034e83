/* What ethtool says of the netdevs below a port: pause, discards and bit errors. */
#pragma once

#include <net/if.h>

#include "model/optional.h"
#include "model/reading.h"

/* The kernel's standard FEC counters come by netlink, and get these names among the driver's. */
#define FEC_CORRECTED_BITS "ethtool_fec_corrected_bits"
#define FEC_UNCORRECTABLE_BLOCKS "ethtool_fec_uncorrectable_blocks"

/* The traffic that a pause frame stops, as rdmaPauseClass. 0 to 7 are the PFC priorities. */
enum pause_class {
	PRIORITIES = 8,
	CLASS_GLOBAL = PRIORITIES,
	CLASS_ALL_PRIORITIES, /* for a driver that counts PFC frames only together */
	CLASS_COUNT,
};

/* In: the other end stops us. Out: we stop it. */
enum direction {
	DIRECTION_IN,
	DIRECTION_OUT,
	DIRECTION_COUNT,
};

/* The counters that have one meaning on every driver. */
enum netdev_counter {
	/* For each pause class. */
	PAUSE_IN_FRAMES,
	PAUSE_OUT_FRAMES,
	PAUSE_IN_TIME, /* microseconds */
	PAUSE_OUT_TIME,
	PAUSE_IN_DISCARDS,
	PAUSE_COUNTERS,
	/* For the netdev as a whole. */
	NETDEV_STORM_WARNINGS = PAUSE_COUNTERS,
	NETDEV_STORM_ERRORS,
	NETDEV_IN_DISCARDS,
	NETDEV_CORRECTED_BITS,
	NETDEV_UNCORRECTABLE_BLOCKS,
	NETDEV_SYMBOL_ERRORS,
	NETDEV_BITS,
	NETDEV_LINK_LOSSES,
	NETDEV_COUNTERS,
};

struct netdev_id {
	uint32_t if_index;
	char name[IF_NAMESIZE];
};

struct netdev_reading {
	int error; /* an errno value; then nothing else is set */
	msec_t read_at;
	struct counter_reading counters; /* those of the wanted names that the driver has */
	bool no_carrier;
	uint64_t carrier_changes; /* shows a link that was lost and came back between readings */
};

struct optional_double {
	double value;
	bool known;
};

/* A row of rdmaNetdevTable. */
struct netdev {
	uint32_t port_index;
	struct netdev_id id;
	struct optional_u64 counters[NETDEV_COUNTERS]; /* from PAUSE_COUNTERS on */
	struct optional_double raw_ber, effective_ber;
	msec_t discontinuity;
};

/* A row of rdmaPauseTable. */
struct pause {
	uint32_t port_index;
	struct netdev_id netdev;
	uint32_t class_number;
	struct optional_u64 counters[PAUSE_COUNTERS];
	struct optional_u64 shares[DIRECTION_COUNT]; /* 0.01 % */
};

/* "priority 3", "global pause" */
const char *pause_class_name(enum pause_class number);
