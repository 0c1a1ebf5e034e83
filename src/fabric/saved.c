/*
 * Writes and reads saved fabrics. The topology is saved in ibnetdiscover's syntax. The routes have
 * a format of their own, which can say "no data" and takes two bytes a route where dump_fts takes
 * seventy.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"
#include "fabric/dump.h"
#include "fabric/formats.h"
#include "fabric/text_file.h"

enum {
	SAVE_VERSION = 1, /* docs/fabric.md defines the format */
	LIDS_PER_LINE = 64
};

static const char node_letters[] = {
	[NODE_ADAPTER] = 'H', [NODE_SWITCH] = 'S', [NODE_ROUTER] = 'R'
};

/*
 * The two files can't be replaced at once, and new cables with old routes would look like a fault.
 * So both carry this hash (FNV-1a, by words) of the cables and LIDs.
 */
static uint64_t topology_id(const struct fabric *fabric)
{
	uint64_t hash = 0xcbf29ce484222325;

	for (uint32_t i = 0; i < fabric->port_count; i++) {
		const struct fabric_port *port = &fabric->ports[i];
		const uint64_t words[] = { fabric->nodes[port->node].guid, port->peer, port->lid,
					   port->lmc };

		for (size_t word = 0; word < COUNT_OF(words); word++)
			hash = (hash ^ words[word]) * 0x100000001b3;
	}
	return hash ? hash : 1;
}

static void write_cable(FILE *out, const struct fabric *fabric, const struct fabric_port *port)
{
	const struct fabric_node *far = &fabric->nodes[port->peer_node];
	bool on_switch = fabric->nodes[port->node].kind == NODE_SWITCH;

	fprintf(out, "[%u]", port->number);
	if (!on_switch)
		fprintf(out, "(%" PRIx64 ")", port->guid);
	fprintf(out, "\t\"%c-%016" PRIx64 "\"[%u]\t# ", node_letters[far->kind], far->guid,
		fabric->ports[port->peer].number);
	if (!on_switch)
		fprintf(out, "lid %u lmc %u ", port->lid, port->lmc);
	fprintf(out, "\"%s\" lid %u %s\n", far->description,
		fabric->ports[far->kind == NODE_SWITCH ? far->first_port : port->peer].lid,
		rate_label(port->rate).text);
}

static void write_topology(FILE *out, const void *content)
{
	const struct fabric *fabric = content;

	fprintf(out, "# rdma-fabric topology version %d id %016" PRIx64 "\n", SAVE_VERSION,
		topology_id(fabric));
	if (fabric->lacks_lmc)
		fputs("# rdma-fabric: LMC is unknown\n", out);
	for (uint32_t i = 0; i < fabric->node_count; i++) {
		const struct fabric_node *node = &fabric->nodes[i];
		const struct fabric_port *ports = &fabric->ports[node->first_port];

		fprintf(out, "\n%s\t%u \"%c-%016" PRIx64 "\"\t# \"%s\"", node_keywords[node->kind],
			node->port_count, node_letters[node->kind], node->guid, node->description);
		if (node->kind == NODE_SWITCH)
			fprintf(out, " base port 0 lid %u lmc %u", ports[0].lid, ports[0].lmc);
		fputc('\n', out);
		for (unsigned number = 1; number <= node->port_count; number++)
			if (ports[number].peer != NOWHERE)
				write_cable(out, fabric, &ports[number]);
	}
}

static void write_table(FILE *out, const uint8_t *table, uint32_t length)
{
	static const char digits[] = "0123456789abcdef";

	while (length && table[length - 1] == ENTRY_NO_DATA)
		length--;
	for (uint32_t lid = 0; lid < length;) {
		char ports[2 * LIDS_PER_LINE + 1] = "";

		fprintf(out, "0x%04x: ", lid);
		for (size_t used = 0; used + 1 < sizeof(ports) && lid < length; lid++) {
			ports[used++] = digits[table[lid] >> 4];
			ports[used++] = digits[table[lid] & 0xf];
		}
		fprintf(out, "%s\n", ports);
	}
}

static void write_routes(FILE *out, const void *content)
{
	const struct fabric *fabric = content;

	fprintf(out, "# rdma-fabric routes version %d id %016" PRIx64 "\n", SAVE_VERSION,
		topology_id(fabric));
	for (uint32_t i = 0; i < fabric->node_count; i++) {
		const struct fabric_node *node = &fabric->nodes[i];

		if (!node->table || node->table == fabric->blank_table)
			continue;
		fprintf(out, "switch 0x%016" PRIx64 "\n", node->guid);
		write_table(out, node->table, fabric->lid_limit);
	}
	fputs("end\n", out);
}

bool fabric_save(const struct fabric *fabric, const char *folder, struct error *error)
{
	if (mkdir(folder, 0755) && errno != EEXIST)
		return fail(error, "cannot create %s: %s", folder, strerror(errno));
	char *routes = xasprintf("%s/routes", folder), *topology = xasprintf("%s/topology", folder);
	/* The large file goes first, so that the two disagree for the shortest time. */
	bool fine = text_file_save(routes, write_routes, fabric, error) &&
		    text_file_save(topology, write_topology, fabric, error);

	free(routes);
	free(topology);
	return fine;
}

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

void saved_routes_read(struct tables *tables, const char *line)
{
	bool ended = false;

	for (; line; line = lines_next(tables->lines))
		read_line(tables, line, &ended);
	if (!ended)
		lines_fail(tables->lines, "the file is truncated: it lacks its \"end\" line");
}
