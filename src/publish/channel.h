/* What passes between the loop, which never waits, and the threads that answer requests. */
#pragma once

#include "model/snapshot.h"

/* The loop publishes by then, whatever is still being read. A request waits a little longer. */
#define REFRESH_DEADLINE 430

enum session_state {
	SESSION_WAITING, /* for snmpd */
	SESSION_CONNECTED,
	SESSION_FAILED, /* for good; the reason has been logged */
};

struct channel;

struct channel *channel_create(int loop_wakeup, int snmp_wakeup);

enum session_state channel_session(const struct channel *channel);

/* For the loop. */

/* When a request first found the snapshot expired; 0 if none is waiting. */
msec_t channel_refresh_wanted(struct channel *channel);
/* Takes over the snapshot. A refresh starts a new lifespan, and ends the wait. */
void channel_publish(struct channel *channel, struct snapshot *snapshot, bool refresh, msec_t now);
/* Whether a request would be answered from the published snapshot. */
bool channel_is_serving(struct channel *channel, msec_t now);
/* Ends the lifespan. */
void channel_expire(struct channel *channel);

/* One event is with the SNMP thread at a time: a burst would deadlock us and snmpd. */
void channel_offer(struct channel *channel, const struct event *event);
/* True once for each offered event, when snmpd has accepted it. */
bool channel_take_acceptance(struct channel *channel);

/* For the SNMP thread. */

/*
 * A snapshot to answer from, for the caller to release. `on_event` is called when an event is
 * offered during the wait for a refresh, and may be NULL.
 */
struct snapshot *channel_snapshot(struct channel *channel, void (*on_event)(void *), void *context);
/* Copies the offered event, if there is one. */
bool channel_offered(struct channel *channel, struct event *event);
void channel_accept(struct channel *channel);
/* A failed session stays so. */
void channel_set_session(struct channel *channel, enum session_state state);
