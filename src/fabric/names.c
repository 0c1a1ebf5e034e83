#include "fabric/names.h"

#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"

static void add(struct names *names, uint32_t port, char *text)
{
	struct name *name = ARRAY_APPEND(names->index, names->count);

	*name = (struct name){ text, port };
}

static int compare_names(const void *left, const void *right)
{
	const struct name *a = left, *b = right;
	int order = strcasecmp(a->text, b->text);

	return order ? order : (a->port > b->port) - (a->port < b->port);
}

struct names names_build(const struct fabric *fabric)
{
	struct names names = { .fabric = fabric };

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		const char *name = fabric_node_of(fabric, port)->name;
		int first_word = (int)strcspn(name, " "), without_domain = (int)strcspn(name, " .");

		if (!fabric->ports[port].lid)
			continue;
		add(&names, port, xstrdup(name));
		add(&names, port, xasprintf("%s/%u", name, fabric->ports[port].number));
		if (name[first_word])
			add(&names, port, xasprintf("%.*s", first_word, name));
		if (without_domain < first_word)
			add(&names, port, xasprintf("%.*s", without_domain, name));
	}
	if (names.count)
		qsort(names.index, names.count, sizeof(*names.index), compare_names);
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
