#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "cli/fabric/measured.h"
#include "cli/fabric/plan.h"
#include "cli/fabric/report.h"
#include "fabric/dump.h"
#include "fabric/name_map.h"

#define DEFAULT_INTERVAL (5 * SECONDS)
#define ERASE_LINE "\r\033[K"

static bool progress_is_shown;

/* A line on stderr, after half a second of work; at once if `done` is 0. */
static void show_progress(struct progress *progress, const char *task, uint64_t done,
			  uint64_t total)
{
	static msec_t due;
	msec_t now = clock_now();

	(void)progress;
	if (!due)
		due = now + SECONDS / 2;
	if (now < due && done)
		return;
	due = now + SECONDS / 10;
	progress_is_shown = true;
	if (done <= total && total)
		fprintf(stderr, ERASE_LINE "%s: %" PRIu64 "%%", task, 100 * done / total);
	else
		fprintf(stderr, ERASE_LINE "%s...", task);
}

static struct progress terminal_progress = { show_progress };

/* To be called before anything else is printed. */
static void hide_progress(void)
{
	if (progress_is_shown)
		fputs(ERASE_LINE, stderr);
	progress_is_shown = false;
}

static void print_error(const struct error *error)
{
	hide_progress();
	fprintf(stderr, "rdma-fabric: %s\n", error->text);
}

/* What one run has made, so that it is freed in one place. */
struct run {
	struct options options;
	const struct printer *printer;
	struct progress *progress;
	struct adapter adapter;
	struct fabric *fabric;
	struct measured measured;
	struct names names;
	struct plan plan;
	struct report report;
	struct error error;
	bool found_loss; /* some pair is undeliverable */
};

static void dump_stage(const struct stage *stage, void *context)
{
	const struct run *run = context;

	for (uint32_t link = 0; link < run->fabric->port_count; link++)
		if (stage->loads[link])
			run->printer->link_flows(&run->report, stage, link);
}

static bool count_flows(struct run *run)
{
	struct report *report = &run->report;
	struct load_options load_options = { .progress = run->progress,
					     .fair = report->fair,
					     .context = run };

	if (run->options.dump) {
		load_options.visit = dump_stage;
		/* A dump that scrolls by shows the progress itself. */
		if (isatty(STDOUT_FILENO))
			load_options.progress = NULL;
		hide_progress();
		run->printer->begin_dump();
	}
	if (report->all_pairs && !load_options.fair && !load_options.visit) {
		load_all_pairs(run->fabric, run->plan.hosts, load_options.progress, &report->load);
		return true;
	}
	return load_traffic(run->fabric, &run->plan.traffic, &load_options, &report->load) ||
	       fail(&run->error,
		    "the flows of a stage split into more than %d hops, too many for --fair and --dump; give --pattern shift, or fewer hosts or pairs",
		    MAX_SPLIT_HOPS);
}

static bool analyse(struct run *run)
{
	const struct options *options = &run->options;

	if (!plan_make(&run->plan, options, run->fabric, &run->names, &run->error))
		return false;
	run->report = (struct report){ .fabric = run->fabric,
				       .traffic = run->plan.description,
				       .all_pairs = run->plan.all_pairs,
				       .with_dump = options->dump,
				       .top = options->top,
				       .fair = options->fair ? fair_new(run->fabric) : NULL };
	if (!count_flows(run))
		return false;
	if (options->counters) {
		run->report.measured = &run->measured;
		measured_rank(&run->measured, &run->report,
			      options->hosts || options->pairs ? &run->plan.hosts : NULL);
	}
	report_finish(&run->report);
	hide_progress();
	run->printer->report(&run->report);
	run->found_loss = load_undeliverable(&run->report.load) > 0;
	return true;
}

static bool trace(struct run *run)
{
	struct pair pair;

	if (!names_resolve(&run->names, run->options.trace_source, &pair.source, &run->error) ||
	    !names_resolve(&run->names, run->options.trace_destination, &pair.destination,
			   &run->error))
		return false;

	struct path path = { .links = xcalloc(path_capacity(run->fabric), sizeof(uint32_t)) };

	run->found_loss = outcome_is_loss(path_trace(run->fabric, pair, &path));
	hide_progress();
	run->printer->path(run->fabric, pair, &path);
	free(path.links);
	return true;
}

static bool name_nodes(struct run *run)
{
	const char *path = run->options.name_map;

	/* Nobody has asked for the usual map, so a fault in it stops nothing. */
	if (!path && run->options.live && !access(USUAL_NAME_MAP, F_OK)) {
		if (fabric_name_nodes(run->fabric, USUAL_NAME_MAP, &run->error))
			return true;
		fabric_note(run->fabric, "the node name map is not used: %s", run->error.text);
	}
	return fabric_name_nodes(run->fabric, path, &run->error);
}

static bool work(struct run *run)
{
	const struct options *options = &run->options;

	if (options->help || options->version) {
		fputs(options->help ? options_help : "rdma-fabric " PACKAGE_VERSION "\n", stdout);
		return true;
	}
	run->printer = options->json ? &json_printer : options->dot ? &dot_printer : &text_printer;
	run->progress = isatty(STDERR_FILENO) ? &terminal_progress : NULL;
	if (!options->live)
		run->fabric =
			fabric_read(options->topology, options->routes, run->progress, &run->error);
	else if (adapter_choose(options->adapter, options->adapter_port, &run->adapter,
				&run->error))
		run->fabric = live_read(&run->adapter, run->progress, &run->error);
	if (!run->fabric ||
	    (options->save && !fabric_save(run->fabric, options->save, &run->error)) ||
	    !name_nodes(run))
		return false;
	if (options->counters &&
	    !measured_read(&run->measured, &run->adapter, run->fabric,
			   options->interval ? options->interval : DEFAULT_INTERVAL, options->save,
			   run->progress, &run->error))
		return false;
	run->fabric->adaptive = options->adaptive;
	run->names = names_build(run->fabric);
	return options->trace_source ? trace(run) : analyse(run);
}

int main(int argc, char **argv)
{
	struct run run = { 0 };
	bool fine = options_parse(argc, argv, &run.options, &run.error);

	if (fine)
		fine = work(&run);
	else
		TEXT_APPEND(run.error.text, "; see --help");
	report_free(&run.report);
	measured_free(&run.measured);
	plan_free(&run.plan);
	names_free(&run.names);
	fabric_free(run.fabric);
	if (!fine)
		print_error(&run.error);
	if (fflush(stdout) || ferror(stdout)) {
		fine = fail(&run.error, "cannot write the report: %s", strerror(errno));
		print_error(&run.error);
	}
	if (!fine)
		return EXIT_BAD_INPUT;
	return run.found_loss ? EXIT_FAILED : EXIT_FINE;
}
