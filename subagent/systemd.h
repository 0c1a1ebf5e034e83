/* systemd's notification socket. Two datagrams are not worth libsystemd's memory on every node. */
#pragma once

#include "base/clock.h"

/* Does nothing outside systemd. */
void systemd_notify(const char *message);

/* How often the watchdog wants "WATCHDOG=1"; 0 if there is none. */
msec_t systemd_watchdog_interval(void);
