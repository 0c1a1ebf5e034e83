/* A PCI function's temperature sensors. On mlx5 each read of one is a firmware command. */
#pragma once

#include "model/card.h"
#include "sysfs/probe.h"

/* All zero at first. */
struct hwmon {
	struct listing chips;	    /* hwmon0, ...; a driver that is reloaded gets a new one */
	struct sensor_files *files; /* for each sensor of the reading */
	size_t count;
};

/* Renews the sensors of `reading`. With `rescan`, also their list, names and limits. */
void hwmon_read(struct hwmon *hwmon, struct probe *probe, const char *function, bool rescan,
		struct card_reading *reading);
void hwmon_clear(struct hwmon *hwmon);
