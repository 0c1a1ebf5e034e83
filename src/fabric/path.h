/* Traces packets through the forwarding tables. */
#pragma once

#include "fabric/fabric.h"

enum outcome {
	OUTCOME_OK,
	OUTCOME_UNKNOWN_LID,
	OUTCOME_NO_ENTRY,
	OUTCOME_LINK_DOWN,
	OUTCOME_LOOP,
	OUTCOME_WRONG_HOST,
	OUTCOME_WRONG_SWITCH,
	OUTCOME_DETOUR,	 /* link_down, but adaptive routing has another way */
	OUTCOME_NO_DATA, /* neither delivered nor undeliverable: the dumps don't say */
	OUTCOME_COUNT,
	OUTCOME_FORWARDED = OUTCOME_COUNT, /* of one hop only: it reached another switch */
};

const char *outcome_name(enum outcome outcome);

/* Whether a pair with this outcome is undeliverable. */
static inline bool outcome_is_loss(enum outcome outcome)
{
	return outcome != OUTCOME_OK && outcome != OUTCOME_DETOUR && outcome != OUTCOME_NO_DATA;
}

struct pair {
	uint16_t source, destination;
};

/* How and where a path ends. */
struct path_end {
	uint32_t node; /* the switch to blame, in a loop that of lowest GUID; or NOWHERE */
	uint16_t lid;  /* the destination, or the LID that is unknown */
	uint8_t port;  /* the switch's entry for it */
	uint8_t outcome;
};

struct path {
	uint32_t *links; /* the caller's, with room for path_capacity() */
	uint32_t hops;
	struct path_end end;
};

size_t path_capacity(const struct fabric *fabric);
enum outcome path_trace(const struct fabric *fabric, struct pair pair, struct path *path);

/* What path_trace_batch() needs of a link's far end, packed so that a hop takes one look-up. */
struct far_end {
	const uint8_t *table; /* the fabric's blank_table if the far end is no switch */
	uint32_t first_port, port;
};

/* By link. To be freed. */
struct far_end *path_far_ends(const struct fabric *fabric);

enum {
	PATH_BATCH = 64,
	SHORT_PATH = 10,
	NO_LINK = 0, /* the first node's port 0, which has no cable */
};

/* Each column is a path, filled up with NO_LINK. */
struct path_batch {
	uint32_t hops, untraced;
	uint32_t links[SHORT_PATH + 1][PATH_BATCH];
};

/*
 * The fast way to trace up to PATH_BATCH pairs. It finds only short paths that are delivered from
 * one adapter to another; any other pair is `untraced`, gets no link, and needs path_trace().
 */
void path_trace_batch(const struct fabric *fabric, const struct far_end *far_ends,
		      const struct pair *pairs, size_t count, struct path_batch *batch);

/* "leaf002[6] has no link" */
struct fabric_label path_end_label(const struct fabric *fabric, struct path_end end);

/* What becomes of a packet for the port `target` that is sent on `link`. */
static inline enum outcome path_cross(const struct fabric *fabric, uint32_t link, uint32_t target)
{
	const struct fabric_port *port = &fabric->ports[link];

	if (port->peer == target)
		return OUTCOME_OK;
	if (port->peer == NOWHERE)
		return OUTCOME_LINK_DOWN;
	return fabric->nodes[port->peer_node].table ? OUTCOME_FORWARDED : OUTCOME_WRONG_HOST;
}

/* What a switch does with a packet for `lid`. `*link` is NOWHERE unless it crosses a cable. */
static inline enum outcome path_step(const struct fabric *fabric, uint32_t node, uint16_t lid,
				     uint32_t target, uint32_t *link)
{
	uint32_t first_port = fabric->nodes[node].first_port;
	uint8_t entry = fabric->nodes[node].table[lid];

	*link = NOWHERE;
	if (entry >= ENTRY_NO_DATA)
		return entry == ENTRY_NONE ? OUTCOME_NO_ENTRY : OUTCOME_NO_DATA;
	if (entry == 0)
		return first_port == target ? OUTCOME_OK : OUTCOME_WRONG_SWITCH;
	enum outcome outcome = path_cross(fabric, first_port + entry, target);

	if (outcome != OUTCOME_LINK_DOWN)
		*link = first_port + entry;
	return outcome;
}

static inline struct path_end path_end_at(const struct fabric *fabric, enum outcome outcome,
					  uint32_t node, uint16_t lid)
{
	return (struct path_end){ node, lid, node == NOWHERE ? 0 : fabric->nodes[node].table[lid],
				  (uint8_t)outcome };
}
