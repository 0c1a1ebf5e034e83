#include "fabric/dump.h"

#include <inttypes.h>

#include "base/alloc.h"

static const struct {
	const char *pattern;
	enum dump_format format;
} signatures[] = {
	{ "# rdma-fabric topology", DUMP_IBNETDISCOVER },
	{ "Switch %d \"", DUMP_IBNETDISCOVER },
	{ "Ca %d \"", DUMP_IBNETDISCOVER },
	{ "Rt %d \"", DUMP_IBNETDISCOVER },
	{ "{ %w Ports:%x", DUMP_SUBNET_LIST },
	{ "Unicast lids [", DUMP_LFTS },
	{ "SubnGet(LFT) failed", DUMP_LFTS },
	{ "dump_ucast_routes:", DUMP_FDBS },
	{ "osm_ucast_mgr_dump_ucast_routes:", DUMP_FDBS },
	{ "__osm_ucast_mgr_dump_ucast_routes:", DUMP_FDBS },
	{ "# rdma-fabric routes", DUMP_SAVED_ROUTES },
	/* Rows whose header is damaged, which must not pass for a preamble. */
	{ "0x%x %d", DUMP_LFTS },
	{ "0x%x :", DUMP_FDBS },
};

/* Skips what comes before the data: comments, a prompt, warnings. */
static enum dump_format recognize(struct lines *lines, const char **line)
{
	uint64_t ignored;

	while ((*line = lines_next(lines)))
		for (size_t i = 0; i < COUNT_OF(signatures); i++)
			if (match(*line, signatures[i].pattern, &ignored, &ignored))
				return signatures[i].format;
	return DUMP_UNKNOWN;
}

static bool is_topology(enum dump_format format)
{
	return format == DUMP_IBNETDISCOVER || format == DUMP_SUBNET_LIST;
}

bool dump_read_save_id(struct lines *lines, const char *line, uint64_t *id)
{
	uint64_t version;
	const char *rest = match(line, "# rdma-fabric %w version %d", &version);

	if (rest && version != SAVE_VERSION)
		return lines_fail(lines,
				  "saved in format version %" PRIu64
				  ", but this program reads version %d; upgrade it, or save again",
				  version, SAVE_VERSION);
	return (match(rest, " id %x", id) && !lines->unterminated) ||
	       lines_reject(lines, "a version and an id");
}

static struct fabric *open_topology(const char *path, progress_fn *progress, struct error *error)
{
	struct fabric *fabric = NULL;
	struct lines lines;
	const char *line;

	if (!lines_open(&lines, path, progress, error))
		return NULL;
	enum dump_format format = recognize(&lines, &line);

	if (is_topology(format))
		fabric = topology_read(&lines, format, line);
	else if (format != DUMP_UNKNOWN)
		lines_fail(&lines,
			   "this file holds routes, not a topology; are the files swapped?");
	else
		lines_fail(&lines, "%s; expected the output of ibnetdiscover, or opensm-subnet.lst",
			   lines.number ? "no topology found" : "the file is empty");
	lines_close(&lines);
	return fabric;
}

static bool open_routes(struct fabric *fabric, const char *path, progress_fn *progress,
			struct error *error)
{
	struct lines lines;
	const char *line;

	if (!lines_open(&lines, path, progress, error))
		return false;
	enum dump_format format = recognize(&lines, &line);

	if (is_topology(format))
		lines_fail(&lines,
			   "this file holds a topology, not routes; are the files swapped?");
	else if (format != DUMP_UNKNOWN)
		routes_read(fabric, &lines, format, line);
	else if (fabric->switch_count)
		lines_fail(&lines,
			   "%s; expected the output of dump_fts, opensm-lfts.dump or opensm.fdbs",
			   lines.number ? "no routes found" : "the file is empty");
	return lines_close(&lines);
}

struct fabric *fabric_read(const char *topology, const char *routes, progress_fn *progress,
			   struct error *error)
{
	struct fabric *fabric = open_topology(topology, progress, error);

	if (!fabric || !open_routes(fabric, routes, progress, error)) {
		fabric_free(fabric);
		return NULL;
	}
	fabric_note_gaps(fabric);
	return fabric;
}
