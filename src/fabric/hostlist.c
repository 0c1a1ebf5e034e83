/* Slurm's host lists. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"
#include "fabric/hosts.h"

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
	bool *offered, *chosen; /* by port */
	size_t missing_count;
	char missing[400];
};

static void choose(const char *name, void *context)
{
	struct selection *selection = context;
	size_t count;
	const struct name *found = names_find(selection->names, name, &count);
	bool any = false;

	for (size_t i = 0; i < count; i++)
		if (selection->offered[found[i].port])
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
				       .offered = xcalloc(fabric->port_count, sizeof(bool)),
				       .chosen = xcalloc(fabric->port_count, sizeof(bool)) };
	size_t kept = 0;

	for (size_t i = 0; i < hosts->count; i++)
		if (hosts->lids[i] != GAP)
			selection.offered[fabric->lid_owners[hosts->lids[i]]] = true;

	bool fine = hostlist_expand(list, choose, &selection, error);

	for (size_t i = 0; i < hosts->count; i++)
		if (hosts->lids[i] != GAP && selection.chosen[fabric->lid_owners[hosts->lids[i]]])
			hosts->lids[kept++] = hosts->lids[i];
	hosts->count = kept;
	free(selection.offered);
	free(selection.chosen);
	return fine &&
	       (!selection.missing_count || fail(error, "cannot find %zu of the hosts: %s",
						 selection.missing_count, selection.missing));
}
