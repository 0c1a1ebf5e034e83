/* Puts hosts in order, and selects among them. */
#pragma once

#include "fabric/names.h"

enum {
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
/* Keeps the hosts that a Slurm host list names. The error names those that it can't find. */
bool hosts_select(const struct names *names, const char *list, struct hosts *hosts,
		  struct error *error);
