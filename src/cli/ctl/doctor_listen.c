/* The checks that take the place of snmpd's, when the daemon answers SNMP itself. */
#include <inttypes.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/ctl/doctor.h"

/* Prefers the running daemon's value to the file's, since a flag may have overridden that. */
static const char *setting(const struct doctor *doctor, const char *key, const char *configured)
{
	const char *running = text_of(doctor->daemon, key);

	return !doctor->daemon ? configured : *running ? running : NULL;
}

const char *doctor_listen_addresses(const struct doctor *doctor)
{
	return setting(doctor, "listen", doctor->options->settings->listen);
}

static void check_listening(struct doctor *doctor)
{
	const char *addresses = doctor_listen_addresses(doctor);

	if (doctor->daemon)
		diagnose(doctor, VERDICT_OK, "listen", "it answers SNMP itself, on %s", addresses);
	if (!is_loopback_only(addresses))
		return;
	diagnose(doctor, VERDICT_NOTE, "listening",
		 "rdma-snmpd listens on loopback only, so a walk from another host times out");
	remedy(doctor, doctor->options->settings_file, "listen MANAGEMENT-ADDRESS:161");
	remedy(doctor, NULL, RESTART_DAEMON);
}

static void check_receivers(struct doctor *doctor, const struct snmp_config *config)
{
	const struct snmp_line *sink = snmp_config_sink(config);
	bool inform = sink && sink->purpose == SNMP_INFORM_SINK;
	const struct snmp_line *dependent = snmp_config_dependent_sink(config);
	uint64_t queued = doctor->daemon ? number_of(doctor->status, "events_queued") : 0;

	if (!sink) {
		diagnose(
			doctor, VERDICT_WARNING, "trap-sink",
			"there is no trap sink, so every notification is dropped; polling works without one");
		remedy(doctor, config->file, "informsink RECEIVER-HOST COMMUNITY");
		remedy(doctor, NULL, RESTART_DAEMON);
	} else if (inform && queued) {
		diagnose(
			doctor, VERDICT_WARNING, "trap-sink",
			"no receiver has yet acknowledged %" PRIu64
			" notification%s. If that lasts, the receiver at %s:%u is down, out of reach, or refuses our community or user",
			queued, plural(queued), config->file, sink->number);
		remedy(doctor, NULL, "journalctl -u rdma-snmpd -n 20");
	} else if (dependent) {
		diagnose(doctor, VERDICT_WARNING, "trap-sink", DEPENDENT_SINK_WARNING, config->file,
			 dependent->number);
	} else {
		diagnose(doctor, VERDICT_OK, "trap-sink", "%s go where the %s at %s:%u says",
			 inform ? "informs" : "traps", sink->words[0], config->file, sink->number);
	}
}

bool daemon_has_read(json_object *daemon, const struct snmp_config *config)
{
	return number_of(daemon, "snmp_config_modified_ms") == (uint64_t)config->modified;
}

void check_listener(struct doctor *doctor)
{
	const char *file = setting(doctor, "snmp_config", doctor->options->settings->snmp_config);
	struct error error;
	struct snmp_config *config = snmp_config_load(file, &error);

	check_listening(doctor);
	if (!config && !access(file, F_OK) && access(file, R_OK)) {
		diagnose(doctor, VERDICT_WARNING, "snmp-config",
			 "%s; so views and trap sinks are not checked", error.text);
		remedy(doctor, NULL, "sudo rdma-snmpctl doctor");
		return;
	}
	if (!config) {
		diagnose(doctor, VERDICT_PROBLEM, "snmp-config", "rdma-snmpd can't start: %s",
			 error.text);
		return;
	}
	if (config->is_world_readable) {
		diagnose(doctor, VERDICT_WARNING, "secrets",
			 "every user can read the secrets in %s", file);
		remedy(doctor, NULL, "chgrp " SERVICE_USER " %s", file);
		remedy(doctor, NULL, "chmod 640 %s", file);
	}
	if (doctor->daemon && !daemon_has_read(doctor->daemon, config)) {
		diagnose(
			doctor, VERDICT_WARNING, "snmp-config",
			"%s has changed since rdma-snmpd read it, so the views and sinks checked here may not be in force",
			file);
		remedy(doctor, NULL, RESTART_DAEMON);
	}
	/* Its access lines mean what snmpd's do. */
	doctor->conf = (struct snmpd_conf){ .main_file = config->file,
					    .lines = config->lines,
					    .count = config->count };
	check_views(doctor);
	doctor->conf = (struct snmpd_conf){ 0 };
	check_receivers(doctor, config);
	snmp_config_free(config);
}
