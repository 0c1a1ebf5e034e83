/*
 * Every access to one device's sysfs. Any of them can fail or hang, so the probe backs off from
 * failing files, logs each once, and shows other threads how long the present call has lasted.
 * A folder is relative to the device's own or, if it begins with '/', to the root of the tree.
 */
#pragma once

#include <sys/types.h>

#include "base/clock.h"
#include "base/listing.h"
#include "sysfs/budget.h"
#include "sysfs/parse.h"

#define FOLDER_SIZE 320

/*
 * What stat() last said of a folder. In a tree of plain files it changes when a name is added,
 * removed or replaced; in the kernel's sysfs, only when the folder itself is replaced.
 */
struct stamp {
	ino_t inode; /* 0 if there is no such folder */
	struct timespec changed;
	bool trusted; /* old enough that a further change would give another stamp */
};

struct probe {
	char *root, *path;
	bool live; /* the tree is the running kernel's sysfs */
	struct budget *budget;
	_Atomic msec_t last_progress; /* when a call last returned */
	_Atomic bool in_netdev;	      /* the present call reads a netdev's file */

	/* Since probe_begin(). */
	unsigned answered;	 /* reads that gave text */
	unsigned refused;	 /* reads that failed, said N/A, or were skipped during a backoff */
	unsigned errors;	 /* for rdmaReadErrors */
	bool out_of_descriptors; /* which says nothing about the device */

	int last_error; /* of the latest failed read; probe_begin() keeps it */

	struct failure *failures;
	size_t failure_count;
	char open_folder[FOLDER_SIZE];
	int open_folder_fd;
};

void probe_init(struct probe *probe, const char *root, const char *device, struct budget *budget);
void probe_free(struct probe *probe);
void probe_begin(struct probe *probe);
void probe_end(struct probe *probe);

/*
 * False if the file is absent, fails, or doesn't parse. With `held`, the file stays open there
 * while the budget allows; the caller releases it when the folder's stamp changes.
 */
bool probe_read(struct probe *probe, const char *folder, const char *name, struct held_file *held,
		attribute_parser *parse, void *out);
/* Clean text, cut to fit; empty if there is none. */
void probe_text(struct probe *probe, const char *folder, const char *name, char *out, size_t size);
/* The same for a file whose failing is normal, so that it is neither counted nor logged. */
void probe_optional_text(struct probe *probe, const char *folder, const char *name, char *out,
			 size_t size);
/* Where `name` leads, also if it is a link that dangles; NULL if absent. The caller frees it. */
char *probe_link(struct probe *probe, const char *name);
/* Returns 0 or an errno value. */
int probe_list(struct probe *probe, const char *folder, struct listing *listing);
/* Updates the stamp, and tells whether the folder may have changed since the last time. */
bool probe_changed(struct probe *probe, const char *folder, struct stamp *stamp);
/* Whether the file is held, and a read of it can't give the content of a file since replaced. */
bool probe_is_current(struct probe *probe, const struct held_file *held);

/* Tries every failing file again at its next read. */
void probe_reset_backoff(struct probe *probe);
/* True only at the first call for this name; for a message that is logged once. */
bool probe_log_once(struct probe *probe, const char *folder, const char *name);
