/* The job that reads one device's card, each sample-interval. */
#pragma once

#include "base/pool.h"
#include "pci/hwmon.h"
#include "pci/pcie_reader.h"

struct card_reader {
	struct job job; /* must be first: we cast from it to the reader */
	struct probe probe;
	struct card_reading reading;

	char *address; /* never changes */
	char *link;
	bool is_live;
	bool has_had_reporters; /* if not, only a rescan looks for them */
	msec_t rescan_at;	/* when to find the links and the sensors anew */
	struct pcie_reader pcie;
	struct hwmon hwmon;
};

/* For a zeroed reader. `is_live` says that the tree is the running kernel's: devlink is asked. */
void card_reader_init(struct card_reader *reader, bool is_live, const char *address);
void card_reader_free(struct card_reader *reader);
/* Has the next run find the card anew, through the device of that name. */
void card_reader_set_device(struct card_reader *reader, const char *sysfs, const char *device);

/* When the job should next run. Samples are at the multiples of `interval` after `epoch`. */
msec_t card_reader_due(const struct card_reader *reader, msec_t epoch, msec_t interval);
