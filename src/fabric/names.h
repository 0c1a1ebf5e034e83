/* What users call ports: names, LIDs, and host lists. */
#pragma once

#include "base/error.h"
#include "base/listing.h"
#include "fabric/fabric.h"

#define MAX_HOST_LIST 65536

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

/* Adds each name in "node[01-03,07],login1" to `names`, in that order. */
bool hostlist_expand(const char *list, struct listing *names, struct error *error);
