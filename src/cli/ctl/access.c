#include "cli/ctl/access.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"

#define MAX_ARCS 128

static const uint32_t root[] = { OID_ROOT_ARCS };

struct subtree {
	uint32_t arcs[MAX_ARCS];
	bool wild[MAX_ARCS]; /* by the view's mask, any arc matches there */
	size_t length;
};

/* Positions are among the directive's words, not counting "-s MODEL". */
static const struct grant_syntax {
	const char *name;
	size_t scope; /* where it has "OID" or "-V VIEW" */
	size_t types; /* where it lists "read", if it has such a list */
	bool is_view; /* the scope is a view's name alone */
} syntaxes[] = {
	{ .name = "rocommunity", .scope = 3 },
	{ .name = "rwcommunity", .scope = 3 },
	{ .name = "rocommunity6", .scope = 3 },
	{ .name = "rwcommunity6", .scope = 3 },
	{ .name = "rouser", .scope = 3 },
	{ .name = "rwuser", .scope = 3 },
	{ .name = "authcommunity", .scope = 4, .types = 1 },
	{ .name = "authuser", .scope = 4, .types = 1 },
	{ .name = "authgroup", .scope = 4, .types = 1 },
	{ .name = "authaccess", .scope = 3, .types = 1, .is_view = true },
	{ .name = "access", .scope = 6, .is_view = true },
	{ .name = "setaccess", .scope = 6, .types = 7, .is_view = true },
};

/* The names on the way to our root. Any other leads elsewhere, as "system" does. */
static const char *numbers_of(const char *name, size_t length)
{
	static const char *const names[][2] = {
		{ "iso", "1" },
		{ "org", "1.3" },
		{ "dod", "1.3.6" },
		{ "internet", "1.3.6.1" },
		{ "private", "1.3.6.1.4" },
		{ "enterprises", "1.3.6.1.4.1" },
		{ "netSnmp", "1.3.6.1.4.1.8072" },
		{ "netSnmpExperimental", "1.3.6.1.4.1.8072.9999" },
		{ "netSnmpPlaypen", "1.3.6.1.4.1.8072.9999.9999" },
		{ "rdmaRoot", OID_ROOT },
	};

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (strlen(names[i][0]) == length && !strncmp(names[i][0], name, length))
			return names[i][1];
	/* It is enough to know that one of our objects lies somewhere below the root. */
	return text_starts(name, "rdma") ? OID_ROOT ".1" : NULL;
}

static bool append_numbers(struct subtree *subtree, const char *text, const char *end)
{
	for (uint64_t arc; text < end; text++) {
		text = scan_unsigned(text, 10, &arc);
		if (!text || arc > UINT32_MAX || subtree->length == MAX_ARCS)
			return false;
		subtree->arcs[subtree->length++] = (uint32_t)arc;
	}
	return true;
}

static bool parse_subtree(const char *text, struct subtree *subtree)
{
	const char *module = strstr(text, "::");

	*subtree = (struct subtree){ 0 };
	if (module)
		text = module + strlen("::");
	for (text += *text == '.'; *text; text += *text == '.') {
		const char *end = strchrnul(text, '.');
		const char *named = numbers_of(text, (size_t)(end - text));

		/* A name stands for the whole way to it. */
		if (named)
			subtree->length = 0;
		if (!(named ? append_numbers(subtree, named, strchr(named, '\0'))
			    : append_numbers(subtree, text, end)))
			return false;
		text = end;
	}
	return subtree->length > 0;
}

/* Octets in hexadecimal, with a bit for each arc. An arc whose bit is 0 matches any. */
static bool parse_mask(const char *text, struct subtree *subtree)
{
	char *end;

	for (size_t arc = 0; *text && arc < MAX_ARCS; text = end + (*end != '\0')) {
		unsigned long octet = strtoul(text, &end, 16);

		if (end == text)
			return false;
		for (unsigned bit = 0x80; bit; bit >>= 1)
			subtree->wild[arc++] = !(octet & bit);
	}
	return true;
}

/* Whether it holds our root, or lies below it. */
static bool overlaps(const struct subtree *subtree)
{
	for (size_t i = 0; i < subtree->length && i < COUNT_OF(root); i++)
		if (!subtree->wild[i] && subtree->arcs[i] != root[i])
			return false;
	return true;
}

/* The longest line that holds the root decides on it, and lines below make exceptions. */
static void look_through_view(const struct snmpd_conf *conf, struct grant *grant)
{
	bool included = text_equal(grant->view, "_all_"), shown_below = false, hidden_below = false;
	size_t longest = 0;

	for (size_t i = 0; i < conf->count; i++) {
		const struct directive *line = &conf->directives[i];
		bool includes = text_equal(line->words[2], "included");
		struct subtree subtree;

		if (!directive_is(line, "view") || !text_equal(line->words[1], grant->view) ||
		    !(includes || text_equal(line->words[2], "excluded")) ||
		    !parse_subtree(line->words[3], &subtree) ||
		    !parse_mask(line->words[4], &subtree))
			continue;
		if (!overlaps(&subtree) || subtree.length < longest)
			continue;
		if (subtree.length > COUNT_OF(root)) {
			shown_below |= includes;
			hidden_below |= !includes;
		} else {
			longest = subtree.length;
			included = includes;
			grant->exclusion = includes || longest < COUNT_OF(root) ? NULL : line;
		}
	}
	if (included)
		grant->sight = hidden_below ? SEES_PART : SEES_ALL;
	else
		grant->sight = shown_below ? SEES_PART : SEES_NOTHING;
}

static enum sight look_at_subtree(const char *text)
{
	struct subtree subtree;

	if (!*text)
		return SEES_ALL;
	if (!parse_subtree(text, &subtree) || !overlaps(&subtree))
		return SEES_NOTHING;
	return subtree.length > COUNT_OF(root) ? SEES_PART : SEES_ALL;
}

bool grant_of(const struct snmpd_conf *conf, const struct directive *directive, struct grant *grant)
{
	for (const struct grant_syntax *syntax = syntaxes; syntax < syntaxes + COUNT_OF(syntaxes);
	     syntax++) {
		char *const *words = directive->words;
		bool has_model = text_equal(words[1], "-s") || text_equal(words[2], "-s");
		char *const *scope = words + syntax->scope + (has_model ? 2 : 0);

		if (!directive_is(directive, syntax->name) ||
		    (syntax->types && !strstr(words[syntax->types], "read")))
			continue;
		*grant = (struct grant){ .directive = directive };
		if (syntax->is_view || text_equal(scope[0], "-V")) {
			grant->view = scope[!syntax->is_view];
			look_through_view(conf, grant);
		} else {
			grant->sight = look_at_subtree(scope[0]);
		}
		return true;
	}
	return false;
}
