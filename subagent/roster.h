/* The names in class/infiniband, each with its reader, and which of the host's devices it is. */
#pragma once

#include "base/listing.h"
#include "health/host.h"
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

	enum pass running; /* waiting in the pool, or being read */
	bool periodic;
	bool serves_refresh;		      /* it began after the refresh was asked for */
	const struct device_reading *reading; /* NULL before and during a pass */

	enum pass wanted;
	bool wants_periodic;
	bool link_due;
	bool overtaken; /* a link check has gone before its deeper pass */
	bool owes_refresh;
	bool stuck;
	uint64_t link_states;	/* a digest, to notice a change */
	uint32_t interfaces[8]; /* the ifindexes of its first ports; polling covers any more */
	size_t interface_count;
	msec_t follow_until;
};

struct roster {
	struct host *host;
	struct settings *settings;
	struct budget budget;
	struct slot **slots;
	size_t count;
	bool unsettled; /* a device has left its name, and is not yet known to be gone */
	bool warned_of_limit;
};

/* Makes and drops slots to match the names that the settings let through. */
void roster_update(struct roster *roster, const struct listing *names);
/* Frees a slot that is no longer listed, once its pass has ended. */
void roster_drop(struct roster *roster, struct slot *slot);
/* Takes away the slot's index. */
void roster_release(struct roster *roster, struct slot *slot);

/* The slot has a reading and no index. */
void roster_arrive(struct roster *roster, struct slot *slot);
/* Gives every arriving slot its index, once each has been read or is late. True if none is left. */
bool roster_admit(struct roster *roster, struct moment now);

/* Whether a device that seems gone may yet turn out to be one that is still being read. */
bool roster_is_guessing(const struct roster *roster);

bool slot_is_late(const struct slot *slot, msec_t now);
/* How long the slot's pass has been in its present call; 0 if it isn't being read. */
msec_t slot_blocked_for(const struct slot *slot, msec_t now);
