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
 * Copies the folders and links on the way from `base`, which has no link in it, to `path`.
 * Returns where that leads, which is empty if that is no folder.
 */
struct path copy_follow(struct sysfs_copy *copy, const char *base, const char *path);

/* Copies a file or a link, or makes a folder; only then does it return true. */
bool copy_entry(struct sysfs_copy *copy, const char *folder, const char *name);
/* An object with the list "names", for the caller to put. NULL for an empty path. */
json_object *copy_list(struct sysfs_copy *copy, const char *folder);

/* Adds a file that sysfs doesn't have. It doesn't replace one that the copy has already. */
void copy_add_file(struct sysfs_copy *copy, const char *path, const char *text);

/* Copies what the daemon reads. `status` is a report on the same tree, or NULL. Counts devices. */
size_t capture_tree(struct sysfs_copy *copy, json_object *status);
