/* One reading of a fabric through the subnet management interface, with Get requests only. */
#pragma once

#include "base/error.h"
#include "fabric/fabric.h"
#include "fabric/progress.h"

/* A NULL `adapter` and a `port` of 0 take the first active one. */
struct fabric *scan_fabric(const char *adapter, unsigned port, progress_fn *progress,
			   struct error *error);
