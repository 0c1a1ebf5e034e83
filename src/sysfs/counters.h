/* The counter folders of one port, or of the device itself. */
#pragma once

#include "config/pattern.h"
#include "sysfs/drivers.h"
#include "sysfs/probe.h"

#define MAX_COUNTERS_IN_FOLDER 2048

struct counters {
	struct counter_reading *reading;
	char folders[FOLDER_COUNT][32];
	struct stamp stamps[FOLDER_COUNT];
	struct held_file *held; /* for each file */
	uint16_t cache_filler;	/* the file of hw_counters to read first, or NO_FILE */
	bool listed;
};

void counters_init(struct counters *counters, const char *parent, struct counter_reading *reading);
void counters_free(struct counters *counters, struct probe *probe);

/* Whether there was a counter folder, even an empty one, at the last read. */
bool counters_exist(const struct counters *counters);

/* Reads every file that the filter passes, after listing the folders if they have changed. */
void counters_read(struct counters *counters, struct probe *probe, const struct driver *driver,
		   const struct filter *filter);

/*
 * Finds the files that can fill each row of the catalogue, best first.
 * `wide`: the traffic counters in counters/ have 64 bits.
 */
void counters_map_rows(struct counter_reading *reading, const struct driver *driver, bool wide);
