/*
 * A node name map has a node's GUID and a name on each line:
 *
 *   0x0002c90300200020 "rack3-leaf2"  # a comment
 */
#include "fabric/name_map.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"
#include "fabric/lines.h"

#define SEPARATORS " \t,;"

struct map_parser {
	const struct fabric *fabric;
	struct lines lines;
	char **names; /* by node; NULL if the map lacks it */
};

/* In any base of C, as infiniband-diags reads it. */
static const char *scan_guid(const char *text, uint64_t *guid)
{
	if (text_starts(text, "0x") || text_starts(text, "0X"))
		return scan_unsigned(text + 2, 16, guid);
	return scan_unsigned(text, *text == '0' ? 8 : 10, guid);
}

/* Whether only separators and a comment are left. */
static bool is_blank(const char *text)
{
	text += strspn(text, SEPARATORS);
	return !*text || *text == '#';
}

static bool read_line(struct map_parser *parser, const char *line)
{
	uint64_t guid;

	if (is_blank(line))
		return true;
	const char *text = scan_guid(line + (*line == '"'), &guid);

	if (*line == '"')
		text = match(text, "\"");
	if (!text || !strchr(SEPARATORS, *text) || is_blank(text))
		return lines_fail(&parser->lines,
				  "expected a GUID and a name, as in 0x0002c90300200020 \"leaf2\"");
	text += strspn(text, SEPARATORS);

	bool quoted = *text == '"';
	size_t length = strcspn(text + quoted, quoted ? "\"" : "\"#");
	const char *end = text + quoted + length;

	while (!quoted && length && strchr(SEPARATORS, text[length - 1]))
		length--;
	/* As in infiniband-diags, whatever stands apart after the name is a comment. */
	if (!length || quoted != (*end == '"') || (quoted && !strchr(SEPARATORS "#", end[1])))
		return lines_fail(&parser->lines, "expected one name, between two quotes");
	/* One map may serve several fabrics. */
	uint32_t node = fabric_find_node(parser->fabric, guid);

	if (node == NOWHERE)
		return true;
	/* As in infiniband-diags, the first line for a GUID counts. */
	if (!parser->names[node])
		parser->names[node] = node_name_clean(text + quoted, length, guid);
	return true;
}

static void rename_node(struct fabric_node *node, char *name)
{
	free(node->name);
	node->name = name;
}

static bool apply_map(struct fabric *fabric, const char *path, struct error *error)
{
	struct map_parser parser = { .fabric = fabric };
	uint32_t named = 0;

	lines_open(&parser.lines, path, NULL, error);
	parser.names = xcalloc(fabric->node_count, sizeof(*parser.names));
	for (const char *line; (line = lines_next(&parser.lines));)
		read_line(&parser, line);

	bool fine = lines_close(&parser.lines);

	for (uint32_t node = 0; node < fabric->node_count; node++) {
		named += parser.names[node] != NULL;
		if (fine && parser.names[node])
			rename_node(&fabric->nodes[node], parser.names[node]);
		else
			free(parser.names[node]);
	}
	if (fine && !named)
		fabric_note(fabric, "%s has the node GUID of no node in this fabric", path);
	free(parser.names);
	return fine;
}

static int compare_names(const void *left, const void *right, void *context)
{
	const struct fabric_node *nodes = context;

	return strcmp(nodes[*(const uint32_t *)left].name, nodes[*(const uint32_t *)right].name);
}

static void add_guids(struct fabric *fabric)
{
	struct fabric_node *nodes = fabric->nodes;
	uint32_t *order = xcalloc(fabric->node_count, sizeof(*order));

	for (uint32_t node = 0; node < fabric->node_count; node++)
		order[node] = node;
	qsort_r(order, fabric->node_count, sizeof(*order), compare_names, nodes);
	for (uint32_t first = 0, end = 0; first < fabric->node_count; first = end) {
		while (end < fabric->node_count &&
		       !compare_names(&order[first], &order[end], nodes))
			end++;
		for (uint32_t i = first; end - first > 1 && i < end; i++) {
			struct fabric_node *node = &nodes[order[i]];

			rename_node(node,
				    xasprintf("%s (0x%016" PRIx64 ")", node->name, node->guid));
		}
	}
	free(order);
}

bool fabric_name_nodes(struct fabric *fabric, const char *path, struct error *error)
{
	if (path && !apply_map(fabric, path, error))
		return false;
	add_guids(fabric);
	fabric_note_omissions(fabric);
	return true;
}
