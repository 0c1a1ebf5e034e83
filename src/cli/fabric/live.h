/* --live: reads a fabric from its switches, not from dumps. It sends Get requests only. */
#pragma once

#include "base/error.h"
#include "fabric/fabric.h"
#include "fabric/progress.h"
#include "model/switch_counters.h"

struct local_port {
	char device[32];
	int number;
};

/*
 * Where requests leave this host. Each library has its own idea of the default adapter, so it is
 * chosen once and always named. The two ports differ only on a multi-plane adapter, which has a
 * device of its own for subnet management.
 */
struct adapter {
	struct local_port management, data;
	uint16_t manager_lid; /* of the subnet manager that last configured the port */
	uint8_t manager_sl;
};

/* The best port among those that fit. A NULL `name` and a `number` of 0 fit all. */
bool adapter_choose(const char *name, unsigned number, struct adapter *adapter,
		    struct error *error);

/* One reading of the topology and the routes. */
struct fabric *scan_fabric(const struct adapter *adapter, struct progress *progress,
			   struct error *error);
/* All zero unless a master subnet manager answers. */
struct manager_sample scan_manager(const struct adapter *adapter);

/* Reads the counters of each cabled switch port once. The caller frees `sweep->ports`. */
bool sweep_fabric(const struct adapter *adapter, const struct fabric *fabric,
		  struct progress *progress, struct sweep *sweep, struct error *error);

/*
 * A scan takes a while. A host that reboots meanwhile is in the topology but not in the tables,
 * which looks like a fault, and on a large fabric some host is always rebooting. So a fault counts
 * only if two readings in a row show it.
 * This is scan_fabric(), repeated, with no_data in place of any unconfirmed fault.
 */
struct fabric *live_read(const struct adapter *adapter, struct progress *progress,
			 struct error *error);
