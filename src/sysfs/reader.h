/* Reads one device. reader_run() can hang, so it belongs on a thread that nothing else needs. */
#pragma once

#include "config/settings.h"
#include "model/reading.h"
#include "sysfs/budget.h"

struct reader;

/* These touch no file, and belong to the thread that owns the settings. Never during a run. */
struct reader *reader_create(struct settings *settings, const char *name, struct budget *budget);
void reader_configure(struct reader *reader, struct settings *settings);
void reader_destroy(struct reader *reader);

/* False only after a link check that found every port's state known and as it was. */
bool reader_run(struct reader *reader, enum read_level level);

/*
 * Valid until the next run. Its `level` is deeper than the one asked for when the tree has
 * changed, and READ_NONE when we had no descriptors to read it with.
 */
const struct device_reading *reader_reading(const struct reader *reader);
/* Failed or unparsable reads in the last run. */
unsigned reader_errors(const struct reader *reader);

/* When a call of the present run last returned. Any thread may ask. */
msec_t reader_last_progress(const struct reader *reader);
/* Whether the present call reads a netdev's file. Any thread may ask. */
bool reader_is_in_netdev(const struct reader *reader);
