/*
 * net-snmp's configuration files, read as it reads them, into one list of directives. Its own
 * read_config() can't serve: it gives a handler neither the file nor the line, which advice needs.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "config/snmp_config.h"

#define DIRECTIVE_WORDS 16

struct directive {
	const char *file;
	unsigned line;
	char *words[DIRECTIVE_WORDS]; /* the first is its name; those past the last are empty */
	char *text;		      /* what the words point into */
};

struct snmpd_conf {
	const char *type; /* "snmpd" for the agent, "snmp" for the tools */
	char *main_file;  /* the first that was read, or where it is expected */
	char **files;	  /* all that were read */
	size_t file_count;
	struct directive *directives;
	size_t count;
	/* False if a file could not be read, so that directives may be missing; `why` names it. */
	bool complete;
	struct error why;
};

/*
 * Reads `file` and what it includes. With NULL, reads TYPE.conf and TYPE.local.conf in each folder
 * of net-snmp's search path.
 */
void snmpd_conf_read(struct snmpd_conf *conf, const char *type, const char *file);
/* The lines of the daemon's own file instead. `config` must outlive `conf`. */
void snmpd_conf_borrow(struct snmpd_conf *conf, const struct snmp_config *config);
void snmpd_conf_clear(struct snmpd_conf *conf);

bool directive_is(const struct directive *directive, const char *name);
/* The one that is in force, which is the last; or NULL. */
const struct directive *snmpd_conf_find(const struct snmpd_conf *conf, const char *name);
bool snmpd_conf_has_read(const struct snmpd_conf *conf, const char *file);

/* The first directive that names a receiver of notifications; or NULL. */
const struct directive *snmpd_conf_sink(const struct snmpd_conf *conf);
