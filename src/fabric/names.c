#include "fabric/names.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"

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
	ARRAY_SORT(names.index, names.count, compare_index_entries);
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
	struct listing *names;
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
		if (state->names->count == MAX_HOST_LIST) {
			fail(state->error, "the host list has more than %d names", MAX_HOST_LIST);
			return NULL;
		}
		*ARRAY_APPEND(state->names->names, state->names->count) = xstrdup(state->name);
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

bool hostlist_expand(const char *list, struct listing *names, struct error *error)
{
	struct expansion state = { .names = names, .error = error };

	while (*(list += strspn(list, SEPARATORS)))
		if (!(list = expand(&state, 0, list)))
			return false;
	return names->count || fail(error, "the host list is empty");
}
