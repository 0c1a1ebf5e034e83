/* Decides what is read when, has the pool read it, and hands the readings to the host. */
#pragma once

#include "health/ports/host.h"
#include "sysfs/netlink.h"

struct devices;

struct devices *devices_create(struct host *host, struct settings *settings, int wakeup_fd,
			       msec_t now);
void devices_configure(struct devices *devices, struct settings *settings, msec_t now);

/* Takes in what has been read, and starts what is due. Returns when to call again. */
msec_t devices_run(struct devices *devices, struct moment now);
/* A descriptor that becomes readable when devices_run() is due sooner than it said. */
int devices_timer(const struct devices *devices);
void devices_hear(struct devices *devices, const struct kernel_events *news, msec_t now);

/* Asks for a sample of everything. It is done when only stuck or late devices are missing. */
void devices_refresh(struct devices *devices, msec_t now);
bool devices_refreshed(const struct devices *devices);

uint64_t devices_read_errors(const struct devices *devices);
