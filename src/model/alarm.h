/* Alarms, and the events that tell of them. Enumerations have the numbers of the MIB. */
#pragma once

#include "base/clock.h"
#include "model/alarm_kinds.h"
#include "model/device.h"

/* Also an alarm's severity, so that an entity's health is that of its worst alarm. */
enum health_level {
	HEALTH_OK = 1,
	HEALTH_WARNING,
	HEALTH_CRITICAL,
	HEALTH_UNKNOWN,
	HEALTH_NOT_MONITORED,
};

enum event_type {
	EVENT_RAISE = 1,
	EVENT_CLEAR,
	EVENT_TEST,
	EVENT_SUPPRESSED,
	EVENT_RESET,
};

enum clear_reason {
	CLEAR_OVER = 1,
	CLEAR_NOT_WATCHED, /* the fault may still be there */
};

enum delivery {
	DELIVERY_QUEUED = 1,
	DELIVERY_SENT,
	DELIVERY_SUPPRESSED,
	DELIVERY_DROPPED,
};

#define LOG_SIZE 256	  /* rows of rdmaLogTable */
#define QUEUE_LIMIT 16384 /* events that wait for snmpd */

/* At most one alarm is active for a key. */
struct alarm_key {
	enum alarm_scope scope;
	uint32_t subject; /* the index of the port, device or GPU */
	enum alarm_kind kind;
	char counter[NAME_SIZE]; /* the counter, sensor or pattern that it is about; may be empty */
	char variant[48];	 /* tells apart the rules of one kind */
};

/* A rule's description of a fault or of its end, as alarms and events carry it. */
struct finding {
	struct alarm_key key;
	enum health_level severity;
	char entity[ENTITY_SIZE];
	char text[TEXT_SIZE];
	uint32_t facts[FACT_COUNT]; /* the numbers in its notification, in their order */
};

struct alarm {
	uint32_t id;
	struct finding finding;
	struct moment raised;
	bool notified; /* its raise was queued for sending, so its clear must be too */
	bool outdated; /* the receiver needs its raise again, as after a change of severity */
	bool silenced;

	/* Only alarms_copy() sets these, for rdmaAlarmTable. */
	enum health_level unsilenced_severity; /* of its entity's worst unsilenced alarm, or ok */
	uint32_t kind_if_most_urgent; /* 0 unless it is the most urgent alarm of its kind */
};

struct event {
	uint32_t sequence;
	uint32_t alarm_id;
	enum event_type type;
	enum delivery delivery;
	struct finding finding;
	struct moment time;
	enum clear_reason clear_reason; /* 0 unless it is a clear */
};

struct health {
	enum health_level level;
	char reason[TEXT_SIZE];
};

/* Takes the new level and reason if they are worse than what `health` has, or it has nothing. */
void health_worsen(struct health *health, enum health_level level, const char *reason);

int alarm_key_compare(const struct alarm_key *a, const struct alarm_key *b);

const char *health_name(enum health_level level);
const char *clear_reason_name(enum clear_reason reason); /* empty for 0 */
const char *delivery_name(enum delivery delivery);
