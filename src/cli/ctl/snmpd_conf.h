/*
 * net-snmp's configuration files, read as it reads them, into one list of directives. Its own
 * read_config() can't serve: it gives a handler neither the file nor the line, which advice needs.
 */
#pragma once

#include "base/error.h"
#include "config/snmp_line.h"

struct snmpd_conf {
	const char *type; /* "snmpd" for the agent, "snmp" for the tools */
	char *main_file;  /* the first that was read, or where it is expected */
	char **files;	  /* all that were read */
	size_t file_count;
	struct snmp_line *lines;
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
void snmpd_conf_clear(struct snmpd_conf *conf);

bool directive_is(const struct snmp_line *line, const char *name);
/* The one that is in force, which is the last; or NULL. */
const struct snmp_line *snmpd_conf_find(const struct snmpd_conf *conf, const char *name);
bool snmpd_conf_has_read(const struct snmpd_conf *conf, const char *file);

/* The first directive that names a receiver of notifications; or NULL. */
const struct snmp_line *snmpd_conf_sink(const struct snmpd_conf *conf);
