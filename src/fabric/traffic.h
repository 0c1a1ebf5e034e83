/* Who sends to whom: lists of hosts, and patterns of pairs in stages. */
#pragma once

#include "base/error.h"
#include "fabric/names.h"
#include "fabric/path.h"

enum {
	MAX_STAGE_PAIRS = 1 << 20,
	MAX_FILE_PAIRS = 1 << 25,
	MAX_HOST_LIST = 65536,
	GAP = 0, /* a place in an order that neither sends nor receives */
};

struct hosts {
	uint16_t *lids;
	size_t count;
};

enum order {
	ORDER_TOPOLOGY,
	ORDER_NAME,
	ORDER_LID,
};

/* All the hosts of a fabric. The caller frees `lids`. */
struct hosts hosts_in_order(const struct fabric *fabric, enum order order);
/* Those in a file with a LID or a name on each line, such as opensm-ftree-ca-order.dump. */
bool hosts_read(const struct names *names, const char *path, struct hosts *hosts,
		struct error *error);
/* Keeps the hosts that a Slurm host list names. The error names those that it can't find. */
bool hosts_select(const struct names *names, const char *list, struct hosts *hosts,
		  struct error *error);

/* Calls `visit` for each name in "node[01-03,07],login1". */
bool hostlist_expand(const char *list, void (*visit)(const char *name, void *context),
		     void *context, struct error *error);

/* Either the shift pattern over `shift`, or listed pairs. */
struct traffic {
	size_t stage_count;
	struct hosts shift; /* borrowed */
	struct pair *pairs;
	size_t pair_count;
	size_t *stage_ends;
};

struct traffic traffic_shift(struct hosts hosts);
/* One stage in which every host sends to every other; fails past MAX_STAGE_PAIRS. */
bool traffic_all_pairs(struct hosts hosts, struct traffic *pattern, struct error *error);
bool traffic_read(const struct names *names, const char *path, struct traffic *pattern,
		  struct error *error);
/* For listed pairs. Adding fails past a limit; a stage without pairs is not ended. */
bool traffic_add_pair(struct traffic *pattern, struct pair pair);
void traffic_end_stage(struct traffic *pattern);
void traffic_free(struct traffic *pattern);

/* The pairs of a stage, counted from 0. They are valid until the next call. */
const struct pair *traffic_stage(struct traffic *pattern, size_t stage, size_t *count);
