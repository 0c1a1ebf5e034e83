/* What leaves the loop: snapshots for requests, events for snmpd, and the state file. */
#pragma once

#include "collect/collector.h"
#include "publish/channel.h"
#include "state/store.h"

struct publisher;

/* Publishes the first snapshot. */
struct publisher *publisher_create(struct collector *collector, struct channel *channel,
				   struct store *store);

/* Refreshes, publishes, saves and offers what is due. Call it last in each turn. */
void publisher_run(struct publisher *publisher, struct schedule *schedule);

/* Waits for snmpd's answer to the offered event, which would else be sent again after a restart. */
void publisher_await_acceptance(struct publisher *publisher, msec_t deadline);
/* Saves for the last time, by the deadline. */
void publisher_flush(struct publisher *publisher, msec_t deadline);
