#include "health/alarms/outbox.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

struct queued_event {
	STAILQ_ENTRY(queued_event) link;
	struct event event;
};

static void add_to_log(struct outbox *outbox, struct event event)
{
	if (outbox->log_count == LOG_SIZE)
		ARRAY_REMOVE(outbox->log, outbox->log_count, 0);
	outbox->log[outbox->log_count++] = event;
}

static void add_to_queue(struct outbox *outbox, struct event event)
{
	struct queued_event *queued = xcalloc(1, sizeof(*queued));

	queued->event = event;
	STAILQ_INSERT_TAIL(&outbox->queue, queued, link);
	outbox->queue_count++;
}

static void remove_from_queue(struct outbox *outbox)
{
	struct queued_event *first = STAILQ_FIRST(&outbox->queue);

	STAILQ_REMOVE_HEAD(&outbox->queue, link);
	outbox->queue_count--;
	free(first);
}

/* Release 0.1.0 saved no `unwatched` list, so in its files only the text gives a clear's reason. */
static struct event restore(struct event event, const struct saved_state *saved)
{
	bool unwatched = ARRAY_FIND(&event.sequence, saved->unwatched, saved->unwatched_count,
				    compare_u32) ||
			 strstr(event.finding.text, "ended because it is no longer monitored");

	if (event.type == EVENT_CLEAR)
		event.clear_reason = unwatched ? CLEAR_NOT_WATCHED : CLEAR_OVER;
	if (event.delivery == DELIVERY_QUEUED && saved->events != EVENTS_COMPLETE)
		event.delivery = DELIVERY_DROPPED;
	return event;
}

void outbox_init(struct outbox *outbox, const struct saved_state *saved)
{
	STAILQ_INIT(&outbox->queue);
	outbox->last_sequence = saved->last_sequence;
	outbox->suppressed = saved->events_suppressed;
	outbox->dropped = saved->events_dropped;
	for (size_t i = 0; i < saved->log_count; i++)
		add_to_log(outbox, restore(saved->log[i], saved));
	/*
	 * If events are missing, the saved queue may be older than what the receiver has got.
	 * It is dropped then, and rdmaAlarmsReset is sent instead.
	 */
	for (size_t i = 0; i < saved->queue_count && saved->events == EVENTS_COMPLETE; i++)
		add_to_queue(outbox, restore(saved->queue[i], saved));
}

void outbox_free(struct outbox *outbox)
{
	while (outbox_next(outbox))
		remove_from_queue(outbox);
}

void outbox_discard(struct outbox *outbox)
{
	outbox_free(outbox);
	outbox->log_count = 0;
	outbox->revision++;
}

/* Lists the clears with CLEAR_NOT_WATCHED: each once, even if it is in both queue and log. */
static void mark_unwatched(const struct event *events, size_t count, struct saved_state *saved)
{
	size_t sorted = saved->unwatched_count;

	FOR_EACH (event, events, count)
		if (event->clear_reason == CLEAR_NOT_WATCHED &&
		    !ARRAY_FIND(&event->sequence, saved->unwatched, sorted, compare_u32))
			ARRAY_APPEND(saved->unwatched, saved->unwatched_count)->number =
				event->sequence;
	ARRAY_SORT(saved->unwatched, saved->unwatched_count, compare_u32);
}

void outbox_save(const struct outbox *outbox, struct saved_state *saved)
{
	saved->last_sequence = outbox->last_sequence;
	saved->events_suppressed = outbox->suppressed;
	saved->events_dropped = outbox->dropped;
	saved->log = xcopy(outbox->log, outbox->log_count, sizeof(*outbox->log));
	saved->log_count = outbox->log_count;
	saved->queue = outbox_copy_queue(outbox, &saved->queue_count);
	mark_unwatched(saved->queue, saved->queue_count, saved);
	mark_unwatched(saved->log, saved->log_count, saved);
}

void outbox_post(struct outbox *outbox, struct event *event)
{
	/* The log is served in the order of its numbers, so it starts again when they do. */
	if (outbox->last_sequence == UINT32_MAX)
		outbox->log_count = outbox->last_sequence = 0;
	event->sequence = ++outbox->last_sequence;
	add_to_log(outbox, *event);
	if (event->delivery == DELIVERY_QUEUED)
		add_to_queue(outbox, *event);
	outbox->suppressed += event->delivery == DELIVERY_SUPPRESSED;
	outbox->dropped += event->delivery == DELIVERY_DROPPED;
	outbox->revision++;
	if (outbox->listener)
		outbox->listener(event);
}

const struct event *outbox_next(const struct outbox *outbox)
{
	return STAILQ_EMPTY(&outbox->queue) ? NULL : &STAILQ_FIRST(&outbox->queue)->event;
}

void outbox_accepted(struct outbox *outbox)
{
	uint32_t sequence = outbox_next(outbox)->sequence;

	for (size_t i = 0; i < outbox->log_count; i++)
		if (outbox->log[i].sequence == sequence)
			outbox->log[i].delivery = DELIVERY_SENT;
	remove_from_queue(outbox);
	outbox->revision++;
}

struct event *outbox_copy_queue(const struct outbox *outbox, size_t *count)
{
	struct event *copy = xcalloc(outbox->queue_count, sizeof(*copy));

	*count = 0;
	for (const struct queued_event *queued = STAILQ_FIRST(&outbox->queue); queued;
	     queued = STAILQ_NEXT(queued, link))
		copy[(*count)++] = queued->event;
	return copy;
}
