/* Who may read our subtree, by snmpd's access control (RFC 3415). */
#pragma once

#include "cli/ctl/snmpd_conf.h"

enum sight {
	SEES_NOTHING,
	SEES_PART,
	SEES_ALL,
};

/* A directive that lets a community, a user or a group read. */
struct grant {
	const struct directive *directive;
	const char *view; /* NULL if it has none */
	enum sight sight;
	const struct directive *exclusion; /* the view's line that hides our root, if one does */
};

/* False if the directive is no such grant. */
bool grant_of(const struct snmpd_conf *conf, const struct directive *directive,
	      struct grant *grant);
