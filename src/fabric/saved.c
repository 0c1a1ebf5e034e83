/* Reads what save.c writes, but for the body of a topology, which is in ibnetdiscover's syntax. */
#include <inttypes.h>

#include "base/text.h"
#include "fabric/dump.h"
#include "fabric/formats.h"

bool saved_id_read(struct lines *lines, const char *line, uint64_t *id)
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

static bool check_id(struct tables *tables, const char *line)
{
	uint64_t id = 0, wanted = tables->fabric->save_id;

	if (!saved_id_read(tables->lines, line, &id))
		return false;
	return !wanted || id == wanted ||
	       lines_fail(tables->lines, "saved with another topology; " OTHER_FABRIC);
}

static bool read_ports(struct tables *tables, uint64_t lid, const char *ports)
{
	for (uint64_t port; *ports; ports += 2) {
		const char digits[] = { ports[0], ports[1], '\0' };

		if (scan_unsigned(digits, 16, &port) != digits + 2)
			return lines_reject(tables->lines, "two hexadecimal digits for each LID");
		if (!tables_set(tables, lid++, port))
			return false;
	}
	return true;
}

static bool read_line(struct tables *tables, const char *line, bool *ended)
{
	uint64_t lid, guid;
	const char *ports = match(line, "0x%x: ", &lid);

	if (ports)
		return read_ports(tables, lid, ports);
	if (match(line, "switch 0x%x", &guid) && !tables->lines->unterminated)
		return tables_close(tables) && tables_open(tables, guid);
	if (match(line, "# rdma-fabric routes"))
		return check_id(tables, line);
	if (text_equal(line, "end")) {
		*ended = true;
		return tables_close(tables);
	}
	return !*line || *line == '#' || match(line, "ibwarn:") ||
	       lines_reject(tables->lines, "a switch, routes or \"end\"");
}

bool saved_routes_read(struct tables *tables, const char *line)
{
	bool ended = false;

	for (; line; line = lines_next(tables->lines))
		read_line(tables, line, &ended);
	if (!ended)
		lines_fail(tables->lines, "the file is truncated: it lacks its \"end\" line");
	return !tables->lines->failed;
}
