/* The checks of snmpd's configuration. Those of AgentX and of the views have their own files. */
#include <stdlib.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cli/ctl/doctor.h"

const char *doctor_snmpd_file(const struct doctor *doctor)
{
	return snmpd_conf_has_read(&doctor->conf, doctor->drop_in) ? doctor->drop_in
								   : doctor->conf.main_file;
}

static void read_snmpd_conf(struct doctor *doctor)
{
	struct snmpd_conf *conf = &doctor->conf;

	snmpd_conf_read(conf, "snmpd", doctor->options->snmpd_config);
	const char *slash = strrchr(conf->main_file, '/');

	TEXT_FORMAT(doctor->drop_in, "%.*ssnmpd.conf.d/rdma-snmp.conf",
		    slash ? (int)(slash + 1 - conf->main_file) : 0, conf->main_file);
	if (!conf->complete)
		diagnose(
			doctor, VERDICT_WARNING, "snmpd-config",
			"%s; so views and trap sinks are not checked. Run this as root, with snmpd installed, and name its file with --snmpd-config if it is another",
			conf->why.text);
}

/* [TRANSPORT:]HOST[:PORT] */
#define LOOPBACK \
	"(\\w+:)?(127\\.[\\d.]+|\\[::1]|(ip6-)?localhost[46]?(\\.localdomain[46]?)?)(:\\w+)?"

bool is_loopback_only(const char *addresses)
{
	char *copy = xstrdup(addresses), *rest = copy;
	bool only = true;

	for (const char *one; (one = strsep(&rest, ","));)
		only &= word_matches(one, LOOPBACK);
	free(copy);
	return only;
}

static void check_addresses(struct doctor *doctor)
{
	const struct snmp_line *last = snmpd_conf_find(&doctor->conf, "agentaddress");

	FOR_EACH (line, doctor->conf.lines, doctor->conf.count)
		if (directive_is(line, "agentaddress") && !is_loopback_only(snmp_word(line, 1)))
			return;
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

/*
 * The AgentX socket's mtime tells when snmpd started. A later reload can't be seen, so a newer file
 * gets only a note.
 */
static void check_restart_needed(struct doctor *doctor)
{
	const char *address = text_of(doctor->daemon, "agentx");
	struct stat socket, file;

	if (!flag_of(doctor->daemon, "connected") || !text_starts(address, "unix:") ||
	    stat(address + strlen("unix:"), &socket))
		return;
	for (size_t i = 0; i < doctor->conf.file_count; i++) {
		const char *path = doctor->conf.files[i];

		/* snmpd itself rewrites its files under /var. */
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

static void check_sinks(struct doctor *doctor)
{
	const struct snmp_line *sink = snmpd_conf_sink(&doctor->conf);

	if (sink) {
		diagnose(doctor, VERDICT_OK, "trap-sink", "traps go where the %s at %s:%u says",
			 sink->words[0], sink->file, sink->number);
	} else {
		diagnose(
			doctor, VERDICT_WARNING, "trap-sink",
			"snmpd has no trap sink, so it drops every notification; polling works without one");
		/* Not in our drop-in, which everyone can read. */
		remedy(doctor, doctor->conf.main_file, "trap2sink RECEIVER-HOST COMMUNITY");
		remedy(doctor, NULL, RESTART_SNMPD);
	}
}

void check_snmpd(struct doctor *doctor)
{
	read_snmpd_conf(doctor);
	check_agentx(doctor);
	if (!doctor->conf.complete)
		return;
	check_views(doctor);
	check_addresses(doctor);
	check_restart_needed(doctor);
	check_sinks(doctor);
}
