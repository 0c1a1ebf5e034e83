/* A fabric's two files: its topology and its routes, each in any format that we know. */
#pragma once

#include "fabric/fabric.h"
#include "fabric/lines.h"

/* NULL with an error of the form "PATH:LINE: cause". */
struct fabric *fabric_read(const char *topology, const char *routes, progress_fn *progress,
			   struct error *error);

/* Replaces `folder`/topology and `folder`/routes, and creates the folder if it has to. */
bool fabric_save(const struct fabric *fabric, const char *folder, struct error *error);

/* The rest is for the readers. Each starts at `line`, by which its format was recognized. */

enum {
	SAVE_VERSION = 1
};

#define OTHER_FABRIC "the files are from different fabrics, or were made at different times"

enum dump_format {
	DUMP_UNKNOWN,
	DUMP_IBNETDISCOVER, /* and our saved topology */
	DUMP_SUBNET_LIST,
	DUMP_LFTS, /* dump_fts and opensm-lfts.dump */
	DUMP_FDBS,
	DUMP_SAVED_ROUTES,
};

struct fabric *topology_read(struct lines *lines, enum dump_format format, const char *line);
bool routes_read(struct fabric *fabric, struct lines *lines, enum dump_format format,
		 const char *line);

/* For a line that starts a saved file: checks its version and takes its id. */
bool dump_read_save_id(struct lines *lines, const char *line, uint64_t *id);
