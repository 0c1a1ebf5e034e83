#include "sysfs/stamp.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/clock.h"

/* Some file systems keep times to the second, so a later change could get the same stamp. */
#define SETTLES_SECONDS 2

bool stamp_update(struct stamp *stamp, int fd, const char *path)
{
	const struct stamp old = *stamp;
	struct stat status;

	if (fd >= 0 ? !fstat(fd, &status) : !stat(path, &status))
		*stamp = (struct stamp){
			.inode = status.st_ino,
			.changed = status.st_ctim,
			.trusted = llabs(clock_wall_seconds() - status.st_ctime) >= SETTLES_SECONDS,
		};
	else if (errno == ENOENT || errno == ENOTDIR)
		*stamp = (struct stamp){ .trusted = true };
	else
		*stamp = (struct stamp){ .inode = MAX(old.inode, 1) };
	return !old.trusted || old.inode != stamp->inode ||
	       old.changed.tv_sec != stamp->changed.tv_sec ||
	       old.changed.tv_nsec != stamp->changed.tv_nsec;
}
