#include "fabric/fabric.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"

static const struct {
	const char *name, *opensm_name;
	uint32_t nominal_mbps, data_mbps;
} lanes[] = {
	[LANE_UNKNOWN] = { "???", "??", 0, 0 },
	[LANE_SDR] = { "SDR", "2.5", 2500, 2000 },
	[LANE_DDR] = { "DDR", "5", 5000, 4000 },
	[LANE_QDR] = { "QDR", "10", 10000, 8000 },
	[LANE_FDR10] = { "FDR10", "FDR10", 10000, 10000 },
	[LANE_FDR] = { "FDR", "14", 14000, 13636 },
	[LANE_EDR] = { "EDR", "25", 25000, 25000 },
	[LANE_HDR] = { "HDR", "50", 50000, 50000 },
	[LANE_NDR] = { "NDR", "100", 100000, 100000 },
	[LANE_XDR] = { "XDR", "200", 200000, 200000 },
};

static bool starts_with_word(const char *text, const char *word)
{
	size_t length = strcspn(text, " \t");

	return length == strlen(word) && memcmp(text, word, length) == 0;
}

enum lane lane_parse(const char *text)
{
	for (unsigned i = 0; i < COUNT_OF(lanes); i++)
		if (starts_with_word(text, lanes[i].name) ||
		    starts_with_word(text, lanes[i].opensm_name))
			return (enum lane)i;
	return LANE_UNKNOWN;
}

uint32_t rate_nominal_mbps(struct link_rate rate)
{
	return rate.width * lanes[rate.lane].nominal_mbps;
}

uint32_t rate_data_mbps(struct link_rate rate)
{
	return rate.width * lanes[rate.lane].data_mbps;
}

void fabric_free(struct fabric *fabric)
{
	if (!fabric)
		return;
	for (uint32_t i = 0; i < fabric->node_count; i++) {
		free(fabric->nodes[i].description);
		free(fabric->nodes[i].name);
		if (fabric->nodes[i].table != fabric->blank_table)
			free(fabric->nodes[i].table);
	}
	for (size_t i = 0; i < fabric->note_count; i++)
		free(fabric->notes[i]);
	free(fabric->notes);
	free(fabric->blank_table);
	free(fabric->lid_owners);
	free(fabric->ports);
	free(fabric->nodes);
	free(fabric);
}

void fabric_note(struct fabric *fabric, const char *format, ...)
{
	char text[512];
	va_list arguments;

	va_start(arguments, format);
	text_vformat(text, sizeof(text), format, arguments);
	va_end(arguments);
	*ARRAY_APPEND(fabric->notes, fabric->note_count) = xstrdup(text);
}

char *node_name_clean(const char *name, size_t length, uint64_t guid)
{
	/* The four more bytes let TEXT_COPY() see the whole of a character at the cut. */
	char raw[NODE_NAME_SIZE + 4] = "", clean[NODE_NAME_SIZE];

	memcpy(raw, name, MIN(length, sizeof(raw) - 1));
	TEXT_COPY(clean, text_trim(raw));
	return *clean ? xstrdup(clean) : xasprintf("0x%016" PRIx64, guid);
}

static int compare_guid(const void *guid, const void *node)
{
	uint64_t a = *(const uint64_t *)guid, b = ((const struct fabric_node *)node)->guid;

	return COMPARE(a, b);
}

uint32_t fabric_find_node(const struct fabric *fabric, uint64_t guid)
{
	const struct fabric_node *node =
		bsearch(&guid, fabric->nodes, fabric->node_count, sizeof(*node), compare_guid);

	return node ? (uint32_t)(node - fabric->nodes) : NOWHERE;
}

uint8_t *fabric_add_table(struct fabric *fabric, uint32_t node)
{
	if (fabric->nodes[node].table != fabric->blank_table)
		return NULL;
	return fabric->nodes[node].table = xcopy(fabric->blank_table, fabric->lid_limit, 1);
}

/* Every switch with SHARP has an adapter inside it, which runs no job. */
static bool is_host_port(const struct fabric *fabric, uint32_t port)
{
	const struct fabric_node *node = fabric_node_of(fabric, port);

	return node->kind == NODE_ADAPTER && fabric->ports[port].peer != NOWHERE &&
	       !strstr(node->description, "Aggregation Node");
}

bool fabric_is_host(const struct fabric *fabric, uint32_t port)
{
	return fabric->ports[port].lid && is_host_port(fabric, port);
}

bool fabric_lacks_lid(const struct fabric *fabric, uint32_t port)
{
	return !fabric->ports[port].lid && is_host_port(fabric, port);
}

uint32_t fabric_count_without_lid(const struct fabric *fabric)
{
	uint32_t count = 0;

	for (uint32_t port = 0; port < fabric->port_count; port++)
		count += fabric_lacks_lid(fabric, port);
	return count;
}

bool fabric_may_hide_lid(const struct fabric *fabric, uint16_t lid)
{
	if (!fabric->lacks_lmc || lid >= fabric->lid_limit || fabric->lid_owners[lid] != NOWHERE)
		return false;
	/* The LIDs of a port are an aligned block, and its switch sends all of them to it. */
	for (unsigned lmc = 1; lmc <= MAX_LMC; lmc++) {
		uint32_t owner = fabric->lid_owners[lid >> lmc << lmc];

		if (owner == NOWHERE)
			continue;
		const struct fabric_port *port = &fabric->ports[owner];

		if (port->peer != NOWHERE)
			port = &fabric->ports[port->peer];
		const uint8_t *table = fabric->nodes[port->node].table;

		return table && table[lid] == port->number;
	}
	return false;
}

uint32_t fabric_spread_levels(const struct fabric *fabric, uint32_t *levels, bool switches_only)
{
	uint32_t *queue = xcalloc(fabric->node_count, sizeof(*queue)), count = 0;

	for (uint32_t node = 0; node < fabric->node_count; node++)
		if (levels[node])
			queue[count++] = node;
	for (uint32_t next = 0; next < count; next++) {
		const struct fabric_node *node = &fabric->nodes[queue[next]];

		for (uint32_t number = 1; number <= node->port_count; number++) {
			uint32_t peer = fabric->ports[node->first_port + number].peer_node;

			if (peer == NOWHERE || levels[peer] ||
			    (switches_only && fabric->nodes[peer].kind != NODE_SWITCH))
				continue;
			levels[peer] = levels[queue[next]] + 1;
			queue[count++] = peer;
		}
	}
	free(queue);
	return count;
}

uint32_t *fabric_levels(const struct fabric *fabric)
{
	uint32_t *levels = xcalloc(fabric->node_count, sizeof(*levels));

	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (fabric_is_host(fabric, port) && fabric_leads_to_switch(fabric, port))
			levels[fabric->ports[port].peer_node] = 1;
	fabric_spread_levels(fabric, levels, true);
	return levels;
}

static bool lacks_table(const struct fabric *fabric, uint32_t port)
{
	return !fabric->lacks_routes && fabric->ports[port].number == 0 &&
	       fabric_node_of(fabric, port)->table == fabric->blank_table;
}

static bool lacks_rate(const struct fabric *fabric, uint32_t port)
{
	return fabric->ports[port].peer != NOWHERE && !rate_data_mbps(fabric->ports[port].rate);
}

static bool hides_lids(const struct fabric *fabric, uint32_t port)
{
	uint16_t lid = fabric->ports[port].lid;

	return lid && fabric_may_hide_lid(fabric, lid | 1);
}

static bool has_further_lids(const struct fabric *fabric, uint32_t port)
{
	return fabric->ports[port].lmc && fabric_is_host(fabric, port);
}

static const struct {
	bool (*applies)(const struct fabric *fabric, uint32_t port);
	const char *text;
} omissions[] = {
	{ lacks_table,
	  "switches without a table in the routes, so that paths through them are no_data" },
	{ fabric_lacks_lid, "adapter ports left out because they have no LID yet" },
	{ lacks_rate, "ports of unknown speed, taken to be as fast as the fastest link" },
	{ hides_lids,
	  "a .lst file has no LMC, so further LIDs are no_data (ibnetdiscover has it); ports that seem to have some" },
	{ has_further_lids, "hosts with LMC above 0, which patterns address by one LID each" },
};

void fabric_note_omissions(struct fabric *fabric)
{
	for (size_t i = 0; i < COUNT_OF(omissions); i++) {
		uint32_t count = 0, first = 0;

		for (uint32_t port = 0; port < fabric->port_count; port++)
			if (omissions[i].applies(fabric, port) && !count++)
				first = port;
		if (count)
			fabric_note(fabric, "%s: %u, such as %s", omissions[i].text, count,
				    fabric_node_of(fabric, first)->name);
	}
}

struct fabric_label link_label(const struct fabric *fabric, uint32_t link)
{
	const struct fabric_port *port = &fabric->ports[link];
	struct fabric_label label;

	TEXT_FORMAT(label.text, "%s[%u] -> %s[%u]", fabric->nodes[port->node].name, port->number,
		    fabric->nodes[port->peer_node].name, fabric->ports[port->peer].number);
	return label;
}

struct fabric_label lid_label(const struct fabric *fabric, uint16_t lid)
{
	uint32_t owner = fabric_lid_owner(fabric, lid);
	struct fabric_label label;

	if (owner == NOWHERE)
		TEXT_FORMAT(label.text, "LID %u", lid);
	else
		TEXT_FORMAT(label.text, "%s (LID %u)", fabric_node_of(fabric, owner)->name, lid);
	return label;
}

struct fabric_label rate_label(struct link_rate rate)
{
	struct fabric_label label;

	TEXT_FORMAT(label.text, "%ux%s", rate.width, lanes[rate.lane].name);
	return label;
}

struct fabric_label guid_label(uint64_t guid)
{
	struct fabric_label label;

	TEXT_FORMAT(label.text, "%04x:%04x:%04x:%04x", (uint16_t)(guid >> 48),
		    (uint16_t)(guid >> 32), (uint16_t)(guid >> 16), (uint16_t)guid);
	return label;
}
