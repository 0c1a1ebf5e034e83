/*
 * opensm.fdbs, and ibdiagnet's file of the same format.
 *
 *   dump_ucast_routes: Switch 0x0002c90300200010
 *   0x0001 : 001  : 01   : yes
 *   0x0002 : UNREACHABLE
 */
#include <inttypes.h>
#include <sys/param.h>

#include "base/text.h"
#include "fabric/formats.h"

struct fdbs_parser {
	struct tables *tables;
	uint64_t lowest_top_lid; /* of the tables before the current one */
};

static bool read_row(struct fdbs_parser *parser, const char *line)
{
	uint64_t lid, port;
	const char *rest = scan_route(line, &lid, &port);

	if (!rest && match(line, "0x%x : UNREACHABLE", &lid))
		port = ENTRY_NONE;
	else if (!rest || !strchr(rest, ':'))
		return lines_reject(parser->tables->lines, "a LID and a port, or UNREACHABLE");
	parser->tables->current.top_lid = lid;
	return tables_set(parser->tables, lid, port);
}

static bool read_line(struct fdbs_parser *parser, const char *line)
{
	struct tables *tables = parser->tables;
	uint64_t guid;

	if (text_starts(line, "0x"))
		return read_row(parser, line);
	/* The name of the function that wrote it has a prefix in some programs. */
	const char *header = strstr(line, "dump_ucast_routes");

	if (!header)
		return true;
	if (!match(header, "dump_ucast_routes: Switch 0x%x", &guid) || tables->lines->unterminated)
		return lines_reject(tables->lines, "a table's header with a GUID");
	if (tables->current.open)
		parser->lowest_top_lid = MIN(parser->lowest_top_lid, tables->current.top_lid);
	return tables_close(tables) && tables_open(tables, guid);
}

bool fdbs_read(struct tables *tables, const char *line)
{
	struct fdbs_parser parser = { .tables = tables, .lowest_top_lid = MAX_LID };

	for (; line; line = lines_next(tables->lines))
		read_line(&parser, line);
	/* This format has no trailer, but all its tables list every LID. */
	if (tables->known + tables->unknown > 1 && tables->current.top_lid < parser.lowest_top_lid)
		return lines_fail(tables->lines,
				  "the file is truncated: its last table ends at LID %" PRIu64
				  ", the others at %" PRIu64,
				  tables->current.top_lid, parser.lowest_top_lid);
	return !tables->lines->failed && tables_close(tables);
}
