/* Which of a port's files can fill which row of the catalogue. */
#pragma once

#include "sysfs/drivers.h"

/* Fills `reading->sources` from `reading->files`. `wide`: the traffic in counters/ has 64 bits. */
void sources_choose(struct counter_reading *reading, const struct driver *driver, bool wide);

/* The file's position in `reading->files`, or NO_FILE. */
uint16_t sources_find_file(const struct counter_reading *reading, enum counter_folder folder,
			   const char *name);
