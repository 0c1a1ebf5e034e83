/* Everything that is served, as of one moment. Once published it never changes. */
#pragma once

#include <stdatomic.h>

#include "model/alarm.h"
#include "model/bond.h"
#include "model/card.h"
#include "model/catalogue.h"
#include "model/fabric.h"
#include "model/gpu.h"
#include "model/optional.h"
#include "model/silence.h"

struct device {
	uint32_t index;
	enum device_status status;
	struct health health;
	struct device_info info;
};

struct port {
	uint32_t index, device_index, number;
	char name[ENTITY_SIZE];
	struct port_info info;
	struct link link;
	msec_t last_change;
	struct health health;

	struct optional_u64 counters[CATALOGUE_CAPACITY]; /* by catalogue row */
	struct optional_u64 total_octets, total_packets;
	struct optional_u64 rates[TRAFFIC_ROWS];	     /* kb/s for octets, packets a second */
	struct optional_u64 in_utilization, out_utilization; /* 0.01 % */
	msec_t discontinuity;
	bool has_standard_counters;
	char saturated[TEXT_SIZE]; /* the names of the counters that are at their maximum */
};

/* A file of a port's or a device's hw_counters. */
struct named_counter {
	uint32_t owner; /* the port's or device's index */
	bool gauge;
	bool known;
	const char *name; /* interned */
	uint64_t value;
};

/* Each array is in the order of its table's index. */
struct snapshot {
	atomic_uint references;
	msec_t sampled; /* when the oldest counter in it was read */
	uint32_t lifespan;
	uint64_t refreshes, read_errors;
	struct health health;
	/* The first port, device or host that can't be judged; else all zero. */
	struct health unknown;
	uint32_t ports_active, ports_counted; /* both without planes and representors */
	uint32_t last_sequence, events_queued;
	uint64_t events_suppressed, events_dropped;
	uint64_t events_throttled; /* by notify-limit alone, since the agent started */

	struct device *devices;
	size_t device_count;
	struct port *ports;
	size_t port_count;
	struct bond_member_row *bond_members;
	size_t bond_member_count;
	struct named_counter *port_counters, *device_counters;
	size_t port_counter_count, device_counter_count;
	struct netdev *netdevs; /* these two are in ethernet.h */
	struct pause *pauses;
	size_t netdev_count, pause_count;
	struct alarm *alarms;
	size_t alarm_count;
	struct event *log;
	size_t log_count;
	struct silence *silences;
	size_t silence_count;

	struct card_report cards;
	struct gpu_report gpu;
	struct fabric_analysis fabric;
};

struct snapshot *snapshot_create(void);
struct snapshot *snapshot_hold(struct snapshot *snapshot);
void snapshot_release(struct snapshot *snapshot);
