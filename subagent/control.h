/*
 * The control socket. The monitor only accepts; each client then gets a thread of its own, so
 * none can hold the monitor up, and while there is none there is no thread.
 */
#pragma once

#include "control_commands.h"

struct control;

/* If the socket can't be made, that is logged and the rest does nothing. Copies `target`. */
struct control *control_open(const struct settings *settings, const struct control_target *target,
			     int monitor_wakeup);

/* What to poll for a new client; -1 while there is no room for one. */
int control_descriptor(const struct control *control, msec_t now);
void control_accept(struct control *control, msec_t now);

/* Carries out the commands that wait for the monitor. */
void control_run(struct control *control, struct moment now);

/* Removes the socket's file. Clients that are being served end with the process. */
void control_close(struct control *control);
