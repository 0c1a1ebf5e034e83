/* Each driver's names for the counters of enum netdev_counter. */
#pragma once

#include "config/settings.h"
#include "model/ethernet.h"

#define MAX_ADDENDS 3

/* One way to get a counter: the sum of those of these that the driver has. */
struct counter_source {
	enum netdev_counter counter;
	enum pause_class class_number;	/* 0 for a counter of the whole netdev */
	const char *names[MAX_ADDENDS]; /* interned; NULL after the last */
	/* The driver lists it only while PFC is on for that priority. */
	bool means_lossless;
};

/* A counter's best source comes first. Only the loop's thread may call this. */
const struct counter_source *counter_sources(size_t *count);

/* The names to read: the sources', and the user's thresholds'. The caller frees `files`. */
struct counter_reading wanted_counters(const struct settings *settings);
