/* Fetches a status report, from the daemon or else from sysfs. */
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/ctl/direct.h"
#include "cli/ctl/reply.h"
#include "cli/ctl/status.h"
#include "view/json_put.h"

/* "/sys/" is "/sys". A relative path of the daemon's can't be resolved from this process. */
static bool is_same_tree(const char *daemon_root, const char *own_root)
{
	struct stat a, b;

	return text_equal(daemon_root, own_root) ||
	       (*daemon_root == '/' && !stat(daemon_root, &a) && !stat(own_root, &b) &&
		a.st_dev == b.st_dev && a.st_ino == b.st_ino);
}

/* Without the daemon fewer faults are seen, and the report must say so. */
static void add_note(const struct settings *settings, const char *why, json_object *status)
{
	bool is_partial = settings->gpu || settings->fabric_topology;
	char *note = xasprintf(
		"%s. This is read directly from %s, with no memory of what was up before.%s", why,
		settings->sysfs, is_partial ? " Only the daemon watches GPUs and the fabric." : "");

	put_text(status, "note", note);
	free(note);
}

static json_object *fetch(const struct options *options, struct error *error)
{
	struct no_reply why;
	json_object *status = ask_daemon(options, "status", NULL, &why);

	/* If --sysfs names a capture, the daemon's report on this host is the wrong one. */
	if (status && options->sysfs_given &&
	    !is_same_tree(text_of(member_of(status, "daemon"), "sysfs"),
			  options->settings->sysfs)) {
		json_object_put(status);
		status = NULL;
		fail(&why.error, "rdma-snmpd watches another tree");
	}
	if (status) {
		direct_stop();
		return status;
	}
	status = direct_status(options, error);
	if (status)
		add_note(options->settings, why.error.text, status);
	return status;
}

/* Where and when it was made, for a later --since. */
static void add_origin(json_object *status)
{
	char host[HOST_NAME_MAX + 1] = "", *boot_id = NULL;
	size_t size;

	gethostname(host, HOST_NAME_MAX);
	put_text(status, "host", host);
	file_read("/proc/sys/kernel/random/boot_id", TEXT_SIZE, &boot_id, &size);
	put_text(status, "boot_id", boot_id ? text_trim(boot_id) : "");
	put_time(status, "time", moment_now());
	free(boot_id);
}

json_object *status_fetch(const struct options *options, struct error *error)
{
	json_object *status = fetch(options, error);

	if (status)
		add_origin(status);
	return status;
}
