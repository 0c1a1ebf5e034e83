#include "health/alarms/outbox.h"

#include <stdlib.h>

#include "base/alloc.h"

struct queued_event {
	STAILQ_ENTRY(queued_event) link;
	struct event event;
};

static void add_to_log(struct outbox *outbox, const struct event *event)
{
	if (outbox->log_count == LOG_SIZE)
		ARRAY_REMOVE(outbox->log, outbox->log_count, 0);
	outbox->log[outbox->log_count++] = *event;
}

static void add_to_queue(struct outbox *outbox, const struct event *event)
{
	struct queued_event *queued = xcalloc(1, sizeof(*queued));

	queued->event = *event;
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

void outbox_init(struct outbox *outbox, const struct saved_state *saved)
{
	STAILQ_INIT(&outbox->queue);
	outbox->last_sequence = saved->last_sequence;
	outbox->suppressed = saved->events_suppressed;
	outbox->dropped = saved->events_dropped;
	for (size_t i = 0; i < saved->log_count; i++)
		add_to_log(outbox, &saved->log[i]);
	for (size_t i = 0; i < saved->queue_count; i++)
		add_to_queue(outbox, &saved->queue[i]);
}

void outbox_free(struct outbox *outbox)
{
	while (outbox_next(outbox))
		remove_from_queue(outbox);
}

void outbox_save(const struct outbox *outbox, struct saved_state *saved)
{
	saved->last_sequence = outbox->last_sequence;
	saved->events_suppressed = outbox->suppressed;
	saved->events_dropped = outbox->dropped;
	saved->log = xcopy(outbox->log, outbox->log_count, sizeof(*outbox->log));
	saved->log_count = outbox->log_count;
	for (const struct queued_event *queued = STAILQ_FIRST(&outbox->queue); queued;
	     queued = STAILQ_NEXT(queued, link))
		*ARRAY_APPEND(saved->queue, saved->queue_count) = queued->event;
}

void outbox_post(struct outbox *outbox, struct event *event)
{
	/* The log is served in the order of its numbers, so it starts again when they do. */
	if (outbox->last_sequence == UINT32_MAX)
		outbox->log_count = outbox->last_sequence = 0;
	event->sequence = ++outbox->last_sequence;
	add_to_log(outbox, event);
	if (event->delivery == DELIVERY_QUEUED)
		add_to_queue(outbox, event);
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
