/* Who sends to whom: pairs in stages. */
#pragma once

#include "fabric/hosts.h"
#include "fabric/path.h"

enum {
	MAX_STAGE_PAIRS = 1 << 20,
	MAX_FILE_PAIRS = 1 << 25,
	MAX_ALL_PAIRS_HOSTS = 1024, /* the most whose pairs fit in a stage */
};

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
bool traffic_all_pairs(struct hosts hosts, struct traffic *pattern);
bool traffic_read(const struct names *names, const char *path, struct traffic *pattern,
		  struct error *error);
void traffic_free(struct traffic *pattern);

/* The pairs of a stage, counted from 0. They are valid until the next call. */
const struct pair *traffic_stage(struct traffic *pattern, size_t stage, size_t *count);

/* The hosts in a file with a LID or a name on each line, such as opensm-ftree-ca-order.dump. */
bool hosts_read(const struct names *names, const char *path, struct hosts *hosts,
		struct error *error);
