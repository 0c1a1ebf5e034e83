#include "fabric/path.h"

#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"

const char *outcome_name(enum outcome outcome)
{
	static const char *const names[OUTCOME_COUNT] = {
		[OUTCOME_OK] = "ok",
		[OUTCOME_UNKNOWN_LID] = "unknown_lid",
		[OUTCOME_NO_ENTRY] = "no_entry",
		[OUTCOME_LINK_DOWN] = "link_down",
		[OUTCOME_LOOP] = "loop",
		[OUTCOME_WRONG_HOST] = "wrong_host",
		[OUTCOME_WRONG_SWITCH] = "wrong_switch",
		[OUTCOME_DETOUR] = "detour",
		[OUTCOME_NO_DATA] = "no_data",
	};

	return names[outcome];
}

size_t path_capacity(const struct fabric *fabric)
{
	/* Brent's method goes at most this far before it sees a loop. */
	return 3 * (size_t)fabric->switch_count + 4;
}

static enum outcome end_path(const struct fabric *fabric, struct path *path, enum outcome outcome,
			     uint32_t node, uint16_t lid)
{
	path->end = path_end_at(fabric, outcome, node, lid);
	return outcome;
}

/* The last link leads back to `again`. Cuts the path where it first repeats itself. */
static enum outcome end_in_loop(const struct fabric *fabric, struct path *path, uint32_t again,
				uint16_t lid)
{
	uint32_t length = 0, lowest = again, node;

	do {
		node = fabric->ports[path->links[path->hops - ++length]].node;
		lowest = MIN(lowest, node);
	} while (node != again);
	while (path->hops > length &&
	       path->links[path->hops - 1] == path->links[path->hops - 1 - length])
		path->hops--;
	return end_path(fabric, path, OUTCOME_LOOP, lowest, lid);
}

static bool is_unknown(const struct fabric *fabric, uint16_t lid)
{
	return fabric_lid_owner(fabric, lid) == NOWHERE && !fabric_may_hide_lid(fabric, lid);
}

/* A LID has no owner. One that is certainly unknown is reported before one that LMC may explain. */
static enum outcome end_at_unknown_lid(const struct fabric *fabric, struct pair pair,
				       struct path *path)
{
	if (is_unknown(fabric, pair.source))
		return end_path(fabric, path, OUTCOME_UNKNOWN_LID, NOWHERE, pair.source);
	if (is_unknown(fabric, pair.destination))
		return end_path(fabric, path, OUTCOME_UNKNOWN_LID, NOWHERE, pair.destination);
	return end_path(fabric, path, OUTCOME_NO_DATA, NOWHERE,
			fabric_lid_owner(fabric, pair.destination) == NOWHERE ? pair.destination
									      : pair.source);
}

enum outcome path_trace(const struct fabric *fabric, struct pair pair, struct path *path)
{
	uint32_t source = fabric_lid_owner(fabric, pair.source);
	uint32_t target = fabric_lid_owner(fabric, pair.destination);
	uint16_t lid = pair.destination;

	path->hops = 0;
	if (source == NOWHERE || target == NOWHERE)
		return end_at_unknown_lid(fabric, pair, path);
	if (source == target)
		return end_path(fabric, path, OUTCOME_OK, NOWHERE, lid);

	uint32_t *links = path->links, hops = 0, node = fabric->ports[source].node, mark = NOWHERE;
	enum outcome outcome;

	/* An adapter sends on its cable; a switch, from port 0, starts at its own table. */
	if (fabric->ports[source].number) {
		links[hops++] = source;
		path->hops = hops;
		outcome = path_cross(fabric, source, target);
		if (outcome != OUTCOME_FORWARDED)
			return end_path(fabric, path, outcome, NOWHERE, lid);
		node = fabric->ports[source].peer_node;
	}
	/* Brent's method: `mark` moves up after 1, 2, 4... hops, and a loop comes back to it. */
	for (uint32_t link;;) {
		outcome = path_step(fabric, node, lid, target, &link);
		links[hops] = link;
		hops += link != NOWHERE;
		if (outcome != OUTCOME_FORWARDED)
			break;
		node = fabric->ports[link].peer_node;
		if (node == mark)
			break;
		if (!(hops & (hops - 1)))
			mark = node;
	}
	path->hops = hops;
	return outcome == OUTCOME_FORWARDED ? end_in_loop(fabric, path, node, lid)
					    : end_path(fabric, path, outcome, node, lid);
}

struct far_end *path_far_ends(const struct fabric *fabric)
{
	struct far_end *far_ends = xcalloc(fabric->port_count, sizeof(*far_ends));

	for (uint32_t link = 0; link < fabric->port_count; link++) {
		const struct fabric_port *port = &fabric->ports[link];

		far_ends[link] = (struct far_end){ fabric->blank_table, 0, port->peer };
		if (!fabric_leads_to_switch(fabric, link))
			continue;
		far_ends[link].table = fabric->nodes[port->peer_node].table;
		far_ends[link].first_port = fabric->nodes[port->peer_node].first_port;
	}
	return far_ends;
}

/* Returns whether any packet has moved on. */
static bool take_hop(const struct far_end *far_ends, const uint16_t *lids, size_t count,
		     const uint32_t *links, uint32_t *next)
{
	uint32_t any = NO_LINK;

#pragma GCC unroll 4
	for (size_t i = 0; i < count; i++) {
		const struct far_end *far = &far_ends[links[i]];
		uint32_t entry = far->table[lids[i]], link = far->first_port + entry;

		next[i] = entry < ENTRY_NO_DATA ? link : NO_LINK;
		any |= next[i];
	}
	return any != NO_LINK;
}

/*
 * Each hop of a path waits for memory, since the tables don't fit in the cache. All paths take
 * their nth hop together here, so that those waits overlap, and are judged only at the end.
 */
void path_trace_batch(const struct fabric *fabric, const struct far_end *far_ends,
		      const struct pair *pairs, size_t count, struct path_batch *batch)
{
	uint32_t targets[PATH_BATCH], hops = 1, untraced = 0;
	uint16_t lids[PATH_BATCH];

	for (size_t i = 0; i < count; i++) {
		uint32_t source = fabric_lid_owner(fabric, pairs[i].source);
		uint32_t target = fabric_lid_owner(fabric, pairs[i].destination);
		bool is_valid = source != NOWHERE && target != NOWHERE && source != target;

		batch->links[0][i] = is_valid ? source : NO_LINK;
		targets[i] = is_valid ? target : NO_LINK;
		lids[i] = is_valid ? pairs[i].destination : 0;
	}
	while (take_hop(far_ends, lids, count, batch->links[hops - 1], batch->links[hops]) &&
	       hops < SHORT_PATH)
		hops++;
	for (size_t i = 0; i < count; i++) {
		uint32_t last = hops - 1;

		while (last && batch->links[last][i] == NO_LINK)
			last--;
		if (far_ends[batch->links[last][i]].port == targets[i])
			continue;
		for (uint32_t hop = 0; hop <= last; hop++)
			batch->links[hop][i] = NO_LINK;
		untraced++;
	}
	batch->hops = hops;
	batch->untraced = untraced;
}

struct fabric_label path_end_label(const struct fabric *fabric, struct path_end end)
{
	const struct fabric_node *node = end.node == NOWHERE ? NULL : &fabric->nodes[end.node];
	struct fabric_label label;

	if (end.outcome == OUTCOME_OK)
		TEXT_COPY(label.text, "delivered");
	else if (end.outcome == OUTCOME_UNKNOWN_LID)
		TEXT_FORMAT(label.text, "no port has LID %u", end.lid);
	else if (!node && end.outcome == OUTCOME_NO_DATA)
		TEXT_COPY(label.text, "the topology has no LMC");
	else if (!node)
		TEXT_COPY(label.text, "the source is cabled straight to another host");
	else if (end.outcome == OUTCOME_NO_DATA)
		TEXT_FORMAT(label.text, "the dump lacks this route of %s", node->name);
	else if (end.outcome == OUTCOME_NO_ENTRY)
		TEXT_FORMAT(label.text, "%s has no route", node->name);
	else if (end.outcome == OUTCOME_WRONG_SWITCH)
		TEXT_FORMAT(label.text, "%s takes the LID for its own", node->name);
	else if (end.outcome == OUTCOME_LINK_DOWN || end.outcome == OUTCOME_DETOUR)
		TEXT_FORMAT(label.text, "%s[%u] has no link", node->name, end.port);
	else
		TEXT_FORMAT(label.text, "%s %s",
			    link_label(fabric, node->first_port + end.port).text,
			    end.outcome == OUTCOME_LOOP ? "is part of a loop"
							: "leads to the wrong host");
	return label;
}
