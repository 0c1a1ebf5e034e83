#include "fabric/dump.h"

#include "base/alloc.h"
#include "fabric/formats.h"

/* Exactly one of the two readers and the refusal is set. */
struct format {
	const char *signature; /* for match(), with three numbers at most */
	struct fabric *(*read_topology)(struct lines *lines, const char *line);
	void (*read_routes)(struct tables *tables, const char *line);
	const char *refusal;
};

#define IBLINKINFO \
	"this is the output of iblinkinfo, which has neither routes nor LMC; use ibnetdiscover for the topology and dump_fts for the routes"

static const struct format formats[] = {
	{ "# rdma-fabric topology", .read_topology = ibnetdiscover_read },
	{ "Switch %d \"", .read_topology = ibnetdiscover_read },
	{ "Ca %d \"", .read_topology = ibnetdiscover_read },
	{ "Rt %d \"", .read_topology = ibnetdiscover_read },
	{ "{ %w Ports:%x", .read_topology = subnet_list_read },
	{ "Unicast lids [", .read_routes = lfts_read },
	{ "SubnGet(LFT) failed", .read_routes = lfts_read },
	{ "SubnGet() failed", .read_routes = lfts_read },
	{ "dump_ucast_routes:", .read_routes = fdbs_read },
	{ "osm_ucast_mgr_dump_ucast_routes:", .read_routes = fdbs_read },
	{ "__osm_ucast_mgr_dump_ucast_routes:", .read_routes = fdbs_read },
	{ "# rdma-fabric routes", .read_routes = saved_routes_read },
	{ "CA: ", .refusal = IBLINKINFO },
	{ "Switch: 0x%x", .refusal = IBLINKINFO },
	{ "0x%x %d %d[", .refusal = IBLINKINFO },
	{ "0x%x \"",
	  .refusal =
		  "this is the output of iblinkinfo --line, or a node name map; use ibnetdiscover for the topology and dump_fts for the routes" },
	{ "%d %d[ ] ==(", .refusal = IBLINKINFO },
	/* Rows whose header is damaged, which must not pass for a preamble. */
	{ "0x%x %d", .read_routes = lfts_read },
	{ "0x%x :", .read_routes = fdbs_read },
};

/* Skips what comes before the data: comments, a prompt, warnings. NULL if that is all. */
static const struct format *recognize(struct lines *lines, const char **line)
{
	uint64_t ignored;

	while ((*line = lines_next(lines)))
		for (size_t i = 0; i < COUNT_OF(formats); i++)
			if (match(*line, formats[i].signature, &ignored, &ignored, &ignored)) {
				if (formats[i].refusal)
					lines_fail(lines, "%s", formats[i].refusal);
				return &formats[i];
			}
	return NULL;
}

static struct fabric *read_topology(struct lines *lines)
{
	const char *line;
	const struct format *format = recognize(lines, &line);

	if (format && format->read_topology)
		return format->read_topology(lines, line);
	if (format)
		lines_fail(lines, "this file holds routes, not a topology; are the files swapped?");
	else
		lines_fail(lines, "%s; expected the output of ibnetdiscover, or opensm-subnet.lst",
			   lines->number ? "no topology found" : "the file is empty");
	return NULL;
}

static void read_routes(struct fabric *fabric, struct lines *lines)
{
	struct tables tables = { .fabric = fabric, .lines = lines };
	const char *line;
	const struct format *format = recognize(lines, &line);

	if (format && format->read_routes) {
		format->read_routes(&tables, line);
		tables_check_unknown(&tables);
		/* Saved routes have a last line, which shows that no table was cut off. */
		if (format->read_routes != saved_routes_read)
			fabric->tables_not_in_dump = fabric->switch_count - tables.known;
	} else if (format) {
		lines_fail(lines, "this file holds a topology, not routes; are the files swapped?");
	} else if (fabric->switch_count) { /* hosts that are cabled to each other need no routes */
		lines_fail(lines,
			   "%s; expected the output of dump_fts, opensm-lfts.dump or opensm.fdbs",
			   lines->number ? "no routes found" : "the file is empty");
	}
}

struct fabric *fabric_read(const char *topology, const char *routes, struct progress *progress,
			   struct error *error)
{
	struct lines lines;

	lines_open(&lines, topology, progress, error);
	struct fabric *fabric = read_topology(&lines);
	bool fine = lines_close(&lines);

	if (fine && routes) {
		lines_open(&lines, routes, progress, error);
		read_routes(fabric, &lines);
		fine = lines_close(&lines);
	} else if (fine) {
		fabric->adaptive = fabric->lacks_routes = true;
	}
	if (fine)
		return fabric;
	fabric_free(fabric);
	return NULL;
}
