/*
 * The file that `snmp-config` names: access and trap lines in snmpd.conf's syntax. net-snmp acts on
 * them, but is given only the lines that this has allowed, never the file: its own reader follows
 * includes, and knows directives that run programs and grant writing.
 *
 * Any word may be a secret in the wrong place, so no message quotes the file.
 */
#pragma once

#include "base/clock.h"
#include "config/settings.h"
#include "config/snmp_line.h"

struct snmp_config {
	char *file;
	struct snmp_line *lines;
	size_t count;
	unsigned line_number; /* of the last that was read */
	bool is_world_readable;
	msec_t modified; /* to tell whether the file is still the one that the daemon has read */
};

/* NULL on an error, which names the file and the line. */
struct snmp_config *snmp_config_load(const char *file, struct error *error);
void snmp_config_free(struct snmp_config *config);
/* The last step of loading: whether the lines fit each other. */
bool snmp_config_cross_check(const struct snmp_config *config, struct error *error);

/* Whether the file has been written or replaced since it was loaded. */
bool snmp_config_is_outdated(const struct snmp_config *config);

/* The first line of that purpose; or NULL. */
const struct snmp_line *snmp_config_find(const struct snmp_config *config,
					 enum snmp_purpose purpose);
/* The first inform sink, or else the first trap sink; or NULL. */
const struct snmp_line *snmp_config_sink(const struct snmp_config *config);
/*
 * The first trap sink, if there is also an inform sink; or NULL. All sinks share one queue, so that
 * trap sink gets nothing while no inform is acknowledged.
 */
const struct snmp_line *snmp_config_dependent_sink(const struct snmp_config *config);
#define DEPENDENT_SINK_WARNING \
	"%s:%u: this trap sink gets nothing while no inform sink answers; send informs to all receivers, or to none"
