/* Reads a fabric through the subnet management interface, with Get requests only. */
#pragma once

#include "base/error.h"
#include "fabric/fabric.h"
#include "fabric/progress.h"

/* One reading. A NULL `adapter` and a `port` of 0 take the first active one. */
struct fabric *scan_fabric(const char *adapter, unsigned port, struct progress *progress,
			   struct error *error);

/*
 * A scan takes a while. A host that reboots meanwhile is in the topology but not in the tables,
 * which looks like a fault, and on a large fabric some host is always rebooting. So a fault counts
 * only if two readings in a row show it.
 * This is scan_fabric(), repeated, with no_data in place of any unconfirmed fault.
 */
struct fabric *live_read(const char *adapter, unsigned port, struct progress *progress,
			 struct error *error);
