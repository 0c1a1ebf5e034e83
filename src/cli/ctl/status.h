/* The parts of the status command. The caller releases each JSON object that they return. */
#pragma once

#include <json.h>

#include "cli/ctl/commands.h"

/* From the daemon, or else from sysfs. Quits if neither can be read. */
json_object *status_fetch(const struct options *options);

void status_print(json_object *status);
void status_print_alarm(json_object *alarm);

/* The part of a report on one port, device or GPU; quits if none has that name. */
json_object *status_of_entity(json_object *status, const char *name);
void status_print_entity(json_object *entity);

/* How the counters of two reports relate. */
enum continuity {
	SAME_DAEMON,  /* one run of the daemon has counted through resets and wraps */
	NO_DAEMON,    /* the first was made without a daemon, so it has the devices' own values */
	OTHER_DAEMON, /* the first has a daemon's totals, which may be above the devices' values */
	REBOOTED,
};

/* Adds `ports` to `out`: what has changed on each, trouble first. Returns how many have trouble. */
size_t status_compare(json_object *before, json_object *now, enum continuity continuity,
		      json_object *out);
int run_status_since(const struct options *options);
