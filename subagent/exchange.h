/* All that passes between the monitor and the SNMP thread. Neither can hold up the other. */
#pragma once

#include "model/snapshot.h"

/* The monitor publishes by then, whatever is still being read. A request waits a little longer. */
#define REFRESH_DEADLINE 430

struct exchange;

/* `monitor_wakeup` rings for a wanted refresh and an accepted event. */
struct exchange *exchange_create(int monitor_wakeup, int snmp_wakeup);

/* For the monitor. */

/* When a request first found the snapshot expired; 0 if none is waiting. */
msec_t exchange_refresh_wanted(struct exchange *exchange);
/* Lets go of the expired snapshot, if there is time. The refreshed one must follow at once. */
void exchange_retire(struct exchange *exchange);
/* Takes over the snapshot. A refresh starts a new lifespan, and ends the wait. */
void exchange_publish(struct exchange *exchange, struct snapshot *snapshot, bool refresh,
		      msec_t now);
/* Whether a request would be answered from the published snapshot. */
bool exchange_is_serving(struct exchange *exchange, msec_t now);
/* Ends the lifespan. */
void exchange_expire(struct exchange *exchange);

/* One event is with the SNMP thread at a time: a burst would deadlock us and snmpd. */
void exchange_offer(struct exchange *exchange, const struct event *event);
/* True once for each offered event, when snmpd has accepted it. */
bool exchange_take_acceptance(struct exchange *exchange);

/* For the SNMP thread. */

/*
 * A snapshot to answer from, for the caller to release. `meanwhile` is called when an event is
 * offered during the wait for a refresh, and may be NULL.
 */
struct snapshot *exchange_snapshot(struct exchange *exchange, void (*meanwhile)(void *),
				   void *context);
/* Copies the offered event, if there is one. */
bool exchange_offered(struct exchange *exchange, struct event *event);
void exchange_accept(struct exchange *exchange);
