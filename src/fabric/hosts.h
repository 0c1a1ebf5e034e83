/* Finds hosts by name, puts them in order, and selects among them. */
#pragma once

#include "base/error.h"
#include "fabric/fabric.h"

struct name {
	char *text;
	uint32_t port;
};

/*
 * Finds ports by what people call them, in any case: a node's whole name ("node01.hpc mlx5_0"),
 * that with a port ("node01.hpc mlx5_0/1"), its first word, or that without a domain. A node
 * that has been renamed also goes by its description.
 */
struct names {
	const struct fabric *fabric;
	struct name *index;
	size_t count;
};

struct names names_build(const struct fabric *fabric);
void names_free(struct names *names);

/* The ports with a LID that go by `text`, in the fabric's order. */
const struct name *names_find(const struct names *names, const char *text, size_t *count);

/* A LID in decimal or after "0x", known to the fabric or not, or a name that only one port has. */
bool names_resolve(const struct names *names, const char *text, uint16_t *lid, struct error *error);

enum {
	MAX_HOST_LIST = 65536,
	GAP = 0, /* a place in an order that neither sends nor receives */
};

/* Each host by a LID. The caller frees `lids`. */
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
