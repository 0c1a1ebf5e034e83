#include "health/ethernet/netdev.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "health/ethernet/names.h"

#define HUNDRED_PERCENT 10000

struct figure {
	struct optional_u64 total;
	struct optional_u64 rise; /* since the reading before */
};

/* One reading, in the terms that all drivers share. */
struct figures {
	struct figure of[NETDEV_COUNTERS][CLASS_COUNT];
	uint8_t lossless;
	bool was_reset;
	msec_t from, to;
};

static void add_source(const struct watched_netdev *netdev, const struct counter_source *source,
		       struct figures *figures)
{
	struct figure *figure = &figures->of[source->counter][source->class_number];

	if (figure->total.known)
		return;
	for (size_t i = 0; i < MAX_ADDENDS && source->names[i]; i++) {
		const struct tracked *counter = tracker_find(&netdev->tracker, source->names[i]);

		if (!counter)
			continue;
		figure->total = (struct optional_u64){ figure->total.value + counter->total, true };
		figures->was_reset |= counter->was_reset;
		figures->lossless |= (uint8_t)(source->means_lossless << source->class_number);
		/* A name that is new, or back in the list, has no rise for this interval. */
		if (netdev->read_at && counter->rise_from == netdev->read_at)
			figure->rise =
				(struct optional_u64){ figure->rise.value + counter->rise, true };
	}
}

static struct optional_u64 rise_of(const struct figures *figures, enum netdev_counter counter)
{
	return figures->of[counter][0].rise;
}

static struct optional_u64 share_of(const struct figures *figures, struct optional_u64 paused_us)
{
	double share = (double)paused_us.value / ((double)(figures->to - figures->from) * 1000);

	/* The card's clock differs from ours, so the share can come out above 100%. */
	return (struct optional_u64){ (uint64_t)(MIN(share, 1) * HUNDRED_PERCENT + 0.5),
				      paused_us.known };
}

static void set_pauses(struct watched_netdev *netdev, const struct figures *figures)
{
	free(netdev->pauses);
	netdev->pauses = NULL;
	netdev->pause_count = 0;
	for (uint32_t number = 0; number < CLASS_COUNT; number++) {
		struct pause pause = { .port_index = netdev->row.port_index,
				       .netdev = netdev->row.id,
				       .class_number = number };
		bool any = false;

		for (size_t counter = 0; counter < PAUSE_COUNTERS; counter++) {
			pause.counters[counter] = figures->of[counter][number].total;
			any |= pause.counters[counter].known;
		}
		for (size_t way = 0; way < DIRECTION_COUNT && netdev->rises_are_valid; way++)
			pause.shares[way] =
				share_of(figures, figures->of[PAUSE_IN_TIME + way][number].rise);
		if (any)
			*ARRAY_APPEND(netdev->pauses, netdev->pause_count) = pause;
	}
}

/*
 * The bit error rate. If the driver doesn't count bits, they follow from the speed, since an idle
 * link sends bits too.
 */
static struct optional_double rate_of(const struct figures *figures, struct optional_u64 errors,
				      uint32_t speed)
{
	uint64_t counted = rise_of(figures, NETDEV_BITS).value;
	double bits =
		counted ? (double)counted : speed * 1e3 * (double)(figures->to - figures->from);

	if (!errors.known || bits <= 0)
		return (struct optional_double){ 0 };
	return (struct optional_double){ MIN((double)errors.value / bits, 1), true };
}

/* A lost block also shows as symbol errors, so the two aren't added. */
static struct optional_u64 errors_after_fec(const struct figures *figures)
{
	struct optional_u64 symbols = rise_of(figures, NETDEV_SYMBOL_ERRORS);
	struct optional_u64 blocks = rise_of(figures, NETDEV_UNCORRECTABLE_BLOCKS);

	return (struct optional_u64){ MAX(symbols.value, blocks.value),
				      symbols.known || blocks.known };
}

static struct observation observation_of(const struct figures *figures, struct optional_u64 amount)
{
	return (struct observation){ amount.known, CLASS_COUNT, amount.value, figures->from,
				     figures->to };
}

/* The one of `classes`, a bit for each, whose counter rose most. */
static struct observation worst_class(const struct figures *figures, enum netdev_counter counter,
				      unsigned classes)
{
	struct observation worst = { 0 };

	for (unsigned number = 0; number < CLASS_COUNT; number++) {
		struct optional_u64 rise = figures->of[counter][number].rise;

		if (classes & 1U << number && rise.known && rise.value >= worst.amount) {
			worst = observation_of(figures, rise);
			worst.class_number = number;
		}
	}
	return worst;
}

static void observe_pause(struct watched_netdev *netdev, const struct figures *figures)
{
	for (unsigned way = 0; way < DIRECTION_COUNT; way++) {
		struct observation *paused = &netdev->observed[SYMPTOM_PAUSED_IN + way];

		*paused = worst_class(figures, PAUSE_IN_TIME + way, ~0U);
		paused->amount = MIN(paused->amount / 1000, (uint64_t)(paused->to - paused->from));
	}
}

/*
 * A link makes errors and discards as it goes down and as it comes up, a little before or after we
 * can see that it did. So they count only if the intervals on both sides were steady too.
 */
static void observe_errors(struct watched_netdev *netdev, const struct figures *figures,
			   uint32_t speed)
{
	struct netdev *row = &netdev->row;
	struct observation *unconfirmed = netdev->unconfirmed;

	row->raw_ber = rate_of(figures, rise_of(figures, NETDEV_CORRECTED_BITS), speed);
	row->effective_ber = rate_of(figures, errors_after_fec(figures), speed);
	for (size_t symptom = SYMPTOM_LOSSLESS_DISCARDS; symptom < SYMPTOM_COUNT; symptom++)
		netdev->observed[symptom] = unconfirmed[symptom];
	if (!netdev->was_steady)
		return;
	double raw = row->raw_ber.value * 1e9 * (double)(figures->to - figures->from);

	unconfirmed[SYMPTOM_LOSSLESS_DISCARDS] =
		worst_class(figures, PAUSE_IN_DISCARDS, figures->lossless & netdev->lossless);
	unconfirmed[SYMPTOM_RAW_BER] =
		observation_of(figures, (struct optional_u64){ (uint64_t)raw, row->raw_ber.known });
	unconfirmed[SYMPTOM_ERRORS_AFTER_FEC] = observation_of(figures, errors_after_fec(figures));
}

static bool has_any(const struct figures *figures, enum netdev_counter counter)
{
	for (size_t number = 0; number < CLASS_COUNT; number++)
		if (figures->of[counter][number].total.known)
			return true;
	return false;
}

static void set_totals(struct watched_netdev *netdev, const struct figures *figures)
{
	bool *has = netdev->has_symptom;

	for (size_t counter = PAUSE_COUNTERS; counter < NETDEV_COUNTERS; counter++) {
		netdev->row.counters[counter] = figures->of[counter][0].total;
		netdev->has_row |= netdev->row.counters[counter].known;
	}
	set_pauses(netdev, figures);
	netdev->has_row |= netdev->pause_count > 0;
	if (figures->was_reset || !netdev->row.discontinuity)
		netdev->row.discontinuity = figures->to;

	has[SYMPTOM_PAUSED_IN] = has_any(figures, PAUSE_IN_TIME);
	has[SYMPTOM_PAUSED_OUT] = has_any(figures, PAUSE_OUT_TIME);
	has[SYMPTOM_STORM_ERRORS] = has_any(figures, NETDEV_STORM_ERRORS);
	has[SYMPTOM_LOSSLESS_DISCARDS] = figures->lossless && has_any(figures, PAUSE_IN_DISCARDS);
	has[SYMPTOM_RAW_BER] = has_any(figures, NETDEV_CORRECTED_BITS);
	has[SYMPTOM_ERRORS_AFTER_FEC] = has_any(figures, NETDEV_SYMBOL_ERRORS) ||
					has_any(figures, NETDEV_UNCORRECTABLE_BLOCKS);
}

void netdev_observe(struct watched_netdev *netdev, const struct netdev_reading *reading,
		    struct netdev_link link)
{
	struct figures figures = { .from = netdev->read_at, .to = reading->read_at };
	size_t count;
	const struct counter_source *sources = counter_sources(&count);
	bool is_up = link.is_up && !reading->no_carrier;

	netdev_suspend(netdev);
	tracker_sample(&netdev->tracker, &reading->counters, NULL);
	for (size_t i = 0; i < count; i++)
		add_source(netdev, &sources[i], &figures);

	/* A driver may give zeros while its netdev is down or resets, and then its old totals. */
	netdev->rises_are_valid = netdev->was_up && !netdev->was_reset && !figures.was_reset &&
				  figures.to > figures.from;
	bool steady = netdev->rises_are_valid && is_up && link.last_change <= figures.from &&
		      reading->carrier_changes == netdev->carrier_changes &&
		      !rise_of(&figures, NETDEV_LINK_LOSSES).value;

	set_totals(netdev, &figures);
	if (netdev->rises_are_valid)
		netdev->observed[SYMPTOM_STORM_ERRORS] =
			observation_of(&figures, rise_of(&figures, NETDEV_STORM_ERRORS));
	if (steady) {
		observe_pause(netdev, &figures);
		observe_errors(netdev, &figures, link.speed);
	} else {
		memset(netdev->unconfirmed, 0, sizeof(netdev->unconfirmed));
	}
	netdev->is_fresh = netdev->is_new = true;
	netdev->read_at = reading->read_at;
	netdev->was_up = is_up;
	netdev->was_reset = figures.was_reset;
	netdev->was_steady = steady;
	netdev->carrier_changes = reading->carrier_changes;
	netdev->lossless = figures.lossless;
}

void netdev_suspend(struct watched_netdev *netdev)
{
	netdev->is_fresh = netdev->rises_are_valid = false;
	memset(netdev->observed, 0, sizeof(netdev->observed));
	memset(netdev->row.counters, 0, sizeof(netdev->row.counters));
	netdev->row.raw_ber = netdev->row.effective_ber = (struct optional_double){ 0 };
	FOR_EACH (pause, netdev->pauses, netdev->pause_count) {
		memset(pause->counters, 0, sizeof(pause->counters));
		memset(pause->shares, 0, sizeof(pause->shares));
	}
}

void netdev_restart(struct watched_netdev *netdev)
{
	netdev->was_up = netdev->is_new = false;
	memset(netdev->observed, 0, sizeof(netdev->observed));
}

void netdev_free(struct watched_netdev *netdev)
{
	tracker_free(&netdev->tracker);
	free(netdev->pauses);
}

void netdev_report(const struct watched_netdev *netdev, struct snapshot *snapshot)
{
	if (netdev->has_row)
		*ARRAY_APPEND(snapshot->netdevs, snapshot->netdev_count) = netdev->row;
	for (size_t i = 0; i < netdev->pause_count; i++)
		*ARRAY_APPEND(snapshot->pauses, snapshot->pause_count) = netdev->pauses[i];
}
