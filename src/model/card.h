/* What a device's card says of itself: its PCIe links, firmware and temperatures. */
#pragma once

#include "model/optional.h"
#include "model/pcie.h"
#include "model/reading.h"

#define MILLIDEGREES 1000

/* One of devlink's health reporters. */
struct reporter {
	const char *name; /* interned */
	bool in_error;
	uint64_t errors, recoveries;
};

/* In thousandths of a degree Celsius. A limit is ABSENT if the sensor has none. */
struct sensor {
	const char *name; /* interned */
	bool known;
	int32_t temperature;
	int32_t high, critical;
};

/* For a card behind a PCIe switch: the fatal errors that may be its own, or its switch's. */
struct switch_errors {
	char root_port[PCI_ADDRESS_SIZE]; /* the port that counts them; empty if none does */
	struct optional_u64 fatal;
};

/* Reporters and sensors are in the order of SNMP's string indexes. */
struct card_reading {
	msec_t read_at;
	struct pcie_reading pcie;
	struct switch_errors switch_errors;
	bool reporters_known;
	struct reporter *reporters;
	size_t reporter_count;
	struct sensor *sensors;
	size_t sensor_count;
};

/* The cards' rows in a snapshot. */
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

/* Each array is in the order of its table's index. */
struct card_report {
	struct pcie_row *pcie;
	struct reporter_row *reporters;
	struct sensor_row *sensors;
	size_t pcie_count, reporter_count, sensor_count;
};

/* Whether the card has anything to show. */
bool card_reading_has_values(const struct card_reading *reading);
/* Free it with card_reading_free(), which also takes NULL. */
struct card_reading *card_reading_copy(const struct card_reading *reading);
void card_reading_free(struct card_reading *reading);

/* For qsort() on reporters and on sensors, which both begin with their name. */
int card_name_compare(const void *left, const void *right);
/* Whether the reporter speaks of the firmware, and not of a queue, say. */
bool reporter_is_firmware(const struct reporter *reporter);
