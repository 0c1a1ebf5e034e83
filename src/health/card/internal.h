/* What the files behind cards.h share. */
#pragma once

#include "health/card/cards.h"
#include "health/card/pcie_rules.h"

enum reading_state {
	NOT_READ_YET,
	WAS_READ,
	READ_HANGS,
};

/* A device that is no virtual function. */
struct card_device {
	uint32_t index;
	enum device_status status;
	char name[NAME_SIZE], firmware[NAME_SIZE];
	char address[PCI_ADDRESS_SIZE]; /* empty if it is not on PCI */
	char system_guid[24];
	bool monitored;
	bool is_target; /* the card is read through this device */
	unsigned revision;
	struct card *card;

	uint32_t rate;	     /* Mb/s of its fastest port, when one was last up */
	uint32_t rate_found; /* the fastest so far in the current check; becomes `rate` */

	enum reading_state state;
	bool was_found;		      /* the last reading found its PCI function */
	bool reporters_known;	      /* and could list its health reporters */
	struct card_reading *reading; /* the last; NULL if it had no values */
	struct tracker totals;	      /* so that what is served never falls */
};

enum card_errors {
	ERRORS_OF_LINK,
	ERRORS_OF_SWITCH,
	ERRORS_OF_FIRMWARE,
};

/* The functions of one PCI slot. */
struct card {
	struct card_device **devices; /* by index */
	size_t device_count;
	const struct card_device *first; /* the first monitored device; NULL if none is */
	struct error_sums *errors;	 /* by enum card_errors; none until a device has values */
	size_t error_count;
};

struct cards {
	struct host *host;
	const struct settings *settings;
	uint64_t host_revision; /* at the last update */
	unsigned last_revision; /* that a device was given */
	bool targets_changed;
	struct card_device **devices; /* by index */
	size_t device_count;
};

/* The device's values; an empty reading if it has none at present. */
static inline const struct card_reading *values_of(const struct card_device *device)
{
	static const struct card_reading none;

	return device->state == WAS_READ && device->reading ? device->reading : &none;
}

/* rules.c */
extern const struct source_counter pcie_switch_counter;
void pcie_switch_observe(const struct cards *cards, struct card *card,
			 const struct card_reading *reading);
/* `check` is that of the card's first device. */
void card_check(struct check *check, const struct cards *cards, const struct card *card);

/* firmware_rules.c */
extern const struct source_counter firmware_counter;
void firmware_observe(struct error_sums *sums, const char *address,
		      const struct card_reading *reading);
void firmware_check_reporters(struct check *check, const struct card *card);
void firmware_check_version(struct check *check, const struct card *card);

/* heat_rules.c */
struct heat_limits {
	int32_t warning, critical; /* ABSENT if there is none */
};

struct heat_limits heat_limits_of(const struct sensor *sensor, const struct settings *settings);
void heat_check(struct check *check, const struct card *card);

/* report.c */
void card_track_totals(struct card_device *device, const struct card_reading *reading);
