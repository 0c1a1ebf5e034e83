/* Lists of hosts, each by a LID. The caller frees `lids`. */
#pragma once

#include "base/error.h"
#include "fabric/names.h"

enum {
	MAX_HOST_LIST = 65536,
	GAP = 0, /* a place in an order that neither sends nor receives */
};

struct hosts {
	uint16_t *lids;
	size_t count; /* with the gaps */
};

enum order {
	ORDER_TOPOLOGY,
	ORDER_NAME,
	ORDER_LID,
};

/* All the hosts of a fabric. */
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
