#include "sysfs/discovery.h"

#include <errno.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/vfs.h>

#include "base/alloc.h"
#include "base/file.h"

void discovery_init(struct discovery *discovery, const char *root)
{
	*discovery = (struct discovery){ .folder = xasprintf("%s/" CLASS_FOLDER, root) };
}

void discovery_close(struct discovery *discovery)
{
	if (discovery->stream)
		closedir(discovery->stream);
	discovery->stream = NULL;
}

void discovery_free(struct discovery *discovery)
{
	discovery_close(discovery);
	listing_clear(&discovery->names);
	free(discovery->folder);
}

/* This runs each link-interval, so it saves opening the folder and copying its names. */
static bool is_unchanged(const struct discovery *discovery)
{
	struct stat now;

	return discovery->stream && !discovery->error && !stat(discovery->folder, &now) &&
	       is_same_inode(&now, &discovery->opened) &&
	       listing_is_current(&discovery->names, discovery->stream);
}

/* Returns 0 or an errno value. */
static int open_and_list(struct discovery *discovery, struct listing *found)
{
	discovery_close(discovery);
	discovery->stream = opendir(discovery->folder);
	if (!discovery->stream || fstat(dirfd(discovery->stream), &discovery->opened))
		return errno;
	return listing_read_open(found, discovery->stream);
}

bool discovery_update(struct discovery *discovery)
{
	if (is_unchanged(discovery))
		return false;
	struct listing found = { 0 };
	int error = open_and_list(discovery, &found);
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
