/* Which devices there are. This never looks inside one, so no device can hold it up. */
#pragma once

#include "base/listing.h"
#include "sysfs/stamp.h"

#define CLASS_FOLDER "class/infiniband"

/*
 * Lists the class folder's entries, filters aside. Returns 0 or an errno value; with no such
 * folder that is ENOENT, and the listing is empty.
 */
int discovery_list(const char *root, struct listing *devices);

/* Whether the class folder may have changed since the stamp, which the kernel's always may. */
bool discovery_changed(const char *root, struct stamp *stamp);

/* Whether `root` is the running kernel's sysfs, so that uname and netlink speak of its devices. */
bool discovery_is_live(const char *root);
