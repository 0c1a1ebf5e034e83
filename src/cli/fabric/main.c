#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cli/fabric/live.h"
#include "cli/fabric/meter.h"
#include "cli/fabric/plan.h"
#include "cli/fabric/report.h"
#include "fabric/dump.h"

/* What one run has made, so that it is freed in one place. */
struct run {
	struct options options;
	const struct printer *printer;
	progress_fn *progress;
	struct fabric *fabric;
	struct names names;
	struct plan plan;
	struct report report;
	struct error error;
};

static int complain(const struct run *run)
{
	meter_hide();
	fprintf(stderr, "rdma-fabric: %s\n", run->error.text);
	return EXIT_BAD_INPUT;
}

static void dump_stage(const struct stage *stage, void *context)
{
	const struct run *run = context;

	for (uint32_t link = 0; link < run->fabric->port_count; link++)
		if (stage->loads[link])
			run->printer->link_flows(&run->report, stage, link);
}

static void count_flows(struct run *run)
{
	struct report *report = &run->report;
	struct load_options how = { .progress = run->progress,
				    .fair = report->fair,
				    .context = run };

	if (run->options.dump) {
		how.visit = dump_stage;
		/* A dump that scrolls by shows the progress itself. */
		if (isatty(STDOUT_FILENO))
			how.progress = NULL;
		meter_hide();
		run->printer->begin_dump();
	}
	if (report->all_pairs && !how.fair && !how.visit)
		load_all_pairs(run->fabric, run->plan.hosts, how.progress, &report->load);
	else
		load_traffic(run->fabric, &run->plan.traffic, &how, &report->load);
}

static int analyse(struct run *run)
{
	const struct options *options = &run->options;

	if (!plan_make(&run->plan, options, run->fabric, &run->names, &run->error))
		return complain(run);
	run->report = (struct report){ .fabric = run->fabric,
				       .traffic = run->plan.description,
				       .all_pairs = run->plan.all_pairs,
				       .with_dump = options->dump,
				       .top = options->top,
				       .fair = options->fair ? fair_new(run->fabric) : NULL };
	count_flows(run);
	report_rank(&run->report);
	meter_hide();
	run->printer->report(&run->report);
	return load_undeliverable(&run->report.load) ? EXIT_FAILED : EXIT_FINE;
}

static int trace(struct run *run)
{
	struct pair pair;

	if (!names_resolve(&run->names, run->options.trace_source, &pair.source, &run->error) ||
	    !names_resolve(&run->names, run->options.trace_destination, &pair.destination,
			   &run->error))
		return complain(run);

	struct path path = { .links = xcalloc(path_capacity(run->fabric), sizeof(uint32_t)) };
	enum outcome outcome = path_trace(run->fabric, pair, &path);

	meter_hide();
	run->printer->path(run->fabric, pair, &path);
	free(path.links);
	return outcome == OUTCOME_OK || outcome == OUTCOME_NO_DATA ? EXIT_FINE : EXIT_FAILED;
}

static int work(struct run *run)
{
	const struct options *options = &run->options;

	if (options->help || options->version) {
		fputs(options->help ? options_help : "rdma-fabric " PACKAGE_VERSION "\n", stdout);
		return EXIT_FINE;
	}
	run->printer = options->json ? &json_printer : options->dot ? &dot_printer : &text_printer;
	run->progress = meter_for_terminal();
	if (options->live)
		run->fabric = live_read(options->adapter, options->adapter_port, run->progress,
					&run->error);
	else
		run->fabric =
			fabric_read(options->topology, options->routes, run->progress, &run->error);
	if (!run->fabric)
		return complain(run);
	if (options->save && !fabric_save(run->fabric, options->save, &run->error))
		return complain(run);
	run->names = names_build(run->fabric);
	return options->trace_source ? trace(run) : analyse(run);
}

static void clean_up(struct run *run)
{
	report_free(&run->report);
	plan_free(&run->plan);
	names_free(&run->names);
	fabric_free(run->fabric);
}

int main(int argc, char **argv)
{
	struct run run = { 0 };

	if (!options_parse(argc, argv, &run.options, &run.error)) {
		TEXT_APPEND(run.error.text, "; see --help");
		return complain(&run);
	}
	int status = work(&run);

	clean_up(&run);
	if (fflush(stdout) || ferror(stdout)) {
		fail(&run.error, "cannot write the report: %s", strerror(errno));
		return complain(&run);
	}
	return status;
}
