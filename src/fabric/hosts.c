#include "fabric/hosts.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"
#include "fabric/path.h"

static void add_name(struct names *names, uint32_t port, char *text)
{
	*ARRAY_APPEND(names->index, names->count) = (struct name){ text, port };
}

static int compare_index_entries(const void *left, const void *right)
{
	const struct name *a = left, *b = right;
	int order = strcasecmp(a->text, b->text);

	return order ? order : COMPARE(a->port, b->port);
}

static void add_spellings(struct names *names, uint32_t port, const char *name)
{
	int first_word = (int)strcspn(name, " "), without_domain = (int)strcspn(name, " .");

	add_name(names, port, xstrdup(name));
	add_name(names, port, xasprintf("%s/%u", name, names->fabric->ports[port].number));
	if (name[first_word])
		add_name(names, port, xasprintf("%.*s", first_word, name));
	if (without_domain < first_word)
		add_name(names, port, xasprintf("%.*s", without_domain, name));
}

/* A node's name and its description may share a spelling. */
static void drop_repeats(struct names *names)
{
	size_t kept = 0;

	for (size_t i = 0; i < names->count; i++)
		if (kept && !compare_index_entries(&names->index[kept - 1], &names->index[i]))
			free(names->index[i].text);
		else
			names->index[kept++] = names->index[i];
	names->count = kept;
}

struct names names_build(const struct fabric *fabric)
{
	struct names names = { .fabric = fabric };

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		const struct fabric_node *node = fabric_node_of(fabric, port);

		if (!fabric->ports[port].lid)
			continue;
		add_spellings(&names, port, node->description);
		if (!text_equal(node->name, node->description))
			add_spellings(&names, port, node->name);
	}
	if (names.count)
		qsort(names.index, names.count, sizeof(*names.index), compare_index_entries);
	drop_repeats(&names);
	return names;
}

void names_free(struct names *names)
{
	for (size_t i = 0; i < names->count; i++)
		free(names->index[i].text);
	free(names->index);
}

const struct name *names_find(const struct names *names, const char *text, size_t *count)
{
	size_t low = 0, high = names->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (strcasecmp(names->index[middle].text, text) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	while (high < names->count && !strcasecmp(names->index[high].text, text))
		high++;
	*count = high - low;
	return *count ? &names->index[low] : NULL;
}

bool names_resolve(const struct names *names, const char *text, uint16_t *lid, struct error *error)
{
	const struct fabric *fabric = names->fabric;
	uint64_t number;
	size_t count;

	if (parse_number(text, &number)) {
		*lid = (uint16_t)number;
		return number <= UINT16_MAX || fail(error, "%s is too large for a LID", text);
	}
	const struct name *found = names_find(names, text, &count);

	if (!found)
		return fail(error, "\"%s\" is neither a LID nor a name in the fabric", text);
	*lid = fabric->ports[found[0].port].lid;
	return count == 1 ||
	       fail(error,
		    "\"%s\" names %zu ports, such as %s and %s; give a LID, or a whole name and a port, as in \"%s/%u\"",
		    text, count, lid_label(fabric, *lid).text,
		    lid_label(fabric, fabric->ports[found[1].port].lid).text,
		    fabric_node_of(fabric, found[0].port)->name,
		    fabric->ports[found[0].port].number);
}

#define SEPARATORS ", \t\r\n"

struct expansion {
	void (*visit)(const char *name, void *context);
	void *context;
	size_t count;
	struct error *error;
	char name[NODE_NAME_SIZE];
};

/* "01-16" or "20", up to the comma or bracket after it. */
static const char *scan_range(const char *text, uint64_t *low, uint64_t *high, int *width)
{
	const char *end = scan_unsigned(text, 10, low);

	if (!end)
		return NULL;
	*width = (int)(end - text);
	*high = *low;
	if (*end == '-')
		end = scan_unsigned(end + 1, 10, high);
	if (!end || (*end != ',' && *end != ']'))
		return NULL;
	return *low <= *high && *high <= UINT32_MAX ? end : NULL;
}

/* Completes the first `length` bytes of a name in every way. Returns the end of the item. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as a name has brackets */
static const char *expand(struct expansion *state, size_t length, const char *text)
{
	size_t plain = strcspn(text, "[]" SEPARATORS);

	/* Every bracket adds to the name, so this also bounds the recursion. */
	if (length + plain + 1 >= sizeof(state->name)) {
		fail(state->error, "a name in the host list is too long");
		return NULL;
	}
	memcpy(state->name + length, text, plain);
	length += plain;
	text += plain;
	state->name[length] = '\0';
	if (*text != '[' && *text != ']') {
		if (++state->count > MAX_HOST_LIST) {
			fail(state->error, "the host list has more than %d names", MAX_HOST_LIST);
			return NULL;
		}
		state->visit(state->name, state->context);
		return text;
	}
	const char *bracket = text, *close = *text == '[' ? strchr(text, ']') : NULL, *end = NULL;

	do {
		uint64_t low, high;
		int width;

		if (!close || !(text = scan_range(text + 1, &low, &high, &width))) {
			fail(state->error,
			     "the host list is wrong at \"%.40s\"; write it like node[01-16,20]",
			     bracket);
			return NULL;
		}
		for (; low <= high; low++) {
			text_format(state->name + length, sizeof(state->name) - length,
				    "%0*" PRIu64, width, low);
			if (!(end = expand(state, strlen(state->name), close + 1)))
				return NULL;
		}
	} while (text != close);
	return end;
}

bool hostlist_expand(const char *list, void (*visit)(const char *name, void *context),
		     void *context, struct error *error)
{
	struct expansion state = { .visit = visit, .context = context, .error = error };

	while (*(list += strspn(list, SEPARATORS)))
		if (!(list = expand(&state, 0, list)))
			return false;
	return state.count || fail(error, "the host list is empty");
}

struct selection {
	const struct names *names;
	bool *candidates, *chosen; /* by port */
	size_t missing_count;
	char missing[400];
};

static void select_name(const char *name, void *context)
{
	struct selection *selection = context;
	size_t count;
	const struct name *found = names_find(selection->names, name, &count);
	bool any = false;

	for (size_t i = 0; i < count; i++)
		if (selection->candidates[found[i].port])
			any = selection->chosen[found[i].port] = true;
	if (any)
		return;
	if (strlen(selection->missing) + strlen(name) + sizeof(", , ...") <
	    sizeof(selection->missing))
		TEXT_APPEND(selection->missing, "%s%s", selection->missing_count ? ", " : "", name);
	else if (!strstr(selection->missing, ", ..."))
		TEXT_APPEND(selection->missing, ", ...");
	selection->missing_count++;
}

bool hosts_select(const struct names *names, const char *list, struct hosts *hosts,
		  struct error *error)
{
	const struct fabric *fabric = names->fabric;
	struct selection selection = { .names = names,
				       .candidates = xcalloc(fabric->port_count, sizeof(bool)),
				       .chosen = xcalloc(fabric->port_count, sizeof(bool)) };
	size_t kept = 0;

	for (size_t i = 0; i < hosts->count; i++)
		if (hosts->lids[i] != GAP)
			selection.candidates[fabric->lid_owners[hosts->lids[i]]] = true;

	bool fine = hostlist_expand(list, select_name, &selection, error);

	for (size_t i = 0; i < hosts->count; i++)
		if (hosts->lids[i] != GAP && selection.chosen[fabric->lid_owners[hosts->lids[i]]])
			hosts->lids[kept++] = hosts->lids[i];
	hosts->count = kept;
	free(selection.candidates);
	free(selection.chosen);
	return fine &&
	       (!selection.missing_count || fail(error, "cannot find %zu of the hosts: %s",
						 selection.missing_count, selection.missing));
}

struct leaf {
	uint32_t node;
	uint16_t first_host;
	/* The sort keys. A switch is given by its rank in the walk. */
	uint32_t pod;
	uint32_t core_repeats; /* how many earlier leaves of the pod have the same core */
	uint32_t core;	       /* 0 in a tree of two levels */
	uint32_t rank;
};

struct walk {
	const struct fabric *fabric;
	uint32_t *ranks; /* by node, from 1; 0 until it is reached */
	uint32_t *queue, queued;
	struct leaf *leaves;
	size_t leaf_count;
};

/* Appends the switch's hosts to `lids`, if that is not NULL, and returns how many it has. */
static size_t list_hosts(const struct fabric *fabric, uint32_t node, uint16_t *lids)
{
	size_t count = 0;

	for (uint32_t number = 1; number <= fabric->nodes[node].port_count; number++) {
		uint32_t peer = fabric->ports[fabric->nodes[node].first_port + number].peer;

		if (peer == NOWHERE || !fabric_is_host(fabric, peer))
			continue;
		if (lids)
			lids[count] = fabric->ports[peer].lid;
		count++;
	}
	return count;
}

static void enqueue_switch(struct walk *walk, uint32_t node, uint32_t pod)
{
	uint16_t lids[MAX_NODE_PORTS];

	walk->queue[walk->queued++] = node;
	walk->ranks[node] = walk->queued;
	if (list_hosts(walk->fabric, node, lids))
		walk->leaves[walk->leaf_count++] = (struct leaf){
			.node = node, .first_host = lids[0], .pod = pod, .rank = walk->queued
		};
}

static void walk_from(struct walk *walk, uint32_t start)
{
	const struct fabric *fabric = walk->fabric;
	uint32_t next = walk->queued;

	/* A pod is known by the switch through which it was reached: for the start, the next. */
	enqueue_switch(walk, start, walk->queued + 2);
	while (next < walk->queued) {
		const struct fabric_node *node = &fabric->nodes[walk->queue[next++]];

		for (uint32_t port = node->first_port + 1;
		     port <= node->first_port + node->port_count; port++)
			if (fabric_leads_to_switch(fabric, port) &&
			    !walk->ranks[fabric->ports[port].peer_node])
				enqueue_switch(walk, fabric->ports[port].peer_node, next);
	}
}

/*
 * In a tree of three levels, the cables leave open which leaf of a pod is served by which core
 * switch; the subnet manager picks that. A shift is free of conflicts only if every pod lists its
 * leaves in the same order of cores.
 */
static void find_cores(struct walk *walk)
{
	const struct fabric *fabric = walk->fabric;
	const struct leaf *first = walk->leaves, *last = &walk->leaves[walk->leaf_count - 1];
	struct path path = { .links = xcalloc(path_capacity(fabric), sizeof(uint32_t)) };

	for (struct leaf *leaf = walk->leaves; leaf <= last; leaf++) {
		struct pair pair = { (leaf->pod == first->pod ? last : first)->first_host,
				     leaf->first_host };

		/* From another pod, the last hops leave the core, a middle switch and the leaf. */
		if (path_trace(fabric, pair, &path) == OUTCOME_OK && path.hops >= 6)
			leaf->core = walk->ranks[fabric->ports[path.links[path.hops - 3]].node];
		for (const struct leaf *earlier = first; earlier < leaf; earlier++)
			leaf->core_repeats +=
				earlier->pod == leaf->pod && earlier->core == leaf->core;
	}
	free(path.links);
}

static int compare_leaves(const void *left, const void *right)
{
	const struct leaf *a = left, *b = right;
	const uint32_t keys[][2] = {
		{ a->pod, b->pod },
		{ a->core_repeats, b->core_repeats },
		{ a->core, b->core },
		{ a->rank, b->rank },
	};

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (keys[i][0] != keys[i][1])
			return keys[i][0] < keys[i][1] ? -1 : 1;
	return 0;
}

/*
 * Takes the leaves in breadth-first order over the cables, which keeps a pod together, and the
 * hosts of each by port.
 */
static void order_by_topology(const struct fabric *fabric, struct hosts *hosts)
{
	struct walk walk = { .fabric = fabric,
			     .ranks = xcalloc(fabric->node_count, sizeof(uint32_t)),
			     .queue = xcalloc(fabric->switch_count, sizeof(uint32_t)),
			     .leaves = xcalloc(fabric->switch_count, sizeof(struct leaf)) };

	/* A leaf with one host may be a spine with the subnet manager on it, and a poor start. */
	for (size_t least = 2; least > 0; least--)
		for (uint32_t node = 0; node < fabric->node_count; node++)
			if (fabric->nodes[node].kind == NODE_SWITCH && !walk.ranks[node] &&
			    list_hosts(fabric, node, NULL) >= least)
				walk_from(&walk, node);
	if (walk.leaf_count)
		find_cores(&walk);
	qsort(walk.leaves, walk.leaf_count, sizeof(*walk.leaves), compare_leaves);
	for (size_t i = 0; i < walk.leaf_count; i++)
		hosts->count += list_hosts(fabric, walk.leaves[i].node, hosts->lids + hosts->count);
	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (fabric_is_host(fabric, port) && !fabric_leads_to_switch(fabric, port))
			hosts->lids[hosts->count++] = fabric->ports[port].lid;
	free(walk.leaves);
	free(walk.queue);
	free(walk.ranks);
}

static int compare_host_names(const void *left, const void *right, void *context)
{
	const struct fabric *fabric = context;
	uint32_t a = fabric->lid_owners[*(const uint16_t *)left];
	uint32_t b = fabric->lid_owners[*(const uint16_t *)right];
	int order = strverscmp(fabric_node_of(fabric, a)->name, fabric_node_of(fabric, b)->name);

	return order ? order : COMPARE(a, b);
}

struct hosts hosts_in_order(const struct fabric *fabric, enum order order)
{
	struct hosts hosts = { .lids = xcalloc(fabric->host_count, sizeof(uint16_t)) };

	if (order == ORDER_TOPOLOGY) {
		order_by_topology(fabric, &hosts);
		return hosts;
	}
	for (uint32_t lid = 1; lid < fabric->lid_limit; lid++) {
		uint32_t port = fabric->lid_owners[lid];

		if (port != NOWHERE && fabric->ports[port].lid == lid &&
		    fabric_is_host(fabric, port))
			hosts.lids[hosts.count++] = (uint16_t)lid;
	}
	if (order == ORDER_NAME)
		qsort_r(hosts.lids, hosts.count, sizeof(*hosts.lids), compare_host_names,
			(void *)fabric);
	return hosts;
}
