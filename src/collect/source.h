/*
 * A source of data: the ports, ethtool, the cards, the fabric or the GPUs. It gets its data on
 * other threads, hands it to its rules in src/health, and adds its rows to the snapshot. These
 * functions run on the loop's thread. Only the first `configure` and `stop` may block.
 */
#pragma once

#include "base/error.h"
#include "base/loop.h"
#include "health/ports/host.h"

struct source {
	/* Returns the `self` of the other functions. `configure` follows. */
	void *(*create)(struct host *host, const struct saved_state *saved, struct loop *loop);
	/* At the start and at each reload. The settings last until the next call has returned. */
	void (*configure)(void *self, struct settings *settings, msec_t now);
	/* In each turn: takes results, applies rules, starts work, and says when to run again. */
	void (*run)(void *self, struct loop *loop);
	/* Adds to a snapshot that already has the devices, ports and alarms. */
	void (*report)(void *self, struct snapshot *snapshot);

	/* The rest may be NULL. */

	/* The first starts reading fresh values for a request; the second says if they are in. */
	void (*refresh)(void *self);
	bool (*is_refreshed)(void *self);
	/* Adds what must survive a restart. */
	void (*save)(void *self, struct saved_state *saved);
	/* Ends a latched alarm of that scope for an operator, or says why it can't. */
	bool (*clear)(void *self, const struct alarm *alarm, struct moment now,
		      struct error *error);
	enum alarm_scope scope;
	/* Drops what was learned of that entity. False if it has none of that name. */
	bool (*forget)(void *self, const char *name, struct moment now);
	/* Ends that entity's alarms on past errors. False likewise. */
	bool (*repaired)(void *self, const char *name, struct moment now);
	/* Lets go of its devices until then, so that they can be reset. False if it is off. */
	bool (*release)(void *self, msec_t until);
	/* Before the last save. False if a thread is still inside a library at the deadline. */
	bool (*stop)(void *self, msec_t deadline);
};

extern const struct source port_source, ethtool_source, card_source, gpu_source, fabric_source;
