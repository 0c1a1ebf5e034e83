/*
 * The file that `snmp-config` names: access and trap lines in snmpd.conf's syntax. net-snmp acts on
 * them, but is given only the lines that this has allowed, never the file: its own reader follows
 * includes, and knows directives that run programs and grant writing.
 *
 * Any word may be a secret in the wrong place, so no message quotes the file.
 */
#pragma once

#include "base/clock.h"
#include "config/values.h"

/* What a line is for. */
enum snmp_purpose {
	SNMP_GRANT,
	SNMP_DEFINITION, /* of a user or a view */
	SNMP_TRAP_SINK,
	SNMP_INFORM_SINK,
	SNMP_ENGINE,
	SNMP_SYSTEM_TEXT, /* the rest of its line is one word */
};

struct snmp_line {
	unsigned number;
	enum snmp_purpose purpose;
	const char *usage;
	char **words; /* unquoted; the first is the directive, as the manual spells it */
	size_t count;
};

struct snmp_config {
	char *file;
	struct snmp_line *lines;
	size_t count;
	bool is_world_readable;
	msec_t modified; /* to tell whether the file is still the one that the daemon has read */
};

/* The value of `listen`: UDP addresses with commas between them, each with its transport. */
extern const struct value_type listen_value;

/* NULL on an error, which names the file and the line. */
struct snmp_config *snmp_config_load(const char *file, struct error *error);
void snmp_config_free(struct snmp_config *config);

/* Whether the file has been written or replaced since it was loaded. */
bool snmp_config_is_outdated(const struct snmp_config *config);

/* The first line of that purpose; or NULL. */
const struct snmp_line *snmp_config_find(const struct snmp_config *config,
					 enum snmp_purpose purpose);
/* There is one queue, so a trap sink beside inform sinks waits for them. Such a line; or NULL. */
const struct snmp_line *snmp_config_dependent_sink(const struct snmp_config *config);
#define DEPENDENT_SINK_WARNING \
	"%s:%u: this trap sink gets nothing while no inform sink answers; send informs to all receivers, or to none"
/* The value of a trapsess option such as 'e'; or NULL. */
const char *snmp_line_option(const struct snmp_line *line, char letter);
/* The words after the directive, quoted for net-snmp. The caller frees it. */
char *snmp_line_arguments(const struct snmp_line *line);
