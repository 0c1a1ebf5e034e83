/*
 * Copies parts of sysfs into an ordinary folder. A worker process reads, so a hanging file only
 * times out. Paths are relative to the root. Links are copied, and nothing is written through one.
 */
#pragma once

#include "cli/ctl/anonymize.h"
#include "cli/ctl/commands.h"
#include "cli/ctl/worker.h"

struct sysfs_copy {
	const struct options *options;
	int folder;
	struct anonymizer *anonymizer; /* NULL to copy as it is */
	struct worker worker;

	size_t files;
	json_object *failures; /* a list of what couldn't be read, and why */
	unsigned hangs;	       /* reads that timed out; the caller resets it for each device */
	int write_error;       /* the first errno value */
};

void copy_init(struct sysfs_copy *copy, const struct options *options, int folder,
	       json_object *failures);

struct path path_join(const char *folder, const char *name);

/*
 * Resolves `path` from the folder `base`, which must have no link in it, and copies each folder and
 * link on the way. Returns the resolved path, or an empty one if it is not a folder.
 */
struct path copy_follow(struct sysfs_copy *copy, const char *base, const char *path);

/* Copies a file or a link, or makes an empty folder. Returns whether the entry is a folder. */
bool copy_entry(struct sysfs_copy *copy, const char *folder, const char *name);
/*
 * An object with the list "names", which the caller releases. NULL for an empty path or an error.
 */
json_object *copy_list(struct sysfs_copy *copy, const char *folder);

void copy_remove_file(struct sysfs_copy *copy, const char *path);
/* Adds a file that sysfs doesn't have. It doesn't replace one that the copy has already. */
void copy_add_file(struct sysfs_copy *copy, const char *path, const char *text);

/* Copies what the daemon reads. `status` is a report on the same tree, or NULL. Counts devices. */
size_t capture_tree(struct sysfs_copy *copy, json_object *status);
