/* Whether the access lines and their views (RFC 3415) let anybody read our objects. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"
#include "cli/ctl/doctor.h"

#define VIEW_LINE "view %s included ." OID_ROOT

enum visibility {
	VISIBLE_NONE,
	VISIBLE_PART,
	VISIBLE_ALL,
};

/* A directive that lets a community, a user or a group read. */
struct grant {
	const struct snmp_line *line;
	const char *view; /* NULL if it has none */
	enum visibility visibility;
	const struct snmp_line *exclusion; /* the view's line that hides our root, if one does */
};

static const uint32_t root[] = { OID_ROOT_ARCS };

/* An OID from the configuration, reduced to how it compares with our root. */
struct subtree {
	size_t length;
	bool differs[COUNT_OF(root)]; /* for each arc */
};

/* The directives that grant access. Positions count words, without any "-s MODEL". */
static const struct grant_syntax {
	const char *name;
	size_t scope; /* where it has "OID" or "-V VIEW" */
	size_t types; /* where it has its access types, such as "read,write"; 0 for nowhere */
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

/* Knows only our root's ancestors and our own objects. NULL for any other, such as "system". */
static const char *oid_of_name(const char *name, size_t length)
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

static bool append_arcs(struct subtree *subtree, const char *text, const char *end)
{
	for (uint64_t arc; text < end; text++, subtree->length++) {
		text = scan_unsigned(text, 10, &arc);
		if (!text || arc > UINT32_MAX)
			return false;
		if (subtree->length < COUNT_OF(root))
			subtree->differs[subtree->length] = arc != root[subtree->length];
	}
	return true;
}

/*
 * Whether the OID contains our root or lies below it. The mask has hexadecimal octets with a bit
 * for each arc, and an arc whose bit is 0 matches any. False also if snmpd would reject either.
 */
static bool overlaps_root(const char *oid, const char *mask, size_t *length)
{
	const char *module = strstr(oid, "::");
	struct subtree subtree = { 0 };
	char *end;

	oid = module ? module + strlen("::") : oid;
	for (oid += *oid == '.'; *oid; oid = end + (*end == '.')) {
		end = strchrnul(oid, '.');
		const char *named = oid_of_name(oid, (size_t)(end - oid));

		/* A name stands for its whole OID, and replaces what came before it. */
		if (named)
			subtree = (struct subtree){ 0 };
		if (!append_arcs(&subtree, named ? named : oid, named ? strchr(named, '\0') : end))
			return false;
	}
	for (size_t arc = 0; *mask; mask = end + (*end != '\0')) {
		unsigned long octet = strtoul(mask, &end, 16);

		if (end == mask)
			return false;
		for (unsigned bit = 0x80; bit && arc < COUNT_OF(root); bit >>= 1)
			subtree.differs[arc++] &= (octet & bit) != 0;
	}
	*length = subtree.length;
	return subtree.length && !memchr(subtree.differs, true, sizeof(subtree.differs));
}

/* The line with the longest OID that contains our root decides; those below it are exceptions. */
static void evaluate_view(const struct snmpd_conf *conf, struct grant *grant)
{
	bool included = text_equal(grant->view, "_all_"), shown_below = false, hidden_below = false;
	size_t longest = 0;

	FOR_EACH (line, conf->lines, conf->count) {
		bool includes = text_equal(snmp_word(line, 2), "included");
		size_t length;

		if (!directive_is(line, "view") || !text_equal(snmp_word(line, 1), grant->view) ||
		    !(includes || text_equal(snmp_word(line, 2), "excluded")) ||
		    !overlaps_root(snmp_word(line, 3), snmp_word(line, 4), &length) ||
		    length < longest)
			continue;
		if (length > COUNT_OF(root)) {
			shown_below |= includes;
			hidden_below |= !includes;
		} else {
			longest = length;
			included = includes;
			grant->exclusion = includes || longest < COUNT_OF(root) ? NULL : line;
		}
	}
	if (included)
		grant->visibility = hidden_below ? VISIBLE_PART : VISIBLE_ALL;
	else
		grant->visibility = shown_below ? VISIBLE_PART : VISIBLE_NONE;
}

/* False if the directive grants no read access. */
static bool grant_of(const struct snmpd_conf *conf, const struct snmp_line *line,
		     struct grant *grant)
{
	bool has_model =
		text_equal(snmp_word(line, 1), "-s") || text_equal(snmp_word(line, 2), "-s");

	FOR_EACH (syntax, syntaxes, COUNT_OF(syntaxes)) {
		size_t at = syntax->scope + (has_model ? 2 : 0), length = 0;
		const char *scope = snmp_word(line, at);

		if (!directive_is(line, syntax->name) ||
		    (syntax->types && !strstr(snmp_word(line, syntax->types), "read")))
			continue;
		*grant = (struct grant){ .line = line };
		if (syntax->is_view || text_equal(scope, "-V")) {
			grant->view = syntax->is_view ? scope : snmp_word(line, at + 1);
			evaluate_view(conf, grant);
		} else if (!*scope || overlaps_root(scope, "", &length)) {
			grant->visibility = length > COUNT_OF(root) ? VISIBLE_PART : VISIBLE_ALL;
		}
		return true;
	}
	return false;
}

/* A community is a password, so a message gives its file and line and never quotes it. */
static void report_hiding_grant(struct doctor *doctor, enum verdict verdict, const char *check,
				const struct grant *grant)
{
	const struct snmp_line *line = grant->line, *exclusion = grant->exclusion;

	if (exclusion) {
		diagnose(doctor, verdict, check,
			 "the view %s excludes the RDMA objects; replace line %u of %s",
			 grant->view, exclusion->number, exclusion->file);
		remedy(doctor, exclusion->file, VIEW_LINE, grant->view);
	} else if (grant->view) {
		diagnose(
			doctor, verdict, check,
			"the view %s hides the RDMA objects from the %s at %s:%u. The line below shows them to every community and user of that view",
			grant->view, line->words[0], line->file, line->number);
		remedy(doctor, doctor_snmpd_file(doctor), VIEW_LINE, grant->view);
	} else {
		diagnose(
			doctor, verdict, check,
			"the %s at %s:%u is limited to an OID that hides the RDMA objects; write \"-V rdma\" in its place, and include in that view what it should read",
			line->words[0], line->file, line->number);
		remedy(doctor, doctor_snmpd_file(doctor), VIEW_LINE, "rdma");
	}
	remedy(doctor, NULL, "%s",
	       doctor_listen_addresses(doctor) ? RESTART_DAEMON : RESTART_SNMPD);
}

/* One for each view. The view "none" is the usual way to grant nothing, and is left out. */
static size_t collect_grants(const struct snmpd_conf *conf, struct grant **grants)
{
	size_t count = 0;

	FOR_EACH (line, conf->lines, conf->count) {
		struct grant grant;
		bool known = false;

		if (!grant_of(conf, line, &grant) ||
		    (grant.view && !grant.visibility && text_equal(grant.view, "none")))
			continue;
		FOR_EACH (other, *grants, count)
			known |= grant.view && other->view && text_equal(grant.view, other->view);
		if (!known)
			*ARRAY_APPEND(*grants, count) = grant;
	}
	return count;
}

void check_views(struct doctor *doctor)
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
			 best->line->words[0], best->line->file, best->line->number,
			 best->visibility == VISIBLE_ALL ? "the" : "some of the");
	}
	/* If another grant may read our objects, a narrow one such as "public" is intended. */
	for (size_t i = 0; i < count; i++)
		if (!grants[i].visibility)
			report_hiding_grant(doctor,
					    best->visibility ? VERDICT_NOTE : VERDICT_PROBLEM,
					    best->visibility ? "other-view" : "view", &grants[i]);
	free(grants);
}
