/* What survives a restart, on its way between the health rules and the state file. */
#pragma once

#include <stddef.h>

#include "model/alarm.h"
#include "model/gpu.h"
#include "model/silence.h"

#define BOOT_ID_SIZE 40

struct saved_device {
	uint32_t index;
	char key[ENTITY_SIZE];
	char name[NAME_SIZE];
	bool virtual_function;
	bool expected; /* false if only its index is kept */
};

/* More of the device with that index. Release 0.1.0 saved none. */
struct saved_card {
	uint32_t index;
	char guid[sizeof(unknown_device.node_guid)];
	enum device_role role;
	bool origin_unknown; /* it was not yet known whether the state is this machine's */
};

struct saved_port {
	uint32_t index;
	bool seen_active;
	uint32_t best_speed;
};

/*
 * An event's sequence number or an alarm's id. A list of these stands for a flag that the event's
 * or alarm's own record lacks, since a new field would need a new version of the file.
 */
struct saved_id {
	uint32_t number;
};

/* Of the agent that wrote the file. Release 0.1.0 wrote none. */
struct saved_run {
	bool stopped; /* this was its last write */
};

/* Whether the state file has every event that the receiver may have got. */
enum event_record {
	EVENTS_COMPLETE,
	EVENTS_MISSING,
	EVENTS_NEVER_SAVED, /* there is no file, and can be none: this may be a first start */
};

/* A port's or a device's counter: its value at the time `to`, or its rise since `from`. */
struct saved_count {
	enum alarm_scope scope;
	uint32_t subject;
	char counter[NAME_SIZE];
	msec_t window; /* of the threshold rules that a rise counts for; 0 for link losses */
	msec_t from, to;
	uint64_t amount;
};

/* Devices and ports are in the order of their indexes. */
struct saved_state {
	char boot_id[BOOT_ID_SIZE];
	uint32_t last_device_index, last_alarm_id, last_sequence;
	uint64_t events_suppressed, events_dropped;
	uint32_t unreported_throttled; /* since the last rdmaNotificationsSuppressed */

	struct saved_device *devices;
	size_t device_count;
	struct saved_card *cards;
	size_t card_count;
	struct saved_port *ports;
	size_t port_count;
	struct saved_gpu *gpus;
	struct gpu_latch *gpu_latches;
	struct gpu_baseline *gpu_baselines;
	size_t gpu_count, gpu_latch_count, gpu_baseline_count;
	struct alarm *alarms;
	size_t alarm_count;
	struct event *log, *queue;
	size_t log_count, queue_count;
	struct saved_id *unwatched; /* the sequence numbers of clears with CLEAR_NOT_WATCHED */
	struct saved_id *outdated;  /* the ids of the alarms that have `outdated` set */
	size_t unwatched_count, outdated_count;
	struct saved_run *runs;
	struct saved_count *baselines, *rises;
	size_t run_count, baseline_count, rise_count;
	struct silence *silences;
	size_t silence_count;

	/* Not in the file: the store finds these out. */
	bool rebooted; /* since it was written */
	bool crashed;  /* the file was up to date when the agent was killed in this boot */
	enum event_record events;
};
