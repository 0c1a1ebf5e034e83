/* What can be asked over the control socket. A new command is a row in commands.c. */
#pragma once

#include <json.h>

#include "collect/collector.h"
#include "config/snmp_config.h"
#include "publish/channel.h"

/* The parts of the daemon that commands work on. */
struct control_target {
	struct collector *collector;
	struct alarms *alarms;
	struct channel *channel;
	const char *agentx, *sysfs;
	msec_t started; /* tells two runs apart where both have the same pid, as in a container */
	const char *listen; /* NULL with snmpd, and so is the next */
	const struct snmp_config *snmp_config;
};

struct control_call {
	const struct control_target *target;
	const char *argument; /* as the client sent it; empty if there is none */
	struct moment now;    /* only on the loop's thread */
	json_object *reply;
	struct error error;
};

struct control_command {
	const char *name;
	/* Runs on the loop's thread. Only then may it touch the host, and it must not block. */
	bool on_loop;
	/* Adds to the reply, or fails with a message for the user. */
	bool (*run)(struct control_call *call);
};

/* NULL if there is none. */
const struct control_command *control_command_find(const char *name);

/*
 * The argument is "MILLISECONDS KINDS PATTERN REASON": kinds as bits, and the last two may be
 * empty.
 */
bool control_silence(struct control_call *call);
/* The argument is a silence's id or its pattern, or empty for all. */
bool control_unsilence(struct control_call *call);
