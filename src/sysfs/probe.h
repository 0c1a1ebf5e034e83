/*
 * Every access to one device's sysfs. Any of them can fail or hang, so the probe backs off from
 * failing files, logs each once, and shows other threads how long the present call has lasted.
 * A folder is relative to the device's own or, if it begins with '/', to the root of the tree.
 */
#pragma once

#include "base/clock.h"
#include "base/listing.h"
#include "sysfs/budget.h"
#include "sysfs/parse.h"
#include "sysfs/stamp.h"

#define FOLDER_SIZE 320

struct probe {
	char *root, *path;
	bool live; /* the tree is this kernel's own */
	struct budget *budget;
	_Atomic msec_t last_progress; /* when a call last returned */

	/* Since probe_begin(). */
	unsigned answered, refused; /* reads that gave text; that failed, said N/A or rest */
	unsigned errors;	    /* for rdmaReadErrors */
	int last_error;
	bool starved; /* we ran out of descriptors, which says nothing about the device */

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
bool probe_read(struct probe *probe, const char *folder, const char *name, int *held,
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
bool probe_changed(struct probe *probe, const char *folder, int held, struct stamp *stamp);
/* A descriptor that spares probe_changed() the path, or NOT_HELD. It won't show a replacement. */
int probe_hold_folder(struct probe *probe, const char *folder);

/* Tries every failing file again at its next turn, when there is reason to hope. */
void probe_forgive(struct probe *probe);
/* Whether nothing has been said about this name yet; for a warning that is given once. */
bool probe_first_complaint(struct probe *probe, const char *folder, const char *name);
