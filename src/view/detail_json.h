/* The rest of what the MIB has on a device or a port, beyond what the status tables show. */
#pragma once

#include "view/json_put.h"

void detail_json_device(const struct snapshot *snapshot, const struct device *device,
			json_object *out);
/* The port's named counters are those of the snapshot from `first` up to `end`. */
void detail_json_port(const struct snapshot *snapshot, const struct port *port, size_t first,
		      size_t end, json_object *out);
