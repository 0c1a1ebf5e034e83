/* A port's counters as the MIB's columns have them: from the best source, scaled, with rates. */
#pragma once

#include "health/counters/tracker.h"
#include "model/snapshot.h"

struct counter_column {
	uint64_t value;
	uint64_t source_value; /* the source's scaled total at the last sample */
	const char *source;    /* the file's interned name; NULL before the first value */
	uint8_t source_folder;
	bool known;
};

/* A traffic rate, and the counter's value and time from which the next is measured. */
struct meter {
	uint64_t value;
	msec_t at; /* 0 if there is nothing to measure from */
	struct optional_u64 rate;
};

struct columns {
	struct tracker tracker;
	struct counter_column rows[CATALOGUE_CAPACITY];
	struct meter meters[TRAFFIC_ROWS];
	msec_t discontinuity;
};

/* Rates are renewed by a periodic sample, which has an `interval`; for any other it is 0. */
void columns_sample(struct columns *columns, const struct counter_reading *reading, msec_t interval,
		    msec_t now);
void columns_suspend(struct columns *columns, bool device_restarts);

/*
 * The file of that interned name; or else, since a driver may spell a counter otherwise, the one
 * that fills the name's catalogue `row`, if it has one. NULL if the port has neither.
 */
const struct tracked *columns_find(const struct columns *columns, const char *name,
				   const struct catalogue_row *row);

/* Fills the counters, rates and saturation of a port whose link is already set. */
void columns_report(const struct columns *columns, struct port *port);
