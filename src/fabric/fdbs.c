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

static bool read_row(struct tables *tables, const char *line)
{
	uint64_t lid, port;
	const char *rest = scan_route(line, &lid, &port);

	if (!rest && match(line, "0x%x : UNREACHABLE", &lid))
		port = ENTRY_NONE;
	else if (!rest || !strchr(rest, ':'))
		return lines_reject(tables->lines, "a LID and a port, or UNREACHABLE");
	tables->current.top_lid = lid;
	return tables_set(tables, lid, port);
}

static bool read_header(struct tables *tables, const char *header)
{
	uint64_t guid;

	if (!match(header, "dump_ucast_routes: Switch 0x%x", &guid) || tables->lines->unterminated)
		return lines_reject(tables->lines, "a table's header with a GUID");
	return tables_close(tables) && tables_open(tables, guid);
}

void fdbs_read(struct tables *tables, const char *line)
{
	uint64_t lowest_top_lid = MAX_LID; /* of the tables before the current one */

	for (const char *header; line; line = lines_next(tables->lines)) {
		if (text_starts(line, "0x")) {
			read_row(tables, line);
		} else if ((header =
				    strstr(line, "dump_ucast_routes"))) { /* it may have a prefix */
			if (tables->current.open)
				lowest_top_lid = MIN(lowest_top_lid, tables->current.top_lid);
			read_header(tables, header);
		}
	}
	/* This format has no trailer, but all its tables list every LID. */
	if (tables->known + tables->unknown > 1 && tables->current.top_lid < lowest_top_lid)
		lines_fail(tables->lines,
			   "the file is truncated: its last table ends at LID %" PRIu64
			   ", the others at %" PRIu64,
			   tables->current.top_lid, lowest_top_lid);
	tables_close(tables);
}
