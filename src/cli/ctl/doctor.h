/* What the doctor's checks share. */
#pragma once

#include <limits.h>

#include "cli/ctl/output.h"
#include "cli/ctl/reply.h"
#include "cli/ctl/snmpd_conf.h"
#include "config/snmp_config.h"

#define SERVICE_USER "rdma-snmp"

enum verdict {
	VERDICT_OK,
	VERDICT_NOTE,	 /* often intended, but it may be the cause that the user seeks */
	VERDICT_WARNING, /* something is lost, or can't be checked */
	VERDICT_PROBLEM, /* a walk will be empty */
};

struct doctor {
	const struct options *options;
	struct snmpd_conf conf;
	char drop_in[PATH_MAX]; /* the package's file for snmpd, whether snmpd reads it or not */
	json_object *status;	/* the daemon's, or else read directly; NULL if neither could be */
	json_object *daemon;	/* the status's "daemon" object; NULL if the daemon didn't answer */

	json_object *findings, *last;
	unsigned counts[VERDICT_PROBLEM + 1];
};

/* Adds a finding. `check` is its stable name, for scripts. */
__attribute__((format(printf, 4, 5))) void diagnose(struct doctor *doctor, enum verdict verdict,
						    const char *check, const char *format, ...);
/* Adds a step to the last finding: a line to put in `file` or, with NULL, a command to run. */
__attribute__((format(printf, 3, 4))) void remedy(struct doctor *doctor, const char *file,
						  const char *format, ...);
#define RESTART_SNMPD "systemctl restart snmpd"
#define RESTART_DAEMON "systemctl restart rdma-snmpd"

/* The file that a new line for snmpd belongs in. */
const char *doctor_snmpd_file(const struct doctor *doctor);

/* NULL if the daemon is a subagent of snmpd. */
const char *doctor_listen_addresses(const struct doctor *doctor);
/* Whether the daemon, by its object in a reply, runs with this very version of the file. */
bool daemon_has_read(json_object *daemon, const struct snmp_config *config);
bool is_loopback_only(const char *addresses);

void check_listener(struct doctor *doctor);
void check_snmpd(struct doctor *doctor);
void check_agentx(struct doctor *doctor);
void check_views(struct doctor *doctor);
void check_mibs(struct doctor *doctor);
void check_devices(struct doctor *doctor);
void check_gpus(struct doctor *doctor);
void check_fabric(struct doctor *doctor);
