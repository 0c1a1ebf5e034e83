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

struct reader {
	struct tables *tables;
	uint64_t top_lid;	 /* of the current table */
	uint64_t lowest_top_lid; /* of those before it */
};

static bool read_row(struct reader *reader, const char *line)
{
	uint64_t lid, port;
	const char *rest = scan_route(line, &lid, &port);

	if (!rest && match(line, "0x%x : UNREACHABLE", &lid))
		port = ENTRY_NONE;
	else if (!rest || !strchr(rest, ':'))
		return lines_reject(reader->tables->lines, "a LID and a port, or UNREACHABLE");
	reader->top_lid = lid;
	return tables_set(reader->tables, lid, port);
}

static bool read_line(struct reader *reader, const char *line)
{
	struct tables *tables = reader->tables;
	uint64_t guid;

	if (text_starts(line, "0x"))
		return read_row(reader, line);
	/* The name of the function that wrote it has a prefix in some programs. */
	const char *header = strstr(line, "dump_ucast_routes");

	if (!header)
		return true;
	if (!match(header, "dump_ucast_routes: Switch 0x%x", &guid) || tables->lines->unterminated)
		return lines_reject(tables->lines, "a table's header with a GUID");
	if (tables->current.open)
		reader->lowest_top_lid = MIN(reader->lowest_top_lid, reader->top_lid);
	reader->top_lid = 0;
	return tables_close(tables) && tables_open(tables, guid);
}

bool fdbs_read(struct tables *tables, const char *line)
{
	struct reader reader = { .tables = tables, .lowest_top_lid = MAX_LID };

	for (; line; line = lines_next(tables->lines))
		read_line(&reader, line);
	/* This format has no trailer, but all its tables list every LID. */
	if (tables->known + tables->strangers > 1 && reader.top_lid < reader.lowest_top_lid)
		return lines_fail(tables->lines,
				  "the file is truncated: its last table ends at LID %" PRIu64
				  ", the others at %" PRIu64,
				  reader.top_lid, reader.lowest_top_lid);
	return !tables->lines->failed && tables_close(tables);
}
