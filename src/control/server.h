/*
 * The control socket. The loop only accepts; each client then gets a thread of its own, so
 * none can hold the loop up, and while there is none there is no thread.
 */
#pragma once

#include "control/commands.h"

struct control;

/* If the socket can't be made, that is logged and the rest does nothing. */
struct control *control_open(const struct settings *settings, const struct snmp_config *snmp_config,
			     struct collector *collector, struct channel *channel,
			     const struct loop *loop);

/* Accepts a new client, and carries out the commands that wait for the loop. */
void control_run(struct control *control, struct loop *loop);

/* Removes the socket's file. Clients that are being served end with the process. */
void control_close(struct control *control);
