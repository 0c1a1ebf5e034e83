/* The names in class/infiniband, and which of the host's devices each one is. */
#pragma once

#include "base/listing.h"
#include "base/watchdog.h"
#include "collect/poller.h"
#include "health/ports/host.h"
#include "sysfs/reader.h"

enum entry_state {
	ENTRY_NEW,		/* it has not been read yet */
	ENTRY_AWAITING_INDEX,	/* it has a reading, which stays as it is until then */
	ENTRY_ATTACHED_BY_NAME, /* its first read is slow, so its name is all that we know */
	ENTRY_ATTACHED,
	ENTRY_DETACHED, /* there is no device behind the name, or no room for one */
	ENTRY_REMOVED,	/* the name has left; the entry goes when its read has ended */
};

struct device_entry {
	struct poller poller; /* must be first: we cast from it to the entry */
	char *name;
	struct reader *reader;
	enum entry_state state;
	uint32_t index;	  /* the host's; 0 if it has none */
	bool unconfirmed; /* its device was seen under another name too, so it is read again */
	bool hangs;	  /* the read under way hangs, and its result will be dropped */
	bool stuck;	  /* from a hang until it has been read whole again */
	struct watchdog watchdog;

	/* From its last reading. */
	uint64_t link_states;	/* a digest, to notice a change */
	uint32_t interfaces[8]; /* of its first ports and bond members; polling covers the rest */
	size_t interface_count;
};

struct device_list {
	struct host *host;
	struct settings *settings;
	struct budget budget;
	msec_t epoch; /* of every read_plan */
	struct device_entry **entries;
	size_t count;
	bool unreconciled; /* host_reconcile() is due: after a start, a reload or a detach */
	bool warned_of_limit;
};

/* Adds and removes entries to match the names that the settings let through. */
void device_list_update(struct device_list *list, const struct listing *names, msec_t now);
/* Frees the removed entries that are no longer in the pool. */
void device_list_purge(struct device_list *list, struct pool *pool);

/* Hands the entry's new reading to the host, or keeps it until the entry has an index. */
void device_list_observe(struct device_list *list, struct device_entry *entry, struct moment now);
/*
 * Gives indexes to all entries that wait for one, together, once no read is pending that could
 * change who gets which. If the list is `complete`, the host's devices that have no entry are then
 * marked as gone. Returns host_reconcile()'s result, or false if that was not called.
 */
bool device_list_attach(struct device_list *list, bool complete, struct moment now);
