/* The status command: prints a report on the host or on one entity, once or live. */
#include "cli/ctl/status.h"

#include <stdio.h>

#include "cli/ctl/direct.h"
#include "cli/ctl/output.h"

static json_object *fetch_report(const struct options *options, struct error *error)
{
	json_object *status = status_fetch(options, error);

	if (!status || !options->arguments[0])
		return status;
	json_object *entity = status_of_entity(status, options->arguments[0], error);

	json_object_put(status);
	return entity;
}

static void print_report(const struct options *options, json_object *report)
{
	if (options->json) {
		output_json(report, options->watch);
		return;
	}
	if (options->watch)
		output_begin_frame();
	(options->arguments[0] ? status_print_entity : status_print)(report);
	if (options->watch)
		output_end_frame();
}

int run_status(const struct options *options)
{
	struct error error;
	int exit_status = EXIT_FINE;

	if (options->since)
		return run_status_since(options);
	for (;;) {
		struct timespec next = clock_timespec(clock_now() + options->interval);
		json_object *report = fetch_report(options, &error);

		if (!report) {
			exit_status = print_error("%s", error.text);
			break;
		}
		print_report(options, report);
		json_object_put(report);
		if (!options->watch || fflush(stdout))
			break;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
	}
	direct_stop();
	return exit_status;
}
