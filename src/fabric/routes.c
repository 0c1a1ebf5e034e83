/*
 * The formats of forwarding tables. An entry starts as ENTRY_NO_DATA and becomes ENTRY_NONE only
 * where the dump vouches for it, so that a gap in a file never looks like a dead end.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"
#include "fabric/dump.h"

/* A switch hands out its table in blocks of this many LIDs. */
enum {
	BLOCK = 64,
	BLOCKS = (MAX_LID + 1) / BLOCK
};

/* The table that is being read. */
struct table {
	bool open;
	const struct fabric_node *node; /* NULL for a switch that the topology lacks */
	uint64_t first_lid, top_lid, next_lid, rows;
	bool from_dump_fts;
	uint64_t self_lid; /* the first that goes to port 0 */
	unsigned self_line;
};

struct reader {
	struct fabric *fabric;
	struct lines *lines;
	struct table table;
	bool *owner_checked;	/* by LID */
	uint16_t *top_lids;	/* by node */
	bool (*unread)[BLOCKS]; /* by node; NULL until dump_fts warns of one */
	uint64_t lowest_top_lid, highest_top_lid, omitted_lid;
	uint32_t known, strangers, unread_blocks;
	uint64_t stranger_guid;
	unsigned stranger_line;
	bool ended;
};

static uint16_t own_lid(const struct reader *reader)
{
	return reader->table.node ? reader->fabric->ports[reader->table.node->first_port].lid : 0;
}

static bool is_unread(const struct reader *reader, uint64_t lid)
{
	return reader->unread &&
	       reader->unread[reader->table.node - reader->fabric->nodes][lid / BLOCK];
}

static bool wrong_own_lid(struct reader *reader, uint64_t lid)
{
	return lines_fail(reader->lines,
			  "%s has LID %" PRIu64 " here, but %u in the topology; " OTHER_FABRIC,
			  reader->table.node->name, lid, own_lid(reader));
}

static bool open_table(struct reader *reader, uint64_t guid)
{
	struct fabric *fabric = reader->fabric;
	uint32_t node = fabric_find_node(fabric, guid);

	reader->table = (struct table){ .open = true };
	if (node == NOWHERE || fabric->nodes[node].kind != NODE_SWITCH) {
		if (!reader->strangers++) {
			reader->stranger_guid = guid;
			reader->stranger_line = reader->lines->number;
		}
		return true;
	}
	reader->known++;
	reader->table.node = &fabric->nodes[node];
	return fabric_add_table(fabric, node) ||
	       lines_fail(reader->lines, "a second table for %s; were two dumps joined?",
			  fabric->nodes[node].name);
}

static bool set_entry(struct reader *reader, uint64_t lid, uint64_t port)
{
	struct table *table = &reader->table;

	if (!table->open)
		return lines_fail(reader->lines,
				  "a route outside any table; its header is missing or damaged");
	if (lid > MAX_LID || port > ENTRY_NONE)
		return lines_reject(reader->lines, "a unicast LID and a port");
	if (lid < table->next_lid)
		return lines_fail(reader->lines,
				  "LID %" PRIu64 " comes after %" PRIu64
				  "; a table's header is missing, or lines are damaged",
				  lid, table->next_lid - 1);
	table->next_lid = lid + 1;
	table->rows++;
	if (!table->node || !lid || lid >= reader->fabric->lid_limit || is_unread(reader, lid))
		return true;
	if (port > table->node->port_count && port < ENTRY_NO_DATA)
		return lines_fail(reader->lines,
				  "%s has no port %" PRIu64 " in the topology; " OTHER_FABRIC,
				  table->node->name, port);
	if (!port && !table->self_lid) {
		table->self_lid = lid;
		table->self_line = reader->lines->number;
	}
	table->node->table[lid] = (uint8_t)port;
	return true;
}

static bool close_table(struct reader *reader)
{
	struct table *table = &reader->table;

	if (!table->open)
		return true;
	table->open = false;
	reader->lowest_top_lid = MIN(reader->lowest_top_lid, table->top_lid);
	reader->highest_top_lid = MAX(reader->highest_top_lid, table->top_lid);
	if (!own_lid(reader) || !table->self_lid)
		return true;
	uint8_t own_entry = table->node->table[own_lid(reader)];

	if (!own_entry || is_unread(reader, own_lid(reader)))
		return true;
	reader->lines->number = table->self_line;
	return wrong_own_lid(reader, table->self_lid);
}

/* Every table repeats who has each LID, so the first that tells is enough. */
static bool check_owner(struct reader *reader, uint64_t lid, const char *comment)
{
	const struct fabric *fabric = reader->fabric;
	uint64_t guid;

	if (lid >= fabric->lid_limit || reader->owner_checked[lid] ||
	    !match(strstr(comment, "portguid"), "portguid 0x%x", &guid) ||
	    reader->lines->unterminated)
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

/* Unicast lids [0x0-0x18] of switch DR path slid 0; dlid 0; 0,1 guid 0x0002c90300200040 (leaf004):
 */
static bool read_lft_header(struct reader *reader, const char *line)
{
	uint64_t first, top, guid, lid;
	const char *rest = match(line, "Unicast lids [0x%x-0x%x] of switch ", &first, &top);

	if (!rest)
		rest = match(line, "Unicast lids [%d-%d] of switch ", &first, &top);
	if (!rest || top > MAX_LID || !match(strstr(rest, "guid"), "guid 0x%x (", &guid))
		return lines_reject(reader->lines, "a table's header with LIDs and a GUID");
	if (reader->table.open)
		return lines_fail(
			reader->lines,
			"the table above is truncated: it lacks its \"lids dumped\" line");
	if (!open_table(reader, guid))
		return false;
	reader->table.first_lid = first;
	reader->table.top_lid = top;
	if (match(rest, "Lid %d", &lid) && own_lid(reader) && lid != own_lid(reader))
		return wrong_own_lid(reader, lid);
	return true;
}

/* These formats leave out the LIDs without a route, so only a whole table tells which they are. */
static bool read_lft_trailer(struct reader *reader, uint64_t count)
{
	struct table *table = &reader->table;
	uint64_t top = table->top_lid;

	if (!table->open)
		return true;
	if (table->from_dump_fts && count != table->rows)
		return lines_fail(reader->lines,
				  "the table above has %" PRIu64 " rows, not %" PRIu64
				  "; lines are lost or repeated",
				  table->rows, count);
	if (!table->node)
		return close_table(reader);
	reader->top_lids[table->node - reader->fabric->nodes] = (uint16_t)top;
	for (uint64_t lid = table->first_lid; lid <= top && lid < reader->fabric->lid_limit;
	     lid++) {
		uint8_t *entry = &table->node->table[lid];

		if (*entry != ENTRY_NO_DATA || is_unread(reader, lid))
			continue;
		/* dump_fts never fetches a block that holds only the top LID. */
		if (table->from_dump_fts && lid == top && lid % BLOCK == 0)
			reader->omitted_lid = lid;
		else
			*entry = ENTRY_NONE;
	}
	return close_table(reader);
}

/* After this warning dump_fts prints the rows of the block before as if they were this one's. */
static bool read_lft_warning(struct reader *reader, const char *line)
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

/* "0x0001 005" or "0x0001 : 005". There are millions, which is too many for match(). */
static const char *scan_row(const char *line, uint64_t *lid, uint64_t *port)
{
	const char *text = scan_unsigned(line + 2, 16, lid);

	if (!text)
		return NULL;
	while (*text == ' ' || *text == '\t' || *text == ':')
		text++;
	return scan_unsigned(text, 10, port);
}

static bool read_lfts(struct reader *reader, const char *line)
{
	uint64_t lid, port, count;

	if (text_starts(line, "0x")) {
		const char *comment = scan_row(line, &lid, &port);

		if (!comment || (*comment && !strchr(" \t", *comment)) ||
		    reader->lines->unterminated)
			return lines_reject(reader->lines, "a LID and a port");
		return check_owner(reader, lid, comment) && set_entry(reader, lid, port);
	}
	if (match(line, "Unicast"))
		return read_lft_header(reader, line);
	if (match(line, "Lid Out"))
		reader->table.from_dump_fts = true;
	if (match(line, "%d lids dumped", &count) || match(line, "%d valid lids dumped", &count))
		return read_lft_trailer(reader, count);
	if (match(line, "SubnGet(LFT) failed"))
		return read_lft_warning(reader, line);
	/* Skipped like a warning, a damaged row would become a dead end. */
	return !strstr(line, "portguid 0x") || lines_reject(reader->lines, "a LID and a port");
}

static bool read_fdbs(struct reader *reader, const char *line)
{
	uint64_t lid, port, guid;

	if (text_starts(line, "0x")) {
		const char *rest = scan_row(line, &lid, &port);

		if (!rest && match(line, "0x%x : UNREACHABLE", &lid))
			port = ENTRY_NONE;
		else if (!rest || !strchr(rest, ':'))
			return lines_reject(reader->lines, "a LID and a port, or UNREACHABLE");
		reader->table.top_lid = lid;
		return set_entry(reader, lid, port);
	}
	const char *header = strstr(line, "dump_ucast_routes");

	if (!header)
		return true;
	if (!match(header, "dump_ucast_routes: Switch 0x%x", &guid) || reader->lines->unterminated)
		return lines_reject(reader->lines, "a table's header with a GUID");
	return close_table(reader) && open_table(reader, guid);
}

static bool read_saved_block(struct reader *reader, uint64_t lid, const char *ports)
{
	for (uint64_t port; *ports; ports += 2) {
		const char digits[] = { ports[0], ports[1], '\0' };

		if (scan_unsigned(digits, 16, &port) != digits + 2)
			return lines_reject(reader->lines, "two hexadecimal digits for each LID");
		if (!set_entry(reader, lid++, port))
			return false;
	}
	return true;
}

static bool read_saved(struct reader *reader, const char *line)
{
	uint64_t number;
	const char *ports = match(line, "0x%x: ", &number);

	if (ports)
		return read_saved_block(reader, number, ports);
	if (match(line, "switch 0x%x", &number) && !reader->lines->unterminated)
		return close_table(reader) && open_table(reader, number);
	if (match(line, "# rdma-fabric routes"))
		return dump_read_save_id(reader->lines, line, &number) &&
		       (!reader->fabric->save_id || number == reader->fabric->save_id ||
			lines_fail(reader->lines, "saved with another topology; " OTHER_FABRIC));
	if (text_equal(line, "end"))
		return reader->ended = close_table(reader);
	return !*line || *line == '#' || match(line, "ibwarn:") ||
	       lines_reject(reader->lines, "a switch, routes or \"end\"");
}

static bool finish_lfts(struct reader *reader)
{
	struct fabric *fabric = reader->fabric;

	if (reader->table.open)
		return lines_fail(
			reader->lines,
			"the file is truncated: its last table lacks the \"lids dumped\" line");
	/* A switch drops what is above its top LID. Above every top, the dump is just too old. */
	for (uint32_t node = 0; node < fabric->node_count; node++) {
		uint32_t top = reader->top_lids[node];

		for (uint32_t lid = top + 1;
		     top && lid <= reader->highest_top_lid && lid < fabric->lid_limit; lid++)
			fabric->nodes[node].table[lid] = ENTRY_NONE;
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

/* This format has no trailer, but all its tables list every LID. */
static bool finish_fdbs(struct reader *reader)
{
	bool has_others = reader->known + reader->strangers > 1;

	if (has_others && reader->table.top_lid < reader->lowest_top_lid)
		return lines_fail(reader->lines,
				  "the file is truncated: its last table ends at LID %" PRIu64
				  ", the others at %" PRIu64,
				  reader->table.top_lid, reader->lowest_top_lid);
	return close_table(reader);
}

static bool finish_saved(struct reader *reader)
{
	return reader->ended ||
	       lines_fail(reader->lines, "the file is truncated: it lacks its \"end\" line");
}

static bool judge_strangers(struct reader *reader)
{
	if (!reader->strangers)
		return true;
	if (!reader->known) {
		reader->lines->number = reader->stranger_line;
		return lines_fail(reader->lines,
				  "neither switch 0x%016" PRIx64
				  " nor any other in this file is in the topology; " OTHER_FABRIC,
				  reader->stranger_guid);
	}
	fabric_note(
		reader->fabric,
		"tables ignored because the topology lacks their switches: %u, such as 0x%016" PRIx64,
		reader->strangers, reader->stranger_guid);
	return true;
}

static const struct {
	bool (*read)(struct reader *reader, const char *line);
	bool (*finish)(struct reader *reader);
} formats[] = {
	[DUMP_LFTS] = { read_lfts, finish_lfts },
	[DUMP_FDBS] = { read_fdbs, finish_fdbs },
	[DUMP_SAVED_ROUTES] = { read_saved, finish_saved },
};

bool routes_read(struct fabric *fabric, struct lines *lines, enum dump_format format,
		 const char *line)
{
	struct reader reader = {
		.fabric = fabric,
		.lines = lines,
		.owner_checked = xcalloc(fabric->lid_limit, sizeof(bool)),
		.top_lids = xcalloc(fabric->node_count, sizeof(uint16_t)),
		.lowest_top_lid = MAX_LID,
	};

	for (; line; line = lines_next(lines))
		formats[format].read(&reader, line);

	bool fine = !lines->failed && formats[format].finish(&reader) && judge_strangers(&reader);

	if (format != DUMP_SAVED_ROUTES)
		fabric->tables_not_in_dump = fabric->switch_count - reader.known;
	free(reader.unread);
	free(reader.top_lids);
	free(reader.owner_checked);
	return fine;
}
