/*
 * The output of dump_fts, and opensm-lfts.dump. Both leave out the LIDs without a route, so only a
 * whole table tells which they are.
 *
 *   Unicast lids [0x0-0x18] of switch DR path slid 0; dlid 0; 0,1 guid 0x2c90300200040 (leaf004):
 *   0x0001 005 : (Channel Adapter portguid 0x0002c90300100011: 'node0001 mlx5_0')
 *   24 valid lids dumped
 */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "fabric/formats.h"

/* A switch hands out its table in blocks of this many LIDs. */
enum {
	BLOCK = 64,
	BLOCKS = (MAX_LID + 1) / BLOCK
};

struct reader {
	struct tables *tables;
	struct fabric *fabric;
	struct lines *lines;

	/* Of the current table. */
	uint64_t first_lid, top_lid;
	bool from_dump_fts;

	bool *owner_checked;	/* by LID */
	struct table *ended;	/* by node */
	uint16_t *top_lids;	/* by node */
	bool (*unread)[BLOCKS]; /* by node; NULL until dump_fts warns of one */
	uint64_t highest_top_lid, omitted_lid;
	uint32_t unread_blocks;
};

/* By the warnings so far. */
static bool is_unread(const struct reader *reader, const struct fabric_node *node, uint64_t lid)
{
	return reader->unread && node && lid <= MAX_LID &&
	       reader->unread[node - reader->fabric->nodes][lid / BLOCK];
}

static bool read_header(struct reader *reader, const char *line)
{
	uint64_t first, top, guid, lid;
	const char *rest = match(line, "Unicast lids [0x%x-0x%x] of switch ", &first, &top);

	if (!rest)
		rest = match(line, "Unicast lids [%d-%d] of switch ", &first, &top);
	if (!rest || top > MAX_LID || !match(strstr(rest, "guid"), "guid 0x%x (", &guid))
		return lines_reject(reader->lines, "a table's header with LIDs and a GUID");
	if (reader->tables->current.open)
		return lines_fail(
			reader->lines,
			"the table above is truncated: it lacks its \"lids dumped\" line");
	reader->first_lid = first;
	reader->top_lid = top;
	reader->from_dump_fts = false;
	return tables_open(reader->tables, guid) &&
	       (!match(rest, "Lid %d", &lid) || tables_check_own_lid(reader->tables, lid));
}

/* Every table repeats who has each LID, so the first that tells is enough. */
static bool check_owner(struct reader *reader, uint64_t lid, const char *comment)
{
	const struct fabric *fabric = reader->fabric;
	uint64_t guid;

	if (lid >= fabric->lid_limit || reader->owner_checked[lid] ||
	    !match(strstr(comment, "portguid"), "portguid 0x%x", &guid))
		return true;
	reader->owner_checked[lid] = true;

	uint32_t owner = fabric->lid_owners[lid];

	if (owner == NOWHERE || !guid || !fabric->ports[owner].guid ||
	    fabric->ports[owner].guid == guid)
		return true;
	return lines_fail(reader->lines,
			  "LID %" PRIu64 " is port 0x%016" PRIx64 " here, but %s (0x%016" PRIx64
			  ") in the topology; " OTHER_FABRIC,
			  lid, guid, fabric_node_of(fabric, owner)->name,
			  fabric->ports[owner].guid);
}

static bool read_row(struct reader *reader, const char *line)
{
	uint64_t lid, port;
	const char *comment = scan_route(line, &lid, &port);

	if (!comment || (*comment && !strchr(" \t", *comment)) || reader->lines->unterminated)
		return lines_reject(reader->lines, "a LID and a port");
	bool unread = is_unread(reader, reader->tables->current.node, lid);

	return check_owner(reader, lid, comment) &&
	       tables_set(reader->tables, lid, unread ? ENTRY_NO_DATA : port);
}

static void mark_dead_ends(struct reader *reader, const struct fabric_node *node)
{
	uint64_t top = reader->top_lid;

	reader->top_lids[node - reader->fabric->nodes] = (uint16_t)top;
	for (uint64_t lid = reader->first_lid; lid <= top && lid < reader->fabric->lid_limit;
	     lid++) {
		if (node->table[lid] != ENTRY_NO_DATA || is_unread(reader, node, lid))
			continue;
		/* dump_fts never fetches a block that holds only the top LID. */
		if (reader->from_dump_fts && lid == top && lid % BLOCK == 0)
			reader->omitted_lid = lid;
		else
			node->table[lid] = ENTRY_NONE;
	}
}

static bool read_trailer(struct reader *reader, uint64_t count)
{
	struct table *table = &reader->tables->current;

	if (!table->open)
		return true;
	/* OpenSM's number is the top LID, however many rows there are. */
	if (reader->from_dump_fts && count != table->rows)
		return lines_fail(reader->lines,
				  "the table above has %" PRIu64 " rows, not %" PRIu64
				  "; lines are lost or repeated",
				  table->rows, count);
	table->open = false;
	reader->highest_top_lid = MAX(reader->highest_top_lid, reader->top_lid);
	if (table->node) {
		mark_dead_ends(reader, table->node);
		reader->ended[table->node - reader->fabric->nodes] = *table;
	}
	return true;
}

/* For a block that it can't read, dump_fts prints the rows of the block before, or zeros. */
static bool read_warning(struct reader *reader, const char *line)
{
	uint64_t guid, lid, status, block;

	if (!match(strstr(line, "Node GUID"), "Node GUID 0x%x SMA LID %d; MAD status 0x%x AM 0x%x",
		   &guid, &lid, &status, &block) ||
	    block >= BLOCKS)
		return lines_reject(reader->lines, "a warning with a GUID and a block");
	uint32_t node = fabric_find_node(reader->fabric, guid);

	if (!reader->unread)
		reader->unread = xcalloc(reader->fabric->node_count, sizeof(*reader->unread));
	if (node != NOWHERE)
		reader->unread[node][block] = true;
	reader->unread_blocks++;
	return true;
}

static bool read_line(struct reader *reader, const char *line)
{
	uint64_t count;

	if (text_starts(line, "0x"))
		return read_row(reader, line);
	if (match(line, "Unicast"))
		return read_header(reader, line);
	if (match(line, "Lid Out"))
		reader->from_dump_fts = true;
	if (match(line, "%d lids dumped", &count) || match(line, "%d valid lids dumped", &count))
		return read_trailer(reader, count);
	if (match(line, "SubnGet(LFT) failed"))
		return read_warning(reader, line);
	/* Skipped like a warning, a damaged row would become a dead end. */
	return !strstr(line, "portguid 0x") || lines_reject(reader->lines, "a LID and a port");
}

/* Settles the entries that only the whole file can tell. */
static void finish_table(const struct reader *reader, uint32_t node)
{
	uint8_t *table = reader->fabric->nodes[node].table;
	uint32_t top = reader->top_lids[node], limit = reader->fabric->lid_limit;

	/* A top of 0 is also what dump_fts shows for a switch that didn't answer. */
	if (!top)
		return;
	/* Warnings go to another stream than rows, and may come after them, as through ssh. */
	for (uint32_t lid = 0; reader->unread && lid < limit; lid++)
		if (reader->unread[node][lid / BLOCK])
			table[lid] = ENTRY_NO_DATA;
	/* A switch drops what is above its top LID. Above every top, the dump is just too old. */
	for (uint32_t lid = top + 1; lid <= reader->highest_top_lid && lid < limit; lid++)
		table[lid] = ENTRY_NONE;
}

static bool finish(const struct reader *reader)
{
	struct fabric *fabric = reader->fabric;

	if (reader->tables->current.open)
		return lines_fail(
			reader->lines,
			"the file is truncated: its last table lacks the \"lids dumped\" line");
	for (uint32_t node = 0; node < fabric->node_count; node++) {
		const struct table *table = &reader->ended[node];

		/* Made-up rows say nothing of the switch's own LID. */
		if (!is_unread(reader, table->node, table->own_lid) &&
		    !is_unread(reader, table->node, table->self_lid) &&
		    !tables_judge_own_lid(reader->tables, table))
			return false;
		finish_table(reader, node);
	}
	if (reader->omitted_lid)
		fabric_note(
			fabric,
			"dump_fts leaves out a top LID that is a multiple of 64, so paths to %s are no_data",
			lid_label(fabric, (uint16_t)reader->omitted_lid).text);
	if (reader->unread_blocks)
		fabric_note(
			fabric,
			"blocks of 64 routes that dump_fts failed to read, which are no_data: %u",
			reader->unread_blocks);
	return true;
}

bool lfts_read(struct tables *tables, const char *line)
{
	struct reader reader = {
		.tables = tables,
		.fabric = tables->fabric,
		.lines = tables->lines,
		.owner_checked = xcalloc(tables->fabric->lid_limit, sizeof(bool)),
		.ended = xcalloc(tables->fabric->node_count, sizeof(struct table)),
		.top_lids = xcalloc(tables->fabric->node_count, sizeof(uint16_t)),
	};

	for (; line; line = lines_next(reader.lines))
		read_line(&reader, line);

	bool fine = !reader.lines->failed && finish(&reader);

	free(reader.unread);
	free(reader.ended);
	free(reader.top_lids);
	free(reader.owner_checked);
	return fine;
}
