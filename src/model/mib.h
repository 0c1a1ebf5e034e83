/* The arcs just below the project's root, and the types that objects have on the wire. */
#pragma once

#include <stdbool.h>

enum mib_module {
	PORT_MIB = 1,
	GPU_MIB,
	FABRIC_MIB,
};

/* Below each module. */
enum {
	NOTIFICATIONS,
	OBJECTS,
};

enum smi_type {
	SMI_INTEGER,
	SMI_GAUGE, /* and Unsigned32, which is the same on the wire */
	SMI_COUNTER,
	SMI_TIMESTAMP,
	SMI_OCTETS,
	SMI_OID, /* below the root */
};

/* rdmaEventObjects, the scalars of RDMA-PORT-MIB that only notifications carry. */
#define EVENT_OBJECTS 11
