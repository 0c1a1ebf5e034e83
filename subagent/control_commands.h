/* What can be asked over the control socket. A new command is a row in control_commands.c. */
#pragma once

#include <json.h>

#include "exchange.h"
#include "health/ports/host.h"
#include "session.h"

/* The parts of the daemon that commands work on. */
struct control_target {
	struct host *host;
	struct exchange *exchange;
	const struct session *session;
	const char *agentx, *sysfs; /* control_open() sets these */

	/*
	 * Ends a GPU's alarm, on the monitor's thread. If the alarm is not a latched one, it fails
	 * and says what to do instead.
	 */
	bool (*unlatch)(void *context, const struct alarm *alarm, struct moment now,
			struct error *error);
	void *context;
};

struct control_call {
	const struct control_target *target;
	const char *argument; /* as the client sent it; empty if there is none */
	struct moment now;    /* only on the monitor */
	json_object *reply;
	struct error error;
};

struct control_command {
	const char *name;
	/* Only then may it touch the host, and then it must not wait. */
	bool on_monitor;
	/* Adds to the reply, or fails with a message for the user. */
	bool (*run)(struct control_call *call);
};

/* NULL if there is none. */
const struct control_command *control_command_find(const char *name);
