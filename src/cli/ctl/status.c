/* The status command: fetches a report from the daemon or else from sysfs, and prints it. */
#include "cli/ctl/status.h"

#include <limits.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/ctl/direct.h"
#include "cli/ctl/output.h"
#include "cli/ctl/reply.h"
#include "view/json_put.h"

/* "/sys/" is "/sys". A relative path of the daemon's can't be resolved from this process. */
static bool watches_tree(json_object *status, const char *root)
{
	const char *daemon_root = text_of(member_of(status, "daemon"), "sysfs");

	return text_equal(daemon_root, root) ||
	       (*daemon_root == '/' && is_same_file(daemon_root, root));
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

/* Where and when it was made, for a later --since. */
static void add_origin(json_object *status)
{
	char host[HOST_NAME_MAX + 1] = "";

	gethostname(host, HOST_NAME_MAX);
	put_text(status, "host", host);
	put_text(status, "boot_id", file_short_text("/proc/sys/kernel/random/boot_id").text);
	put_time(status, "time", moment_now());
}

json_object *status_fetch(const struct options *options)
{
	struct no_reply why;
	json_object *status = ask_daemon(options, "status", NULL, &why);

	/* If --sysfs names a capture, the daemon's report on this host is the wrong one. */
	if (status && options->sysfs_given && !watches_tree(status, options->settings->sysfs)) {
		json_object_put(status);
		status = NULL;
		fail(&why.error, "rdma-snmpd watches another tree");
	}
	if (status) {
		direct_stop();
	} else {
		status = direct_status_or_quit(options);
		add_note(options->settings, why.error.text, status);
	}
	add_origin(status);
	return status;
}

static void print_once(const struct options *options)
{
	const char *name = options->arguments[0];
	json_object *status = status_fetch(options);
	json_object *report = name ? status_of_entity(status, name) : json_object_get(status);

	if (options->json) {
		output_json(report, options->watch);
	} else {
		if (options->watch)
			output_begin_frame();
		(name ? status_print_entity : status_print)(report);
		if (options->watch)
			output_end_frame();
	}
	json_object_put(report);
	json_object_put(status);
}

int run_status(const struct options *options)
{
	if (options->since)
		return run_status_since(options);
	for (;;) {
		struct timespec next = clock_timespec(clock_now() + options->interval);

		print_once(options);
		if (!options->watch || fflush(stdout))
			return EXIT_FINE;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
	}
}
