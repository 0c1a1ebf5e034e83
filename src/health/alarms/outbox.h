/* Events: their sequence numbers, the log of the last ones, and the queue of those to send. */
#pragma once

#include <sys/queue.h>

#include "model/saved_state.h"

struct outbox {
	uint32_t last_sequence;
	uint64_t suppressed, dropped;
	/* Counts every change to the outbox or the alarms; the publisher saves when it grows. */
	uint64_t revision;

	struct event log[LOG_SIZE]; /* oldest first */
	size_t log_count;
	STAILQ_HEAD(, queued_event) queue;
	size_t queue_count;
	bool held; /* the queue may be another machine's, so nothing is sent yet */

	void (*listener)(const struct event *event); /* told of each new event; may be NULL */
};

void outbox_init(struct outbox *outbox, const struct saved_state *saved);
/* Empties the queue and the log. The numbers go on. */
void outbox_discard(struct outbox *outbox);
void outbox_free(struct outbox *outbox);
void outbox_save(const struct outbox *outbox, struct saved_state *saved);

/* Numbers the event, logs it, and queues or counts it as its `delivery` says. */
void outbox_post(struct outbox *outbox, struct event *event);

/* The oldest event that snmpd has not accepted, or NULL. */
const struct event *outbox_next(const struct outbox *outbox);
void outbox_accepted(struct outbox *outbox);
/* The caller frees it. */
struct event *outbox_copy_queue(const struct outbox *outbox, size_t *count);
