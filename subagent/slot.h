/* One name in class/infiniband: its reader, the pass that is out, and the one that is wanted. */
#pragma once

#include "pool.h"
#include "sysfs/reader.h"

/* A pass that has lasted this long is not waited for. */
#define LATE_AFTER 400

struct slot {
	struct job job; /* first, so that a job leads to its slot */
	char *name;
	struct reader *reader;
	uint32_t index; /* the host's; 0 if it has none */
	bool listed;	/* otherwise it only waits for its pass to end */
	bool arriving;	/* it may be a device, and has no index yet */
	bool guessed;	/* it was late, so it has its index by name alone */
	bool doubted;	/* its device has turned up under another name; is it still here too? */

	enum read_level running; /* waiting in the pool, or being read */
	bool periodic;
	bool serves_refresh;		      /* it began after the refresh was asked for */
	const struct device_reading *reading; /* NULL before and during a pass */

	enum read_level wanted;
	bool wants_periodic;
	bool link_due;
	bool may_be_overtaken; /* a link check may go before the deeper pass that is wanted */
	bool owes_refresh;
	bool stuck;
	uint64_t link_states;	/* a digest, to notice a change */
	uint32_t interfaces[8]; /* the ifindexes of its first ports; polling covers any more */
	size_t interface_count;
	msec_t follow_until;
};

/* It arrives, and wants its identity read. */
struct slot *slot_create(const char *name, struct settings *settings, struct budget *budget);
void slot_destroy(struct slot *slot);

void slot_want(struct slot *slot, enum read_level level);
/* Submits what is wanted, if it can. In a crowd, a link check that is due goes first. */
void slot_begin(struct slot *slot, struct pool *pool, struct settings *settings, bool crowded);

bool slot_is_late(const struct slot *slot, msec_t now);
/* How long the slot's pass has been in its present call; 0 if it isn't being read. */
msec_t slot_blocked_for(const struct slot *slot, msec_t now);
