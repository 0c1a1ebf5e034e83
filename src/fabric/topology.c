/*
 * The topology formats. Neither escapes a node's name, which may hold any text, so a name is
 * whatever lies between the fixed text on its two sides.
 */
#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "fabric/builder.h"
#include "fabric/formats.h"

const char *const node_keywords[] = {
	[NODE_ADAPTER] = "Ca", [NODE_SWITCH] = "Switch", [NODE_ROUTER] = "Rt"
};

struct topology_parser {
	struct lines *lines;
	struct builder builder;
	uint64_t save_id;
	bool lacks_lmc;
	bool implies_far_ends; /* a line may stand for both directions of its cable */
	uint32_t cable_lines;
};

static struct link_rate make_rate(uint64_t width, const char *lane)
{
	if (!lane || width > 12)
		return (struct link_rate){ 0 };
	return (struct link_rate){ (uint8_t)width, (uint8_t)lane_parse(lane) };
}

/* The rate ends a line, so it shows whether a last line without a line feed is whole. */
static bool is_cut(const struct topology_parser *parser, struct link_rate rate)
{
	return parser->lines->unterminated && !rate_data_mbps(rate);
}

/* Switch 8 "S-0002c90300200040" # "leaf004" base port 0 lid 11 lmc 0 */
static bool read_node(struct topology_parser *parser, enum node_kind kind, const char *text)
{
	struct node_input node = { .kind = kind };
	const char *id = match(text, " %d \"", &node.port_count);
	const char *name = id && *id ? match(id + 1, "-%x\" # \"", &node.guid) : NULL;
	const char *name_end = name ? strrchr(name, '"') : NULL;
	struct port_input self = { 0 };

	if (!name_end || (kind == NODE_SWITCH &&
			  !match(name_end, "\" %w port 0 lid %d lmc %d", &self.lid, &self.lmc)))
		return lines_reject(parser->lines, "a node with its GUID and name");
	return builder_add_node(&parser->builder, node, name, (size_t)(name_end - name)) &&
	       (kind != NODE_SWITCH || builder_add_port(&parser->builder, self));
}

/* [1], then perhaps a chassis' outer port number, then perhaps a port GUID */
static const char *read_port_id(const char *text, uint64_t *number, uint64_t *guid)
{
	const char *more;
	uint64_t outer;

	text = match(text, "[%d] ", number);
	if ((more = match(text, "[ext %d] ", &outer)))
		text = more;
	return (more = match(text, "(%x) ", guid)) ? more : text;
}

/* [1](2c90300100031) "S-0002c90300200010"[3] # lid 10 lmc 0 "leaf001" lid 3 4xEDR */
static bool read_cable(struct topology_parser *parser, const char *line)
{
	const struct builder *builder = &parser->builder;
	bool on_switch =
		builder->node_count && builder->nodes[builder->node_count - 1].kind == NODE_SWITCH;
	struct port_input port = { 0 };
	uint64_t ignored, width = 0;
	const char *text = match(read_port_id(line, &port.number, &port.guid), "\"");

	text = text && *text ? match(text + 1, "-%x\"", &port.peer_guid) : NULL;
	text = match(read_port_id(text, &port.peer_number, &ignored), "# ");
	text = on_switch ? match(text, "\"")
			 : match(text, "lid %d lmc %d \"", &port.lid, &port.lmc);
	text = match(text ? strrchr(text, '"') : NULL, "\" lid %d", &ignored);

	const char *lane = match(text, " %dx", &width);

	port.rate = make_rate(width, lane);
	if (!text || !port.number || is_cut(parser, port.rate))
		return lines_reject(parser->lines, "a port with its peer, LID and rate");
	return builder_add_port(&parser->builder, port);
}

static bool read_ibnetdiscover_line(struct topology_parser *parser, const char *line)
{
	uint64_t number;

	for (unsigned kind = 0; kind < COUNT_OF(node_keywords); kind++) {
		const char *rest = match(line, node_keywords[kind]);

		if (match(rest, " %d", &number))
			return read_node(parser, (enum node_kind)kind, rest);
	}
	if (match(line, "# rdma-fabric topology"))
		return saved_id_read(parser->lines, line, &parser->save_id);
	if (match(line, "# rdma-fabric: LMC is unknown"))
		parser->lacks_lmc = true;
	return !match(line, "[%d]", &number) || read_cable(parser, line);
}

/* A line of opensm-subnet.lst or of ibdiagnet's .lst has a cable's two ends, then its rate. */
struct list_end {
	struct node_input node;
	struct port_input port;
	const char *name;
	size_t name_length;
};

/* { SW Ports:08 SystemGUID:.. NodeGUID:.. PortGUID:.. VenID:.. DevID:.. Rev:.. { */
static const char *read_end_start(const char *text, struct list_end *end)
{
	end->node.kind = match(text, "{ SW")   ? NODE_SWITCH
			 : match(text, "{ CA") ? NODE_ADAPTER
					       : NODE_ROUTER;
	end->name = match(text, "{ %w Ports:%x %w NodeGUID:%x PortGUID:%x %w %w %w {",
			  &end->node.port_count, &end->node.guid, &end->port.guid);
	return end->name;
}

/* leaf004} LID:000B PN:04 }. A name may contain such text too, so `follows` must come next. */
static const char *read_end(const char *text, struct list_end *end, const char *follows)
{
	for (text = read_end_start(text, end); text && (text = strchr(text, '}')); text++) {
		const char *rest =
			match(text, "} LID:%x PN:%x } ", &end->port.lid, &end->port.number);

		end->name_length = (size_t)(text - end->name);
		if (match(rest, follows))
			return rest;
	}
	return NULL;
}

static bool add_end(struct topology_parser *parser, struct list_end end,
		    const struct list_end *peer, struct link_rate rate)
{
	end.port.rate = rate;
	end.port.peer_guid = peer->node.guid;
	end.port.peer_number = peer->port.number;
	if (!builder_add_node(&parser->builder, end.node, end.name, end.name_length))
		return false;
	/* Each of a switch's ports shows the address of its port 0. */
	if (end.node.kind == NODE_SWITCH) {
		if (!builder_add_port(&parser->builder, (struct port_input){ .lid = end.port.lid }))
			return false;
		end.port.lid = end.port.guid = 0;
	}
	return builder_add_port(&parser->builder, end.port);
}

static bool read_subnet_list_line(struct topology_parser *parser, const char *line)
{
	struct list_end near = { 0 }, far = { 0 };
	uint64_t width = 0;

	if (*line != '{')
		return true;
	const char *link = read_end(read_end(line, &near, "{ %w Ports:%w SystemGUID:"), &far,
				    "PHY=%w LOG=%w SPD=");

	match(link, "PHY=%dx", &width);

	struct link_rate rate = make_rate(width, match(link, "%w %w SPD="));

	if (!link || !near.port.number || is_cut(parser, rate))
		return lines_reject(parser->lines, "a cable with both its ends and its rate");
	if (match(link, "%w LOG=DWN"))
		return true;
	parser->cable_lines++;
	return add_end(parser, near, &far, rate) &&
	       (!parser->implies_far_ends || add_end(parser, far, &near, rate));
}

static bool is_connected(const struct fabric *fabric)
{
	uint32_t *levels = xcalloc(fabric->node_count, sizeof(*levels));

	levels[0] = 1;
	uint32_t reached = fabric_spread_levels(fabric, levels, false);

	free(levels);
	return reached == fabric->node_count;
}

/*
 * If one line stands for both ends of a cable, a file that is truncated between two lines still
 * builds. These are then the only signs of that.
 */
static void check_whole_list(const struct topology_parser *parser, const struct fabric *fabric)
{
	if (parser->cable_lines != fabric->cable_count &&
	    parser->cable_lines < 2 * fabric->cable_count)
		lines_fail(
			parser->lines,
			"the topology is truncated: it has some cables from both ends, and some from one");
	else if (!is_connected(fabric))
		lines_fail(parser->lines,
			   "the topology is truncated: its nodes are not all connected");
}

static struct fabric *read_all(struct topology_parser parser, const char *line,
			       bool (*read_line)(struct topology_parser *parser, const char *line))
{
	for (; line; line = lines_next(parser.lines)) {
		parser.builder.line = parser.lines->number;
		if (!read_line(&parser, line))
			break;
	}
	struct fabric *fabric = builder_finish(&parser.builder);

	if (!fabric) {
		lines_fail_at(parser.lines, parser.builder.line, "%s", parser.builder.error.text);
		return NULL;
	}
	if (parser.implies_far_ends)
		check_whole_list(&parser, fabric);
	fabric->lacks_lmc = parser.lacks_lmc;
	fabric->save_id = parser.save_id;
	return fabric;
}

struct fabric *ibnetdiscover_read(struct lines *lines, const char *line)
{
	return read_all((struct topology_parser){ .lines = lines }, line, read_ibnetdiscover_line);
}

/*
 * OpenSM has a line for each direction of a cable, and ibdiagnet one for each cable. So a truncated
 * file of OpenSM could pass for a whole one of ibdiagnet, but only OpenSM's first VenID has six
 * digits.
 */
struct fabric *subnet_list_read(struct lines *lines, const char *line)
{
	const char *vendor = match(strstr(line, "VenID:"), "VenID:");
	bool from_opensm = vendor && strcspn(vendor, " \t") == 6;

	return read_all((struct topology_parser){ .lines = lines,
						  .lacks_lmc = true,
						  .implies_far_ends = !from_opensm },
			line, read_subnet_list_line);
}
