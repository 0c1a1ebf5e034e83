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

static int compare_marks(const void *a, const void *b)
{
	uint32_t left = ((const struct saved_mark *)a)->number;
	uint32_t right = ((const struct saved_mark *)b)->number;

	return (left > right) - (left < right);
}

void marks_sort(struct saved_mark *marks, size_t count)
{
	if (count)
		qsort(marks, count, sizeof(*marks), compare_marks);
}

bool marks_have(const struct saved_mark *marks, size_t count, uint32_t number)
{
	return count &&
	       bsearch(&(struct saved_mark){ number }, marks, count, sizeof(*marks), compare_marks);
}

/* The state file of release 0.1.0 has no marks, and only the text tells why an alarm ended. */
static struct event restore(struct event event, const struct saved_state *saved)
{
	bool unwatched = marks_have(saved->unwatched, saved->unwatched_count, event.sequence) ||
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
	/* Later events may have overtaken these, and the reset stands for them all. */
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

/* An event that is both in the queue and in the log gets one mark. */
static void mark_unwatched(const struct event *events, size_t count, struct saved_state *saved)
{
	size_t sorted = saved->unwatched_count;

	for (size_t i = 0; i < count; i++)
		if (events[i].clear_reason == CLEAR_NOT_WATCHED &&
		    !marks_have(saved->unwatched, sorted, events[i].sequence))
			ARRAY_APPEND(saved->unwatched, saved->unwatched_count)->number =
				events[i].sequence;
	marks_sort(saved->unwatched, saved->unwatched_count);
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

bool outbox_has_clear(const struct outbox *outbox)
{
	const struct queued_event *queued = STAILQ_FIRST(&outbox->queue);

	while (queued && queued->event.type != EVENT_CLEAR)
		queued = STAILQ_NEXT(queued, link);
	return queued != NULL;
}

struct event *outbox_clears_of_sent_raises(const struct outbox *outbox, size_t *count)
{
	const struct queued_event *queued;
	struct saved_mark *unsent = NULL;
	struct event *clears = NULL;
	size_t unsent_count = 0;

	for (queued = STAILQ_FIRST(&outbox->queue); queued; queued = STAILQ_NEXT(queued, link))
		if (queued->event.type == EVENT_RAISE)
			ARRAY_APPEND(unsent, unsent_count)->number = queued->event.alarm_id;
	marks_sort(unsent, unsent_count);
	*count = 0;
	for (queued = STAILQ_FIRST(&outbox->queue); queued; queued = STAILQ_NEXT(queued, link))
		if (queued->event.type == EVENT_CLEAR &&
		    !marks_have(unsent, unsent_count, queued->event.alarm_id))
			*ARRAY_APPEND(clears, *count) = queued->event;
	free(unsent);
	return clears;
}
