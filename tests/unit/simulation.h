/* A host of one-port devices on simulated time, with the receiver of its notifications. */
#pragma once

#include <string.h>

#include "health/ports/host.h"
#include "state/format.h"

#define SIM_DEVICES 20

enum sim_counter {
	LINK_DOWNED,	   /* sticks at 255 */
	SYMBOL_ERROR,	   /* sticks at 65535 */
	RECEIVED_WORDS,	   /* port_rcv_data, 32 bits */
	OUT_OF_SEQUENCE,   /* wraps at 2^32 */
	RECEIVED_REQUESTS, /* rx_write_requests, which wraps too */
	SIM_COUNTERS,
};

struct sim_device {
	char name[NAME_SIZE];
	enum device_status status;
	enum port_state state;
	uint32_t speed;
	enum link_layer layer; /* 0 for unknown */
	struct bond *bond;
	bool virtual_function, counters_fail;
	uint64_t counters[SIM_COUNTERS];

	uint32_t index;
	bool was_present;
	enum port_state observed_state;
};

struct simulation {
	msec_t now;
	msec_t next_turn; /* that the rules have asked for; 0 if none */
	struct settings *settings;
	struct host *host;
	struct sim_device devices[SIM_DEVICES];
	size_t device_count;
	bool snmpd_away;
	struct event *received;
	size_t received_count, seen_count;
};

extern struct simulation sim;

/* Every device begins present and active. Nothing is read before the first sim_run(). */
void sim_start(size_t devices, const char *settings);
/* One device, which has been active and silent for a minute. */
void sim_start_healthy(const char *settings);
void sim_stop(void);
/*
 * A link check each second, and a sample each ten. As in the daemon, the rules get no link check
 * that found all as it was, and run only after a reading or when they have asked to.
 */
void sim_run(msec_t duration);
/* Runs, and returns how long the loop may then sleep; 0 for as long as nothing changes. */
msec_t sim_sleep_after(msec_t duration);
/* The first port is two seconds down and two up, and counts the loss as well. */
void sim_bounce(void);
void sim_reload(const char *settings);
/* As after kill -9: only what the state file holds is left. */
void sim_restart(void);

/* What was received since the last call, as "+link mlx5_0/1, -link mlx5_0/1". */
const char *sim_events(void);
const struct event *sim_last_event(void);
/* The first port as it is served. Valid until the next call. */
const struct port *sim_port(void);

#define expect_after(duration, events)          \
	do {                                    \
		sim_run(duration);              \
		const char *got = sim_events(); \
		ck_assert_str_eq(got, events);  \
	} while (0)
#define expect_text(part) ck_assert_ptr_nonnull(strstr(sim_last_event()->finding.text, part))
#define expect_health(expected) ck_assert_int_eq(sim_port()->health.level, expected)
