/* The kinds of alarm. A new one is a name here, a row in alarm_kinds.c, and a rule. */
#pragma once

#include <stdint.h>

#include "model/mib.h"

/* The numbers of RdmaAlarmCategory, which the state file holds too. */
enum alarm_kind {
	ALARM_LINK = 1,
	ALARM_FLAP,
	ALARM_SPEED,
	ALARM_THRESHOLD,
	ALARM_SATURATION,
	ALARM_DEVICE,
	ALARM_PORTS,
	ALARM_GPU,
	ALARM_FABRIC,
	ALARM_NONE, /* of an event that is about no alarm */
	ALARM_GPU_STATE,
	ALARM_GPU_COUNT,
	ALARM_BOND,
	ALARM_EXPECTED,
	ALARM_PCIE,
	ALARM_FIRMWARE,
	ALARM_HEAT,
	ALARM_PAUSE,
	ALARM_BER,
	ALARM_CABLE,
	ALARM_SWITCH,
	ALARM_LID,
	ALARM_MANAGER,
	ALARM_KIND_END, /* a new kind goes just before this */
};

/* A bit for each kind that a rule can raise. */
#define EVERY_ALARM_KIND ((1U << ALARM_KIND_END) - (1U << ALARM_LINK) - (1U << ALARM_NONE))

/* What an alarm's subject is the index of. The state file holds these numbers. */
enum alarm_scope {
	SCOPE_HOST = 1,
	SCOPE_DEVICE,
	SCOPE_PORT,
	SCOPE_GPU,
	SCOPE_FABRIC,
	SCOPE_END,
};

#define FACT_COUNT 3

struct notification_object {
	uint32_t module; /* 0 for no object */
	uint32_t table, number;
	enum smi_type type;
	bool is_column; /* in the row of the alarm's subject; else a scalar */
};

struct notification {
	uint32_t module, number;
	/*
	 * The objects that follow those that every notification has. A string object gets the
	 * finding's key.counter, and the numeric ones get its facts, in order.
	 */
	struct notification_object objects[FACT_COUNT + 1];
};

struct alarm_kind_row {
	const char *name;	   /* the MIB's label, also for health-disable */
	enum alarm_scope scope;	   /* of most of its alarms */
	struct notification raise; /* the clear has the next number */
	const char *how_it_ends;   /* for an operator who tries to clear it; NULL if it may latch */
};

extern const struct alarm_kind_row alarm_kinds[];
extern const struct notification test_notification, suppressed_notification, reset_notification;

static inline const char *alarm_kind_name(enum alarm_kind kind)
{
	return alarm_kinds[kind].name;
}

/* A bit for each kind of that scope. */
uint32_t alarm_kinds_of(enum alarm_scope scope);
