/* What lies between snmpd and the NOC: views, addresses, trap sinks and MIB files. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cli/ctl/access.h"
#include "cli/ctl/doctor.h"

#ifndef MIB_DIR
#define MIB_DIR "/usr/share/snmp/mibs"
#endif
#define VIEW_LINE "view %s included ." OID_ROOT
#define MIB_FOLDERS \
	"$HOME/.snmp/mibs:/usr/share/snmp/mibs:/usr/share/snmp/mibs/iana:/usr/share/snmp/mibs/ietf"

/* A community is a password, so a grant is named by its place and never quoted. */
static void mend_grant(struct doctor *doctor, enum verdict verdict, const char *check,
		       const struct grant *grant)
{
	const struct directive *line = grant->directive, *exclusion = grant->exclusion;

	if (exclusion) {
		find(doctor, verdict, check,
		     "the view %s excludes the RDMA objects; replace line %u of %s", grant->view,
		     exclusion->line, exclusion->file);
		mend(doctor, exclusion->file, VIEW_LINE, grant->view);
	} else if (grant->view) {
		find(doctor, verdict, check,
		     "the view %s hides the RDMA objects from the %s at %s:%u. The line below shows them to every community and user of that view",
		     grant->view, line->words[0], line->file, line->line);
		mend(doctor, doctor_snmpd_file(doctor), VIEW_LINE, grant->view);
	} else {
		find(doctor, verdict, check,
		     "the %s at %s:%u is limited to an OID that hides the RDMA objects; write \"-V rdma\" in its place, and include in that view what it should read",
		     line->words[0], line->file, line->line);
		mend(doctor, doctor_snmpd_file(doctor), VIEW_LINE, "rdma");
	}
	mend(doctor, NULL, RESTART_SNMPD);
}

static bool is_same_scope(const struct grant *a, const struct grant *b)
{
	return a->view && b->view && text_equal(a->view, b->view);
}

/* A view named "none" is the usual way to grant nothing, and must stay empty. */
static size_t collect_grants(const struct snmpd_conf *conf, struct grant **grants)
{
	size_t count = 0;

	for (size_t i = 0; i < conf->count; i++) {
		struct grant grant;
		bool known = false;

		if (!grant_of(conf, &conf->directives[i], &grant) ||
		    (grant.view && !grant.sight && text_equal(grant.view, "none")))
			continue;
		for (size_t at = 0; at < count; at++)
			known |= is_same_scope(&(*grants)[at], &grant);
		if (!known)
			*ARRAY_APPEND(*grants, count) = grant;
	}
	return count;
}

static void check_views(struct doctor *doctor)
{
	struct grant *grants = NULL;
	size_t count = collect_grants(&doctor->conf, &grants);
	const struct grant *best = grants;

	for (size_t i = 0; i < count; i++)
		if (grants[i].sight > best->sight)
			best = &grants[i];
	if (!count) {
		find(doctor, VERDICT_PROBLEM, "access",
		     "snmpd lets no community or user read anything; choose a secret, and name the NOC's network");
		mend(doctor, doctor->conf.main_file, "rocommunity SECRET NETWORK/BITS ." OID_ROOT);
		mend(doctor, NULL, RESTART_SNMPD);
	} else if (best->sight) {
		find(doctor, VERDICT_OK, "view", "the %s at %s:%u may read %s RDMA objects",
		     best->directive->words[0], best->directive->file, best->directive->line,
		     best->sight == SEES_ALL ? "the" : "some of the");
	}
	/* Beside one that sees us, a narrow "public" is as it should be. */
	for (size_t i = 0; i < count; i++)
		if (!grants[i].sight)
			mend_grant(doctor, best->sight ? VERDICT_NOTE : VERDICT_PROBLEM,
				   best->sight ? "other-view" : "view", &grants[i]);
	free(grants);
}

static bool is_loopback_only(const char *addresses)
{
	char *copy = xstrdup(addresses), *rest = copy;
	bool only = true;

	for (const char *one; (one = strsep(&rest, ","));)
		only &= text_starts(one, "127.") || strstr(one, ":127.") || strstr(one, "[::1]") ||
			strstr(one, "localhost");
	free(copy);
	return only;
}

static void check_addresses(struct doctor *doctor)
{
	const struct directive *last = snmpd_conf_find(&doctor->conf, "agentaddress");

	for (size_t i = 0; i < doctor->conf.count; i++) {
		const struct directive *line = &doctor->conf.directives[i];

		if (directive_is(line, "agentaddress") && !is_loopback_only(line->words[1]))
			return;
	}
	if (!last)
		return;
	find(doctor, VERDICT_NOTE, "listening",
	     "snmpd listens on loopback only, so a walk from another host times out");
	mend(doctor, last->file, "agentaddress udp:MANAGEMENT-ADDRESS:161");
	mend(doctor, NULL, RESTART_SNMPD);
}

static bool is_later(struct timespec a, struct timespec b)
{
	return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

/* snmpd makes its socket when it starts. It may have been reloaded since, which leaves no trace. */
static void check_freshness(struct doctor *doctor)
{
	const char *address = text_of(doctor->daemon, "agentx");
	struct stat socket, file;

	if (!flag_of(doctor->daemon, "connected") || !text_starts(address, "unix:") ||
	    stat(address + strlen("unix:"), &socket))
		return;
	for (size_t i = 0; i < doctor->conf.file_count; i++) {
		const char *path = doctor->conf.files[i];

		/* What is under /var, snmpd writes itself. */
		if (text_starts(path, "/var/") || stat(path, &file) ||
		    !is_later(file.st_mtim, socket.st_mtim))
			continue;
		find(doctor, VERDICT_NOTE, "snmpd-restart",
		     "%s has changed since snmpd started; unless it was reloaded, it goes by the old one",
		     path);
		mend(doctor, NULL, RESTART_SNMPD);
		return;
	}
}

void check_access(struct doctor *doctor)
{
	check_views(doctor);
	check_addresses(doctor);
	check_freshness(doctor);
}

/* The count outlives restarts, so it may tell of long ago. */
static void check_limit(struct doctor *doctor)
{
	uint64_t held = number_of(doctor->status, "events_suppressed");

	if (!doctor->daemon || !held)
		return;
	find(doctor, VERDICT_NOTE, "notify-limit",
	     "notify-limit has held back %" PRIu64
	     " notification%s so far; the log marks each as suppressed",
	     held, held == 1 ? "" : "s");
	mend(doctor, NULL, "rdma-snmpctl alarms --all");
}

void check_sinks(struct doctor *doctor)
{
	const struct directive *sink = snmpd_conf_sink(&doctor->conf);

	if (sink) {
		find(doctor, VERDICT_OK, "trap-sink", "traps go where the %s at %s:%u says",
		     sink->words[0], sink->file, sink->line);
	} else {
		find(doctor, VERDICT_WARNING, "trap-sink",
		     "snmpd has no trap sink, so it drops every notification; polling works without one");
		/* Not in our drop-in, which everyone can read. */
		mend(doctor, doctor->conf.main_file, "trap2sink RECEIVER-HOST COMMUNITY");
		mend(doctor, NULL, RESTART_SNMPD);
	}
	check_limit(doctor);
	if (doctor->options->settings->disabled_kinds == EVERY_ALARM_KIND)
		find(doctor, VERDICT_WARNING, "health-disable",
		     "health-disable turns every alarm off, so there is no trap to send; take it out of %s, and reload rdma-snmpd",
		     doctor->options->settings_file);
}

/* A list that begins with '+' or '-' adds to the one before it. */
static void apply_folders(char **folders, const char *list)
{
	char *old = *folders;

	*folders = *list == '+' || *list == '-' ? xasprintf("%s:%s", old, list + 1) : xstrdup(list);
	free(old);
}

static char *mib_folders(void)
{
	const char *chosen = getenv("MIBDIRS");
	char *folders = xstrdup(MIB_FOLDERS);
	struct snmpd_conf conf;

	snmpd_conf_read(&conf, "snmp", NULL);
	for (size_t i = 0; i < conf.count && !chosen; i++)
		if (directive_is(&conf.directives[i], "mibdirs"))
			apply_folders(&folders, conf.directives[i].words[1]);
	if (chosen)
		apply_folders(&folders, chosen);
	snmpd_conf_clear(&conf);
	return folders;
}

static bool has_module(const char *folders, const char *module)
{
	static const char *const suffixes[] = { "", ".txt", ".mib", ".my" };
	const char *home = getenv("HOME");
	char *copy = xstrdup(folders), *rest = copy;
	bool found = false;

	for (const char *folder; !found && (folder = strsep(&rest, ":"));) {
		bool at_home = home && text_starts(folder, "$HOME");

		for (size_t i = 0; i < COUNT_OF(suffixes) && !found; i++) {
			char *path = xasprintf("%s%s/%s%s", at_home ? home : "",
					       folder + (at_home ? strlen("$HOME") : 0), module,
					       suffixes[i]);

			found = !access(path, R_OK);
			free(path);
		}
	}
	free(copy);
	return found;
}

/* Neither snmpd nor the daemon needs a MIB file, so these are only notes. */
void check_mibs(struct doctor *doctor)
{
	static const char *const base[] = { "SNMPv2-SMI", "SNMPv2-TC", "SNMPv2-CONF",
					    "SNMP-FRAMEWORK-MIB" };
	char *folders = mib_folders(), missing[TEXT_SIZE] = "";
	bool has_ours = has_module(folders, "RDMA-PORT-MIB");

	for (size_t i = 0; i < COUNT_OF(base); i++)
		if (!has_module(folders, base[i]))
			TEXT_APPEND(missing, "%s%s", *missing ? ", " : "", base[i]);
	free(folders);
	if (*missing) {
		find(doctor, VERDICT_NOTE, "base-mibs",
		     "snmpwalk on this host takes numbers but no names, for lack of %s. Debian has them in non-free, RHEL in net-snmp-libs",
		     missing);
		mend(doctor, NULL, "apt install snmp-mibs-downloader");
	}
	if (!has_ours) {
		find(doctor, VERDICT_NOTE, "mibs",
		     "RDMA-PORT-MIB is in no folder that snmpwalk on this host searches");
		mend(doctor, "/etc/snmp/snmp.conf", "mibdirs +" MIB_DIR);
	}
	if (has_ours && !*missing)
		find(doctor, VERDICT_OK, "mibs", "snmpwalk -m RDMA-PORT-MIB finds its modules");
}
