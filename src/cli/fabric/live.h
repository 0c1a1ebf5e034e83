/*
 * A scan takes a while. A host that reboots meanwhile is in the topology but not in the tables,
 * which looks like a fault, and on a large fabric some host is always rebooting. So a fault counts
 * only if two readings in a row show it.
 */
#pragma once

#include "cli/fabric/scan.h"

/* Like scan_fabric(), but with no_data in place of any fault that is not confirmed. */
struct fabric *live_read(const char *adapter, unsigned port, progress_fn *progress,
			 struct error *error);
