/* The cards' rows in a snapshot. Each array is in the order of its table's index. */
#pragma once

#include "model/optional.h"
#include "model/pcie.h"

struct pcie_row {
	uint32_t index;		    /* the device's */
	struct pcie_link narrowest; /* its address is empty, and its numbers ABSENT, if unknown */
	int32_t capacity;	    /* Mb/s, or ABSENT */
	struct optional_u64 errors[LINK_ENDS][AER_CLASSES];
};

/* How a row of a reporter or of a sensor begins. */
struct card_part {
	uint32_t device_index;
	const char *name; /* interned */
};

enum reporter_state {
	REPORTER_HEALTHY = 1,
	REPORTER_ERROR,
};

struct reporter_row {
	struct card_part part;
	enum reporter_state state;
	uint64_t errors, recoveries;
};

/* In thousandths of a degree Celsius. A limit may be ABSENT. */
struct sensor_row {
	struct card_part part;
	bool known;
	int32_t temperature;
	int32_t warning, critical;
};

struct card_report {
	struct pcie_row *pcie;
	struct reporter_row *reporters;
	struct sensor_row *sensors;
	size_t pcie_count, reporter_count, sensor_count;
};
