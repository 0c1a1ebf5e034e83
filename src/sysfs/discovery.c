#include "sysfs/discovery.h"

#include <errno.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/vfs.h>

#include "base/alloc.h"

void discovery_init(struct discovery *discovery, const char *root)
{
	*discovery = (struct discovery){ .folder = xasprintf("%s/" CLASS_FOLDER, root) };
}

void discovery_free(struct discovery *discovery)
{
	listing_clear(&discovery->names);
	free(discovery->folder);
}

bool discovery_update(struct discovery *discovery)
{
	struct listing found = { 0 };
	int error = listing_read(&found, discovery->folder);
	bool changed = error != discovery->error;

	discovery->error = error;
	if (error && error != ENOENT)
		return changed;
	changed |= !listing_equal(&found, &discovery->names);
	listing_clear(&discovery->names);
	discovery->names = found;
	return changed;
}

bool discovery_is_live(const char *root)
{
	struct statfs status;

	return !statfs(root, &status) && status.f_type == SYSFS_MAGIC;
}
