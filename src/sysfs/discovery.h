/* Which devices there are. This never looks inside one, so no device can hold it up. */
#pragma once

#include <sys/stat.h>

#include "base/listing.h"

#define CLASS_FOLDER "class/infiniband"

struct discovery {
	char *folder;
	DIR *stream;	      /* the folder, or NULL */
	struct stat opened;   /* its status then, to notice that another has taken its name */
	struct listing names; /* filters aside */
	int error; /* ENOENT leaves no names; any other errno value leaves the last ones */
};

void discovery_init(struct discovery *discovery, const char *root);
void discovery_free(struct discovery *discovery);

/* Whether the names or the error have changed. The folder stays open until discovery_close(). */
bool discovery_update(struct discovery *discovery);
void discovery_close(struct discovery *discovery);

/* Whether `root` is the running kernel's sysfs, so that uname and netlink speak of its devices. */
bool discovery_is_live(const char *root);
