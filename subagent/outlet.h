/* What leaves the monitor: snapshots for requests, events for snmpd, and the state file. */
#pragma once

#include "exchange.h"
#include "health/ports/host.h"
#include "state/store.h"

struct outlet {
	struct host *host;
	struct exchange *exchange;
	struct store *store;
	/* The whole of what is served, and all that is remembered. */
	struct snapshot *(*report)(void *context);
	void (*remember)(void *context, struct saved_state *saved);
	void *context;

	uint64_t published_revision;
	uint32_t published_sequence;
	msec_t publish_at, offer_at, saved_at;
	bool offered;
};

/* Publishes now. A refresh also starts a new lifespan. */
void outlet_publish(struct outlet *outlet, bool refresh);

/* Publishes, saves and offers what is due. Returns when to call again, or 0. */
msec_t outlet_run(struct outlet *outlet, msec_t now);

/* Takes the offered event off the queue if snmpd has accepted it. Part of outlet_run(). */
void outlet_take_acceptance(struct outlet *outlet, msec_t now);

bool outlet_is_unsaved(const struct outlet *outlet);
/* Saves what is not saved, by the deadline. */
void outlet_flush(struct outlet *outlet, msec_t deadline);
