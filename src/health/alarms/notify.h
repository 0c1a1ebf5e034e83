/* What the receiver is told of the alarms, and when. Only alarms.c includes this. */
#pragma once

#include "health/alarms/alarms.h"

struct active_alarm {
	struct alarm alarm;
	bool covered;  /* a rule has raised or kept it since the last sweep */
	bool muted;    /* its raise is sent only if it lasts MUTED_FOR */
	bool restored; /* from the state file, and no rule has raised it since */
};

/* Logs the raise, and queues it unless it must be held back. */
void notify_raise(struct alarms *alarms, struct active_alarm *active, struct moment now);
/* Logs the clear, and queues it if the raise was. */
void notify_clear(struct alarms *alarms, const struct active_alarm *active,
		  const struct finding *finding, enum clear_reason reason, struct moment now);
/* Drops all events. With `send_clears`, the clears of raises that were sent are queued again. */
void notify_discard_events(struct alarms *alarms, bool send_clears, struct moment now);
