/* Follows one netdev's counters, and says what happened between its last two readings. */
#pragma once

#include "health/counters/tracker.h"
#include "model/ethernet.h"
#include "model/snapshot.h"

/* What the rules watch. */
enum symptom {
	SYMPTOM_PAUSED_IN, /* milliseconds */
	SYMPTOM_PAUSED_OUT,
	SYMPTOM_STORM_ERRORS,
	SYMPTOM_LOSSLESS_DISCARDS,
	SYMPTOM_RAW_BER, /* in billionths, times the milliseconds that it lasted */
	SYMPTOM_ERRORS_AFTER_FEC,
	SYMPTOM_COUNT,
};

struct observation {
	bool is_valid;		       /* the rest is set, and no reset or link loss explains it */
	enum pause_class class_number; /* the one that had the most; CLASS_COUNT if it has none */
	uint64_t amount;
	msec_t from, to;
};

/* What the port knows of the netdev's link. */
struct netdev_link {
	bool is_up;
	msec_t last_change;
	uint32_t speed; /* Mb/s; 0 if unknown */
};

/* All zero at first, but for the index and the id in `row`. */
struct watched_netdev {
	struct netdev row;
	bool has_row;
	struct pause *pauses;
	size_t pause_count;

	struct tracker tracker;
	bool is_fresh;	      /* its last reading succeeded */
	bool is_unreadable;   /* it failed or hangs; the source sets this */
	bool is_new;	      /* the rules have not seen its last reading yet */
	bool rises_are_valid; /* the tracker's rises are not those of a reset or a link coming up */
	bool has_symptom[SYMPTOM_COUNT]; /* its driver counts that */
	struct observation observed[SYMPTOM_COUNT];

	/* Of the last reading. */
	msec_t read_at;
	bool was_up, was_reset;
	bool was_steady; /* the link stayed up since the reading before, with no reset */
	uint64_t carrier_changes;
	uint8_t lossless; /* a bit for each priority */
	/* Errors and discards, which move to `observed` if the next interval is steady too. */
	struct observation unconfirmed[SYMPTOM_COUNT];
};

void netdev_observe(struct watched_netdev *netdev, const struct netdev_reading *reading,
		    struct netdev_link link);
/* A reading has failed or hangs: its values are holes until the next. */
void netdev_suspend(struct watched_netdev *netdev);
/* Nothing that rose before the next reading counts. */
void netdev_restart(struct watched_netdev *netdev);
void netdev_free(struct watched_netdev *netdev);

/* Adds its rows, if its driver has any of their counters. Call it in the order of the indexes. */
void netdev_report(const struct watched_netdev *netdev, struct snapshot *snapshot);
