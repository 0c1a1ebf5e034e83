/* Why a walk doesn't get through snmpd: its views (RFC 3415), its addresses, or a missed restart.
 */
#include <stdlib.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"
#include "cli/ctl/doctor.h"

#define MAX_ARCS 128
#define VIEW_LINE "view %s included ." OID_ROOT

enum visibility {
	VISIBLE_NONE,
	VISIBLE_PART,
	VISIBLE_ALL,
};

/* A directive that lets a community, a user or a group read. */
struct grant {
	const struct directive *directive;
	const char *view; /* NULL if it has none */
	enum visibility visibility;
	const struct directive *exclusion; /* the view's line that hides our root, if one does */
};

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
static void evaluate_view(const struct snmpd_conf *conf, struct grant *grant)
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
		grant->visibility = hidden_below ? VISIBLE_PART : VISIBLE_ALL;
	else
		grant->visibility = shown_below ? VISIBLE_PART : VISIBLE_NONE;
}

static enum visibility subtree_visibility(const char *text)
{
	struct subtree subtree;

	if (!*text)
		return VISIBLE_ALL;
	if (!parse_subtree(text, &subtree) || !overlaps(&subtree))
		return VISIBLE_NONE;
	return subtree.length > COUNT_OF(root) ? VISIBLE_PART : VISIBLE_ALL;
}

/* False if the directive grants no read access. */
static bool grant_of(const struct snmpd_conf *conf, const struct directive *directive,
		     struct grant *grant)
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
			evaluate_view(conf, grant);
		} else {
			grant->visibility = subtree_visibility(scope[0]);
		}
		return true;
	}
	return false;
}

/* A community is a password, so a grant is named by its place and never quoted. */
static void report_hiding_grant(struct doctor *doctor, enum verdict verdict, const char *check,
				const struct grant *grant)
{
	const struct directive *line = grant->directive, *exclusion = grant->exclusion;

	if (exclusion) {
		diagnose(doctor, verdict, check,
			 "the view %s excludes the RDMA objects; replace line %u of %s",
			 grant->view, exclusion->line, exclusion->file);
		remedy(doctor, exclusion->file, VIEW_LINE, grant->view);
	} else if (grant->view) {
		diagnose(
			doctor, verdict, check,
			"the view %s hides the RDMA objects from the %s at %s:%u. The line below shows them to every community and user of that view",
			grant->view, line->words[0], line->file, line->line);
		remedy(doctor, doctor_snmpd_file(doctor), VIEW_LINE, grant->view);
	} else {
		diagnose(
			doctor, verdict, check,
			"the %s at %s:%u is limited to an OID that hides the RDMA objects; write \"-V rdma\" in its place, and include in that view what it should read",
			line->words[0], line->file, line->line);
		remedy(doctor, doctor_snmpd_file(doctor), VIEW_LINE, "rdma");
	}
	remedy(doctor, NULL, RESTART_SNMPD);
}

static bool is_same_scope(const struct grant *a, const struct grant *b)
{
	return a->view && b->view && text_equal(a->view, b->view);
}

/* A view named "none" is the usual way to grant nothing, and must stay empty. */
static size_t collect_grants(const struct snmpd_conf *conf, struct grant **grants)
{
	size_t count = 0;

	for (size_t i = 0; i < conf->count; i++) {
		struct grant grant;
		bool known = false;

		if (!grant_of(conf, &conf->directives[i], &grant) ||
		    (grant.view && !grant.visibility && text_equal(grant.view, "none")))
			continue;
		for (size_t at = 0; at < count; at++)
			known |= is_same_scope(&(*grants)[at], &grant);
		if (!known)
			*ARRAY_APPEND(*grants, count) = grant;
	}
	return count;
}

static void check_views(struct doctor *doctor)
{
	struct grant *grants = NULL;
	size_t count = collect_grants(&doctor->conf, &grants);
	const struct grant *best = grants;

	for (size_t i = 0; i < count; i++)
		if (grants[i].visibility > best->visibility)
			best = &grants[i];
	if (!count) {
		diagnose(
			doctor, VERDICT_PROBLEM, "access",
			"snmpd lets no community or user read anything; choose a secret, and name the NOC's network");
		remedy(doctor, doctor->conf.main_file,
		       "rocommunity SECRET NETWORK/BITS ." OID_ROOT);
		remedy(doctor, NULL, RESTART_SNMPD);
	} else if (best->visibility) {
		diagnose(doctor, VERDICT_OK, "view", "the %s at %s:%u may read %s RDMA objects",
			 best->directive->words[0], best->directive->file, best->directive->line,
			 best->visibility == VISIBLE_ALL ? "the" : "some of the");
	}
	/* Beside one that sees us, a narrow "public" is as it should be. */
	for (size_t i = 0; i < count; i++)
		if (!grants[i].visibility)
			report_hiding_grant(doctor,
					    best->visibility ? VERDICT_NOTE : VERDICT_PROBLEM,
					    best->visibility ? "other-view" : "view", &grants[i]);
	free(grants);
}

static bool is_loopback_only(const char *addresses)
{
	char *copy = xstrdup(addresses), *rest = copy;
	bool only = true;

	for (const char *one; (one = strsep(&rest, ","));)
		only &= text_starts(one, "127.") || strstr(one, ":127.") || strstr(one, "[::1]") ||
			strstr(one, "localhost");
	free(copy);
	return only;
}

static void check_addresses(struct doctor *doctor)
{
	const struct directive *last = snmpd_conf_find(&doctor->conf, "agentaddress");

	for (size_t i = 0; i < doctor->conf.count; i++) {
		const struct directive *line = &doctor->conf.directives[i];

		if (directive_is(line, "agentaddress") && !is_loopback_only(line->words[1]))
			return;
	}
	if (!last)
		return;
	diagnose(doctor, VERDICT_NOTE, "listening",
		 "snmpd listens on loopback only, so a walk from another host times out");
	remedy(doctor, last->file, "agentaddress udp:MANAGEMENT-ADDRESS:161");
	remedy(doctor, NULL, RESTART_SNMPD);
}

static bool is_later(struct timespec a, struct timespec b)
{
	return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

/* snmpd makes its socket when it starts. It may have been reloaded since, which leaves no trace. */
static void check_restart_needed(struct doctor *doctor)
{
	const char *address = text_of(doctor->daemon, "agentx");
	struct stat socket, file;

	if (!flag_of(doctor->daemon, "connected") || !text_starts(address, "unix:") ||
	    stat(address + strlen("unix:"), &socket))
		return;
	for (size_t i = 0; i < doctor->conf.file_count; i++) {
		const char *path = doctor->conf.files[i];

		/* What is under /var, snmpd writes itself. */
		if (text_starts(path, "/var/") || stat(path, &file) ||
		    !is_later(file.st_mtim, socket.st_mtim))
			continue;
		diagnose(
			doctor, VERDICT_NOTE, "snmpd-restart",
			"%s has changed since snmpd started; unless it was reloaded, it goes by the old one",
			path);
		remedy(doctor, NULL, RESTART_SNMPD);
		return;
	}
}

void check_access(struct doctor *doctor)
{
	check_views(doctor);
	check_addresses(doctor);
	check_restart_needed(doctor);
}
