#include "publish/publisher.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/alloc.h"

/* Making a snapshot of a thousand ports for each of a thousand events would stall them all. */
#define PUBLISH_GAP 20
/* A receiver reads traps from UDP, and drops what comes faster than it can log. */
#define OFFER_GAP 2
/*
 * An event is saved before it is sent, so that after kill -9 its alarm isn't raised again. A
 * slow disk must not delay it by more than this; then the marker tells a restart that it is
 * missing.
 */
#define LONGEST_WAIT_FOR_SAVE 40
/* The marker takes this long only on a disk that hangs altogether. */
#define LONGEST_WAIT_FOR_MARKER 250
/*
 * Saving a thousand queued events after each one that snmpd accepts would slow their delivery to a
 * crawl. So while more than LONG_QUEUE wait, deliveries are saved only each LONG_QUEUE_SAVE_GAP,
 * and after kill -9 the events that were delivered since the last save are sent again.
 */
#define LONG_QUEUE 64
#define LONG_QUEUE_SAVE_GAP 250

struct publisher {
	struct collector *collector;
	struct host *host;
	struct outbox *outbox;
	struct channel *channel;
	struct store *store;

	bool refreshing;
	uint64_t refreshes, published_revision;
	uint32_t published_sequence, marked_sequence;
	msec_t published_at, accepted_at, saved_at;
	bool offered;
};

static void publish(struct publisher *publisher, bool refreshed)
{
	struct snapshot *snapshot = collector_report(publisher->collector);

	snapshot->refreshes = publisher->refreshes += refreshed;
	publisher->published_revision = host_report_revision(publisher->host);
	publisher->published_sequence = snapshot->last_sequence;
	publisher->published_at = clock_now();
	channel_publish(publisher->channel, snapshot, refreshed, publisher->published_at);
}

struct publisher *publisher_create(struct collector *collector, struct channel *channel,
				   struct store *store)
{
	struct publisher *publisher = xcalloc(1, sizeof(*publisher));

	publisher->collector = collector;
	publisher->host = collector_host(collector);
	publisher->outbox = &host_alarms(publisher->host)->outbox;
	publisher->channel = channel;
	publisher->store = store;
	publish(publisher, false);
	return publisher;
}

static void refresh_if_wanted(struct publisher *publisher, struct schedule *schedule)
{
	msec_t wanted_since = channel_refresh_wanted(publisher->channel);

	if (!wanted_since)
		return;
	if (!publisher->refreshing) {
		publisher->refreshing = true;
		collector_refresh(publisher->collector);
		schedule_at(schedule, schedule->now.monotonic); /* for the sources to begin */
	} else if (collector_is_refreshed(publisher->collector) ||
		   schedule_reached(schedule, wanted_since + REFRESH_DEADLINE)) {
		publisher->refreshing = false;
		publish(publisher, true);
	}
}

/*
 * A change of health is published at once, whatever the lifespan. An expired snapshot need not be
 * replaced, since the next request causes a refresh.
 */
static bool is_outdated(const struct publisher *publisher, msec_t now)
{
	return publisher->published_revision != host_report_revision(publisher->host) &&
	       channel_is_serving(publisher->channel, now);
}

static void take_acceptance(struct publisher *publisher, msec_t now)
{
	if (!publisher->offered || !channel_take_acceptance(publisher->channel))
		return;
	outbox_accepted(publisher->outbox);
	publisher->offered = false;
	publisher->accepted_at = now;
}

static bool is_unsaved(const struct publisher *publisher)
{
	return store_progress(publisher->store).revision != host_saved_revision(publisher->host);
}

static void save(struct publisher *publisher, bool stopping)
{
	struct saved_state saved = { 0 };

	collector_save(publisher->collector, &saved);
	store_save(publisher->store, &saved, host_saved_revision(publisher->host), stopping);
	saved_state_clear(&saved);
	publisher->saved_at = clock_now();
}

static bool save_can_wait(const struct publisher *publisher, struct schedule *schedule)
{
	return publisher->outbox->queue_count > LONG_QUEUE &&
	       publisher->outbox->last_sequence == store_progress(publisher->store).last_sequence &&
	       !schedule_reached(schedule, publisher->saved_at + LONG_QUEUE_SAVE_GAP);
}

static bool may_offer(const struct publisher *publisher, const struct event *event,
		      struct schedule *schedule)
{
	struct store_progress saved = store_progress(publisher->store);

	if (publisher->outbox->held)
		return false;
	if (event->sequence > saved.last_sequence && !saved.failing &&
	    !schedule_reached(schedule, event->time.monotonic + LONGEST_WAIT_FOR_SAVE))
		return false;
	if (event->sequence > MAX(saved.last_sequence, publisher->marked_sequence) &&
	    !schedule_reached(schedule, event->time.monotonic + LONGEST_WAIT_FOR_MARKER))
		return false;
	/* Whoever polls on getting the trap must find what it tells of. */
	if (event->sequence > publisher->published_sequence &&
	    is_outdated(publisher, schedule->now.monotonic)) {
		schedule_at(schedule, publisher->published_at + PUBLISH_GAP);
		return false;
	}
	return schedule_reached(schedule, publisher->accepted_at + OFFER_GAP);
}

void publisher_run(struct publisher *publisher, struct schedule *schedule)
{
	take_acceptance(publisher, schedule->now.monotonic);
	refresh_if_wanted(publisher, schedule);
	if (is_unsaved(publisher) && store_is_ready(publisher->store, schedule) &&
	    !save_can_wait(publisher, schedule))
		save(publisher, false);
	publisher->marked_sequence = store_mark(publisher->store, publisher->outbox->last_sequence);
	if (is_outdated(publisher, schedule->now.monotonic) &&
	    schedule_reached(schedule, publisher->published_at + PUBLISH_GAP))
		publish(publisher, false);

	const struct event *event = outbox_next(publisher->outbox);

	if (event && !publisher->offered && may_offer(publisher, event, schedule)) {
		channel_offer(publisher->channel, event);
		publisher->offered = true;
	}
}

void publisher_await_acceptance(struct publisher *publisher, msec_t deadline)
{
	while (publisher->offered && channel_session(publisher->channel) == SESSION_CONNECTED &&
	       clock_now() < deadline) {
		usleep(1000);
		take_acceptance(publisher, clock_now());
	}
}

void publisher_flush(struct publisher *publisher, msec_t deadline)
{
	if (!store_wait(publisher->store, deadline))
		return;
	save(publisher, true);
	store_wait(publisher->store, deadline);
	store_mark(publisher->store, publisher->outbox->last_sequence);
	store_wait(publisher->store, deadline);
}
