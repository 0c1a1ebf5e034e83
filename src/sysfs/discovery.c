#include "sysfs/discovery.h"

#include <errno.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>

int discovery_list(const char *root, struct listing *devices)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/" CLASS_FOLDER, root);
	int error = listing_read(devices, path);

	if (error == ENOENT)
		listing_clear(devices);
	return error;
}

bool discovery_changed(const char *root, struct stamp *stamp)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/" CLASS_FOLDER, root);
	bool changed = stamp_update(stamp, -1, path);

	if (changed && discovery_is_live(root))
		stamp->trusted = false;
	return changed;
}

bool discovery_is_live(const char *root)
{
	struct statfs status;

	return !statfs(root, &status) && status.f_type == SYSFS_MAGIC;
}
