/*
 * The output of dump_fts and ibroute, and opensm-lfts.dump. All leave out the LIDs without a route,
 * so only a whole table tells which they are.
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

/* ibroute and older dump_fts hold a port in a signed byte, and print no row from this port up. */
enum {
	FIRST_HIGH_PORT = 128
};

/*
 * A block that dump_fts warns it could not read. Its warnings go to stderr, so in the file they may
 * come before or after the block's rows.
 */
struct unread_block {
	uint32_t node; /* or NOWHERE */
	uint32_t block;
};

struct lfts_parser {
	struct tables *tables;
	struct fabric *fabric;
	struct lines *lines;

	/* Of the current table. */
	uint64_t first_lid;
	bool from_dump_fts, has_high_row;

	bool *owner_checked; /* by LID */
	struct table *ended; /* by node: its table, once that has been read */
	struct unread_block *unread;
	size_t unread_count;
	uint64_t highest_top_lid, omitted_lid;
	uint32_t tables_omitting_hosts, cut_tables;
	uint32_t failures; /* "SubnGet() failed" lines not yet matched to a truncated table */
};

/* Every table repeats who has each LID, so checking the first mention is enough. */
static bool check_owner(struct lfts_parser *parser, uint64_t lid, const char *comment)
{
	const struct fabric *fabric = parser->fabric;
	uint64_t guid;

	if (lid >= fabric->lid_limit || parser->owner_checked[lid] ||
	    !match(strstr(comment, "portguid"), "portguid 0x%x", &guid))
		return true;
	parser->owner_checked[lid] = true;

	uint32_t owner = fabric->lid_owners[lid];

	if (owner == NOWHERE || !guid || !fabric->ports[owner].guid ||
	    fabric->ports[owner].guid == guid)
		return true;
	return lines_fail(parser->lines,
			  "LID %" PRIu64 " is port 0x%016" PRIx64 " here, but %s (0x%016" PRIx64
			  ") in the topology; " OTHER_FABRIC,
			  lid, guid, fabric_node_of(fabric, owner)->name,
			  fabric->ports[owner].guid);
}

static bool read_row(struct lfts_parser *parser, const char *line)
{
	uint64_t lid, port;
	const char *comment = scan_route(line, &lid, &port);

	if (!comment || (*comment && !strchr(" \t", *comment)) || parser->lines->unterminated)
		return lines_reject(parser->lines, "a LID and a port");
	parser->has_high_row |= port >= FIRST_HIGH_PORT;
	return check_owner(parser, lid, comment) && tables_set(parser->tables, lid, port);
}

static bool may_omit_high_ports(const struct lfts_parser *parser, const struct fabric_node *node)
{
	if (!parser->from_dump_fts || parser->has_high_row)
		return false;
	for (uint32_t number = FIRST_HIGH_PORT; number <= node->port_count; number++)
		if (parser->fabric->ports[node->first_port + number].peer != NOWHERE)
			return true;
	return false;
}

/* Sets the LIDs below `end` that have no row to ENTRY_NONE, unless the tool may have omitted it. */
static void mark_missing_routes(struct lfts_parser *parser, const struct fabric_node *node,
				uint64_t end)
{
	const struct fabric *fabric = parser->fabric;
	uint64_t top = parser->tables->current.top_lid;
	bool may_omit = may_omit_high_ports(parser, node), omits_a_host = false;

	for (uint64_t lid = parser->first_lid; lid < end && lid < fabric->lid_limit; lid++) {
		if (node->table[lid] != ENTRY_NO_DATA)
			continue;
		/* dump_fts never fetches a block that holds only the top LID. */
		if (parser->from_dump_fts && lid == top && lid % BLOCK == 0)
			parser->omitted_lid = lid;
		else if (!may_omit)
			node->table[lid] = ENTRY_NONE;
		else if (fabric->lid_owners[lid] != NOWHERE)
			omits_a_host |= fabric_is_host(fabric, fabric->lid_owners[lid]);
	}
	parser->tables_omitting_hosts += omits_a_host;
}

/* `has_count`: its "lids dumped" line is there. If not, LIDs after the last row stay no_data. */
static void end_table(struct lfts_parser *parser, bool has_count)
{
	struct table *table = &parser->tables->current;

	table->open = false;
	parser->highest_top_lid = MAX(parser->highest_top_lid, table->top_lid);
	if (!table->node)
		return;
	mark_missing_routes(parser, table->node, has_count ? table->top_lid + 1 : table->next_lid);
	parser->cut_tables += !has_count && table->next_lid <= table->top_lid;
	parser->ended[table->node - parser->fabric->nodes] = *table;
}

/* Ends a table that lacks its count, if an error of ibroute explains that. */
static bool end_failed_table(struct lfts_parser *parser)
{
	if (!parser->failures)
		return false;
	parser->failures--;
	end_table(parser, false);
	return true;
}

static bool read_trailer(struct lfts_parser *parser, uint64_t count)
{
	struct table *table = &parser->tables->current;

	if (!table->open)
		return true;
	/* OpenSM's number is the top LID, however many rows there are. */
	if (parser->from_dump_fts && count != table->rows)
		return lines_fail(parser->lines,
				  "the table above has %" PRIu64 " rows, not %" PRIu64
				  "; lines are lost or repeated",
				  table->rows, count);
	end_table(parser, true);
	return true;
}

static bool read_header(struct lfts_parser *parser, const char *line)
{
	uint64_t first, top, guid, lid;
	const char *rest = match(line, "Unicast lids [0x%x-0x%x] of switch ", &first, &top);

	if (!rest)
		rest = match(line, "Unicast lids [%d-%d] of switch ", &first, &top);
	if (!rest || top > MAX_LID || !match(strstr(rest, "guid"), "guid 0x%x (", &guid))
		return lines_reject(parser->lines, "a table's header with LIDs and a GUID");
	if (parser->tables->current.open && !end_failed_table(parser))
		return lines_fail(
			parser->lines,
			"the table above is truncated: it lacks its \"lids dumped\" line");
	parser->first_lid = first;
	parser->from_dump_fts = parser->has_high_row = false;
	if (!tables_open(parser->tables, guid))
		return false;
	parser->tables->current.top_lid = top;
	return !match(rest, "Lid %d", &lid) || tables_check_header_lid(parser->tables, lid);
}

/* For a block that it can't read, dump_fts prints the rows of the block before, or zeros. */
static bool read_warning(struct lfts_parser *parser, const char *line)
{
	uint64_t guid, lid, status, block;

	if (!match(find_last(line, "Node GUID"),
		   "Node GUID 0x%x SMA LID %d; MAD status 0x%x AM 0x%x", &guid, &lid, &status,
		   &block) ||
	    block >= BLOCKS)
		return lines_reject(parser->lines, "a warning with a GUID and a block");
	*ARRAY_APPEND(parser->unread, parser->unread_count) =
		(struct unread_block){ fabric_find_node(parser->fabric, guid), (uint32_t)block };
	return true;
}

static bool read_line(struct lfts_parser *parser, const char *line)
{
	uint64_t count;

	if (text_starts(line, "0x"))
		return read_row(parser, line);
	if (match(line, "Unicast"))
		return read_header(parser, line);
	if (match(line, "Lid Out"))
		parser->from_dump_fts = true;
	if (match(line, "%d lids dumped", &count) || match(line, "%d valid lids dumped", &count))
		return read_trailer(parser, count);
	if (match(line, "SubnGet(LFT) failed"))
		return read_warning(parser, line);
	/* An older ibroute writes its error after the rows, a newer one to another stream. */
	if (match(line, "SubnGet() failed"))
		parser->failures++;
	if (strstr(line, "iberror: ") && parser->tables->current.open)
		end_table(parser, false);
	/* If a damaged row were skipped like other text, its LID would seem to have no route. */
	return !strstr(line, "portguid 0x") || lines_reject(parser->lines, "a LID and a port");
}

/* The block's rows are false, so they also say nothing of the switch's own LID. */
static void forget_block(const struct lfts_parser *parser, struct table *table, uint32_t block)
{
	uint32_t end = MIN((block + 1) * BLOCK, parser->fabric->lid_limit);

	if (table->own_lid / BLOCK == block || table->self_lid / BLOCK == block)
		table->self_lid = 0;
	for (uint32_t lid = block * BLOCK; table->top_lid && lid < end; lid++)
		table->node->table[lid] = ENTRY_NO_DATA;
}

/* Sets the entries that depend on the whole file. */
static void finish_tables(const struct lfts_parser *parser)
{
	uint64_t end = MIN(parser->highest_top_lid + 1, parser->fabric->lid_limit);

	FOR_EACH (unread, parser->unread, parser->unread_count)
		if (unread->node != NOWHERE)
			forget_block(parser, &parser->ended[unread->node], unread->block);
	FOR_EACH (table, parser->ended, parser->fabric->node_count) {
		tables_check_self_route(parser->tables, table);
		/*
		 * A switch drops what is above its top LID. A LID above all tops is newer than the
		 * dump, and a top of 0 is also what dump_fts shows for a switch that didn't answer.
		 */
		for (uint64_t lid = table->top_lid + 1; table->top_lid && lid < end; lid++)
			table->node->table[lid] = ENTRY_NONE;
	}
}

static void note_gaps(const struct lfts_parser *parser)
{
	struct fabric *fabric = parser->fabric;

	if (parser->omitted_lid)
		fabric_note(
			fabric,
			"dump_fts leaves out a top LID that is a multiple of 64, so paths to %s are no_data",
			lid_label(fabric, (uint16_t)parser->omitted_lid).text);
	if (parser->tables_omitting_hosts)
		fabric_note(
			fabric,
			"switches whose missing routes are no_data, because this dump has no rows for ports from 128 up (--live, dump_fts -a and opensm-lfts.dump have them): %u",
			parser->tables_omitting_hosts);
	if (parser->cut_tables)
		fabric_note(
			fabric,
			"tables that end early in an error of ibroute, so that their last LIDs are no_data: %u",
			parser->cut_tables);
	if (parser->unread_count)
		fabric_note(
			fabric,
			"blocks of 64 routes that dump_fts failed to read, which are no_data: %zu",
			parser->unread_count);
}

void lfts_read(struct tables *tables, const char *line)
{
	struct lfts_parser parser = {
		.tables = tables,
		.fabric = tables->fabric,
		.lines = tables->lines,
		.owner_checked = xcalloc(tables->fabric->lid_limit, sizeof(bool)),
		.ended = xcalloc(tables->fabric->node_count, sizeof(struct table)),
	};

	for (; line; line = lines_next(parser.lines))
		read_line(&parser, line);
	if (tables->current.open && !end_failed_table(&parser))
		lines_fail(parser.lines,
			   "the file is truncated: its last table lacks the \"lids dumped\" line");
	finish_tables(&parser);
	note_gaps(&parser);
	free(parser.unread);
	free(parser.ended);
	free(parser.owner_checked);
}
