#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"
#include "cli/fabric/live.h"
#include "cli/fabric/options.h"
#include "cli/fabric/report.h"
#include "fabric/dump.h"

/* What one run has made, so that it is freed in one place. */
struct run {
	struct options options;
	const struct printer *printer;
	progress_fn *progress;
	struct fabric *fabric;
	struct names names;
	struct hosts hosts;
	struct traffic pattern;
	struct report report;
	char traffic[256];
	struct error error;
};

static bool progress_is_shown;

/* Quick work shows nothing, but a task that announces itself with nothing done always shows. */
static void show_progress(const char *task, uint64_t done, uint64_t total)
{
	static msec_t due;
	msec_t now = clock_now();

	if (!due)
		due = now + SECONDS / 2;
	if (now < due && done)
		return;
	due = now + SECONDS / 10;
	progress_is_shown = true;
	if (done <= total && total)
		fprintf(stderr, "\r\033[K%s: %" PRIu64 "%%", task, 100 * done / total);
	else
		fprintf(stderr, "\r\033[K%s...", task);
}

static void hide_progress(void)
{
	if (progress_is_shown)
		fputs("\r\033[K", stderr);
	progress_is_shown = false;
}

static int complain(const struct run *run, int status)
{
	hide_progress();
	fprintf(stderr, "rdma-fabric: %s\n", run->error.text);
	return status;
}

static size_t count_hosts(struct hosts hosts)
{
	size_t count = 0;

	for (size_t i = 0; i < hosts.count; i++)
		count += hosts.lids[i] != GAP;
	return count;
}

static bool order_hosts(struct run *run, const char *order)
{
	static const char *const orders[] = {
		[ORDER_TOPOLOGY] = "topology", [ORDER_NAME] = "name", [ORDER_LID] = "lid"
	};

	for (unsigned i = 0; i < COUNT_OF(orders); i++)
		if (text_equal(order, orders[i])) {
			run->hosts = hosts_in_order(run->fabric, (enum order)i);
			return true;
		}
	if (access(order, F_OK))
		return fail(&run->error, "--order takes topology, name, lid or a file; %s: %s",
			    order, strerror(errno));
	if (!hosts_read(&run->names, order, &run->hosts, &run->error))
		return false;
	if (count_hosts(run->hosts) < run->fabric->host_count)
		fabric_note(run->fabric, "hosts left out because %s does not list them: %zu", order,
			    run->fabric->host_count - count_hosts(run->hosts));
	return true;
}

static bool offset_lids(struct run *run, unsigned offset)
{
	for (size_t i = 0; offset && i < run->hosts.count; i++) {
		uint16_t *lid = &run->hosts.lids[i];

		if (*lid == GAP)
			continue;
		const struct fabric_port *port = &run->fabric->ports[run->fabric->lid_owners[*lid]];

		if (offset >> port->lmc)
			return fail(&run->error,
				    "--lid-offset %u is too large: %s has LMC %u in the topology",
				    offset, lid_label(run->fabric, *lid).text, port->lmc);
		*lid = (uint16_t)(port->lid + offset);
	}
	return true;
}

static bool plan_traffic(struct run *run)
{
	const struct options *options = &run->options;
	const char *order = options->order ? options->order : "topology";

	if (options->pairs) {
		TEXT_FORMAT(run->traffic, "the pairs in %s", options->pairs);
		return traffic_read(&run->names, options->pairs, &run->pattern, &run->error);
	}
	if (!order_hosts(run, order) ||
	    (options->hosts &&
	     !hosts_select(&run->names, options->hosts, &run->hosts, &run->error)) ||
	    !offset_lids(run, options->lid_offset))
		return false;
	if (options->pattern) {
		TEXT_FORMAT(run->traffic, "shift over %zu hosts in %s order",
			    count_hosts(run->hosts), order);
		run->pattern = traffic_shift(run->hosts);
		return true;
	}
	TEXT_FORMAT(run->traffic, "all pairs of %zu hosts", count_hosts(run->hosts));
	run->report.all_pairs = true;
	return !(options->fair || options->dump) ||
	       traffic_all_pairs(run->hosts, &run->pattern, &run->error) ||
	       fail_at(&run->error,
		       "with this many hosts, --fair and --dump need --pattern, --pairs or --hosts");
}

static void dump_stage(const struct stage *stage, void *context)
{
	const struct run *run = context;

	for (uint32_t link = 0; link < run->fabric->port_count; link++)
		if (stage->loads[link])
			run->printer->link_flows(&run->report, stage, link);
}

static void rank_links(struct report *report)
{
	const struct fabric *fabric = report->fabric;

	report->worst_link = NOWHERE;
	for (uint32_t link = fabric->port_count; load_worst(&report->load) && link-- > 0;)
		if (report->load.peaks[link] == load_worst(&report->load))
			report->worst_link = link;
	/* With all pairs, every host's link carries a route to each other host, which is no news.
	 */
	report->loaded = rank_loaded(fabric, &report->load, report->all_pairs);
	if (report->all_pairs)
		report->unbalanced = rank_unbalanced(fabric, &report->load);
	if (report->fair)
		report->limiting = rank_limiting(fabric, report->fair);
}

static int analyse(struct run *run)
{
	const struct options *options = &run->options;
	struct report *report = &run->report;

	if (!plan_traffic(run))
		return complain(run, EXIT_BAD_INPUT);
	report->fabric = run->fabric;
	report->traffic = run->traffic;
	report->top = options->top;
	report->fair = options->fair ? fair_new(run->fabric) : NULL;

	/* A dump that scrolls by shows the progress itself. */
	struct load_options how = { .progress = options->dump && isatty(STDOUT_FILENO)
							? NULL
							: run->progress,
				    .fair = report->fair,
				    .visit = options->dump ? dump_stage : NULL,
				    .context = run };

	hide_progress();
	if (options->dump)
		run->printer->begin_dump();
	if (report->all_pairs && !how.fair && !how.visit)
		load_all_pairs(run->fabric, run->hosts, how.progress, &report->load);
	else
		load_traffic(run->fabric, &run->pattern, &how, &report->load);
	rank_links(report);
	hide_progress();
	run->printer->end(report, options->dump);
	return load_undeliverable(&report->load) ? EXIT_FAILED : EXIT_FINE;
}

static int trace(struct run *run)
{
	struct pair pair;

	if (!names_resolve(&run->names, run->options.trace_source, &pair.source, &run->error) ||
	    !names_resolve(&run->names, run->options.trace_destination, &pair.destination,
			   &run->error))
		return complain(run, EXIT_BAD_INPUT);

	struct path path = { .links = xcalloc(path_capacity(run->fabric), sizeof(uint32_t)) };
	enum outcome outcome = path_trace(run->fabric, pair, &path);

	hide_progress();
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
	run->progress = isatty(STDERR_FILENO) ? show_progress : NULL;
	run->fabric = options->live ? live_read(options->adapter, options->adapter_port,
						run->progress, &run->error)
				    : fabric_read(options->topology, options->routes, run->progress,
						  &run->error);
	if (!run->fabric)
		return complain(run, EXIT_BAD_INPUT);
	if (options->save && !fabric_save(run->fabric, options->save, &run->error))
		return complain(run, EXIT_BAD_INPUT);
	run->names = names_build(run->fabric);
	return options->trace_source ? trace(run) : analyse(run);
}

static void clean_up(struct run *run)
{
	free(run->report.limiting.links);
	free(run->report.unbalanced.links);
	free(run->report.loaded.links);
	fair_free(run->report.fair);
	load_free(&run->report.load);
	traffic_free(&run->pattern);
	free(run->hosts.lids);
	names_free(&run->names);
	fabric_free(run->fabric);
}

int main(int argc, char **argv)
{
	struct run run = { 0 };

	if (!options_parse(argc, argv, &run.options, &run.error)) {
		TEXT_APPEND(run.error.text, "; see --help");
		return complain(&run, EXIT_BAD_INPUT);
	}
	int status = work(&run);

	clean_up(&run);
	if (fflush(stdout) || ferror(stdout)) {
		fail(&run.error, "cannot write the report: %s", strerror(errno));
		return complain(&run, EXIT_BAD_INPUT);
	}
	return status;
}
