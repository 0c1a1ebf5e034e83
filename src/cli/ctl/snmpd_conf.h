/* net-snmp's configuration files, read as it reads them: one list of directives. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

#define DIRECTIVE_WORDS 16

struct directive {
	const char *file;
	unsigned line;
	char *words[DIRECTIVE_WORDS]; /* the first is its name; those past the last are empty */
	char *text;		      /* what the words point into */
};

struct snmpd_conf {
	const char *type; /* whose they are: "snmpd" or "snmp" */
	char *main_file;  /* the first, or where it should be */
	char **files;	  /* all that were read */
	size_t file_count;
	struct directive *directives;
	size_t count;
	/* Otherwise a directive may be missing only because we can't see it, and `why` says why. */
	bool complete;
	struct error why;
};

/*
 * Reads `file` and what it includes. With NULL, reads TYPE.conf and TYPE.local.conf in each folder
 * of net-snmp's search path.
 */
void snmpd_conf_read(struct snmpd_conf *conf, const char *type, const char *file);
void snmpd_conf_clear(struct snmpd_conf *conf);

bool directive_is(const struct directive *directive, const char *name);
/* The one that is in force, which is the last; or NULL. */
const struct directive *snmpd_conf_find(const struct snmpd_conf *conf, const char *name);
bool snmpd_conf_has_read(const struct snmpd_conf *conf, const char *file);

/* The first directive that names a receiver of notifications; or NULL. */
const struct directive *snmpd_conf_sink(const struct snmpd_conf *conf);
