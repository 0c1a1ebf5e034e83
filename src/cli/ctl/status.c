/* The status command: where its report comes from, and how --watch renews it. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cli/ctl/direct.h"
#include "cli/ctl/output.h"
#include "cli/ctl/reply.h"
#include "cli/ctl/status_text.h"
#include "view/snapshot_json.h"

/* "/sys/" is "/sys". The daemon's path counts only if it doesn't depend on where it runs. */
static bool is_same_tree(const char *daemons, const char *ours)
{
	struct stat a, b;

	return text_equal(daemons, ours) ||
	       (*daemons == '/' && !stat(daemons, &a) && !stat(ours, &b) && a.st_dev == b.st_dev &&
		a.st_ino == b.st_ino);
}

/* An "ok" that was read directly vouches for less than the daemon's. */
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

	/* A daemon that watches this host must not answer for a capture. */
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

static void show(const struct options *options, json_object *status)
{
	if (options->json) {
		output_json(status, options->watch);
	} else if (options->watch) {
		output_begin_frame();
		status_print(status);
		output_end_frame();
	} else {
		status_print(status);
	}
}

int run_status(const struct options *options)
{
	struct error error;

	for (;;) {
		struct timespec next = clock_timespec(clock_now() + options->interval);
		json_object *status = fetch(options, &error);

		if (!status)
			return complain("%s", error.text);
		show(options, status);
		json_object_put(status);
		if (!options->watch || fflush(stdout))
			break;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
	}
	direct_stop();
	return EXIT_FINE;
}
