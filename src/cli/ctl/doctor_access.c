/* Why a walk doesn't get through snmpd: its views, its addresses, or settings not yet read. */
#include <stdlib.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cli/ctl/access.h"
#include "cli/ctl/doctor.h"

#define VIEW_LINE "view %s included ." OID_ROOT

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
