/*
 * The reader of each format, for dump.c. Each starts at `line`, by which its format was recognized,
 * and leaves the cause of a failure in `lines`.
 */
#pragma once

#include "base/number.h"
#include "fabric/match.h"
#include "fabric/tables.h"

/* Also for a saved topology, which has the same syntax. */
struct fabric *ibnetdiscover_read(struct lines *lines, const char *line);
struct fabric *subnet_list_read(struct lines *lines, const char *line);

bool lfts_read(struct tables *tables, const char *line);
bool fdbs_read(struct tables *tables, const char *line);
bool saved_routes_read(struct tables *tables, const char *line);

/* For the line that starts a saved file: checks its version and takes its id. */
bool saved_id_read(struct lines *lines, const char *line, uint64_t *id);

/* "0x0001 005" or "0x0001 : 005". There are millions, which is too many for match(). */
static inline const char *scan_route(const char *line, uint64_t *lid, uint64_t *port)
{
	const char *text = scan_unsigned(line + 2, 16, lid);

	if (!text)
		return NULL;
	while (*text == ' ' || *text == '\t' || *text == ':')
		text++;
	return scan_unsigned(text, 10, port);
}
