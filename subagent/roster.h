/* The names in class/infiniband, each with its slot, and which of the host's devices it is. */
#pragma once

#include "base/listing.h"
#include "health/ports/host.h"
#include "slot.h"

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
