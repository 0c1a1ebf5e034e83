#include "outlet.h"

/* Making a snapshot of a thousand ports for each of a thousand events would stall them all. */
#define PUBLISH_GAP 20
/* A receiver reads traps from UDP, and drops what comes faster than it can log. */
#define OFFER_GAP 2
/*
 * An event is saved before it is sent, so that after kill -9 its alarm isn't raised again and its
 * number isn't used twice. But a slow disk must not delay it by more than this.
 */
#define SAVE_PATIENCE 40
/*
 * Saving a thousand queued events after each one that snmpd accepts would slow their delivery to a
 * crawl. While more than this many wait, kill -9 may repeat those of the last gap.
 */
#define LONG_QUEUE 64
#define LONG_QUEUE_SAVE_GAP 250

void outlet_publish(struct outlet *outlet, bool refresh)
{
	/* The old one has expired, and its memory is cheaper than fresh pages. */
	if (refresh)
		exchange_retire(outlet->exchange);
	struct snapshot *snapshot = outlet->report(outlet->context);

	outlet->published_revision = host_report_revision(outlet->host);
	outlet->published_sequence = snapshot->last_sequence;
	outlet->publish_at = clock_now() + PUBLISH_GAP;
	exchange_publish(outlet->exchange, snapshot, refresh, clock_now());
}

/* News of health shows at once, whatever the lifespan. An expired snapshot needs none. */
static bool is_outdated(const struct outlet *outlet, msec_t now)
{
	return outlet->published_revision != host_report_revision(outlet->host) &&
	       exchange_is_serving(outlet->exchange, now);
}

void outlet_take_acceptance(struct outlet *outlet, msec_t now)
{
	if (!outlet->offered || !exchange_take_acceptance(outlet->exchange))
		return;
	outbox_accepted(&host_alarms(outlet->host)->outbox);
	outlet->offered = false;
	outlet->offer_at = now + OFFER_GAP;
}

bool outlet_is_unsaved(const struct outlet *outlet)
{
	return store_progress(outlet->store).revision != host_saved_revision(outlet->host);
}

static void save(struct outlet *outlet)
{
	struct saved_state saved = { 0 };

	outlet->remember(outlet->context, &saved);
	store_save(outlet->store, &saved, host_saved_revision(outlet->host));
	saved_state_clear(&saved);
	outlet->saved_at = clock_now();
}

static bool save_can_wait(const struct outlet *outlet, msec_t now)
{
	const struct outbox *outbox = &host_alarms(outlet->host)->outbox;

	return outbox->queue_count > LONG_QUEUE && now < outlet->saved_at + LONG_QUEUE_SAVE_GAP &&
	       outbox->last_sequence == store_progress(outlet->store).last_sequence;
}

static msec_t offer(struct outlet *outlet, msec_t now)
{
	const struct event *event = outbox_next(&host_alarms(outlet->host)->outbox);

	if (!event || outlet->offered)
		return 0;
	struct store_progress saved = store_progress(outlet->store);
	msec_t patience_ends = event->time.monotonic + SAVE_PATIENCE;

	if (now < outlet->offer_at)
		return outlet->offer_at;
	if (event->sequence > saved.last_sequence && !saved.failing && now < patience_ends)
		return patience_ends;
	/* Whoever polls on getting the trap must find what it tells of. */
	if (event->sequence > outlet->published_sequence && is_outdated(outlet, now))
		return outlet->publish_at;
	exchange_offer(outlet->exchange, event);
	outlet->offered = true;
	return 0;
}

msec_t outlet_run(struct outlet *outlet, msec_t now)
{
	outlet_take_acceptance(outlet, now);
	if (outlet_is_unsaved(outlet) && store_is_ready(outlet->store, now) &&
	    !save_can_wait(outlet, now))
		save(outlet);
	if (now >= outlet->publish_at && is_outdated(outlet, now))
		outlet_publish(outlet, false);
	return clock_earlier(offer(outlet, now), is_outdated(outlet, now) ? outlet->publish_at : 0);
}

void outlet_flush(struct outlet *outlet, msec_t deadline)
{
	if (store_wait(outlet->store, deadline) && outlet_is_unsaved(outlet)) {
		save(outlet);
		store_wait(outlet->store, deadline);
	}
}
