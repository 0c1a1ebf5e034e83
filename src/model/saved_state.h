/* What survives a restart, on its way between the health rules and the state file. */
#pragma once

#include <stddef.h>

#include "model/alarm.h"
#include "model/gpu.h"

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
};

struct saved_port {
	uint32_t index;
	bool seen_active;
	uint32_t best_speed;
};

/* Names an event or an alarm, to say of it what its own record has no field for. */
struct saved_mark {
	uint32_t number;
};

/* Devices and ports are in the order of their indexes. */
struct saved_state {
	char boot_id[BOOT_ID_SIZE];
	bool rebooted; /* since it was written; not in the file */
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
	struct saved_mark *unwatched; /* the sequence numbers of clears with CLEAR_NOT_WATCHED */
	struct saved_mark *outdated;  /* the ids of such alarms */
	size_t unwatched_count, outdated_count;
};

/* Frees what it holds and leaves it empty. */
void saved_state_clear(struct saved_state *saved);
