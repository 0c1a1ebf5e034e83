#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"
#include "cli/fabric/measured.h"

enum {
	BAR_WIDTH = 50,
	MAX_BARS = 24
};

static void print_notes(const struct fabric *fabric)
{
	for (size_t i = 0; i < fabric->note_count; i++)
		printf("Note: %s\n", fabric->notes[i]);
}

static void print_rest(size_t shown, size_t count, const char *indent)
{
	if (shown < count)
		printf("%s... and %zu more\n", indent, count - shown);
}

static struct number_text format_flows(double flows)
{
	struct number_text text;

	TEXT_FORMAT(text.text, "%.*f", flows > (double)(uint64_t)flows ? 2 : 0, flows);
	return text;
}

/*
 * A host's own cable always has a route to every other host, and a flow in each stage. So for all
 * pairs only switch links are ranked, and otherwise a link with one flow is not named.
 */
static void print_busiest_link(const struct report *report)
{
	const struct listed_link *busiest = report->loaded.links;

	if (!report->loaded.count)
		return;
	if (!report->all_pairs && busiest->score <= 1)
		puts("No link carries more than 1 flow in a stage.");
	else
		printf("%s: %s %s%s on %s\n",
		       report->all_pairs ? "Worst switch link" : "Worst link",
		       format_flows(busiest->score).text, report->all_pairs ? "route" : "flow",
		       busiest->score == 1 ? "" : "s",
		       link_label(report->fabric, busiest->link).text);
}

static void print_summary(const struct report *report)
{
	const struct fabric *fabric = report->fabric;
	const struct load *load = &report->load;

	printf("Verdict: %s: %s\n", report->level, report->verdict);
	printf("Fabric: %u switches, %u hosts, %u cables\n", fabric->switch_count,
	       fabric->host_count, fabric->cable_count);
	printf("Traffic: %s\n", report->traffic);
	if (fabric->adaptive)
		puts("Routing: adaptive, as an even split over the shortest paths; histograms round up");
	printf("Paths traced: %" PRIu64 " in %zu stage%s\n", load_paths(load), load->stages,
	       plural(load->stages));
	for (unsigned outcome = 0; outcome < OUTCOME_COUNT; outcome++)
		if (load->outcomes[outcome] || outcome == OUTCOME_OK)
			printf("  %-13s %" PRIu64 "\n", outcome_name(outcome),
			       load->outcomes[outcome]);
	print_busiest_link(report);
	print_notes(fabric);
}

/* A histogram with too many bars for a screen is drawn in ranges of equal width. */
static void print_histogram(const char *title, const struct histogram *histogram)
{
	struct histogram_row bars[MAX_BARS] = { 0 };
	uint64_t tallest = 1;
	size_t count = 0;

	if (!histogram->count)
		return;
	uint32_t span = histogram->count <= MAX_BARS
				? 1
				: histogram->bars[histogram->count - 1].flows / MAX_BARS + 1;

	for (size_t i = 0; i < histogram->count; i++) {
		uint32_t first = histogram->bars[i].flows / span * span;

		if (!count || bars[count - 1].flows != first)
			bars[count++].flows = first;
		bars[count - 1].samples += histogram->bars[i].samples;
		tallest = MAX(tallest, bars[count - 1].samples);
	}
	printf("\n%s:\n", title);
	for (size_t i = 0; i < count; i++) {
		struct number_text flows;

		TEXT_FORMAT(flows.text, "%u", bars[i].flows);
		if (span > 1)
			TEXT_APPEND(flows.text, "-%u", bars[i].flows + span - 1);
		printf("  %*s %10" PRIu64 " ", span > 1 ? 15 : 8, flows.text, bars[i].samples);
		for (uint64_t drawn = 0; drawn * tallest < bars[i].samples * BAR_WIDTH; drawn++)
			putchar('#');
		putchar('\n');
	}
}

static void print_link(const struct fabric *fabric, uint32_t link)
{
	uint32_t mbps = rate_nominal_mbps(fabric->ports[link].rate);

	printf("  %s, %s\n", link_label(fabric, link).text,
	       mbps ? format_speed(mbps).text : "unknown speed");
}

typedef void row_printer(const struct report *report, const struct listed_link *row);

/* An empty list is left out, with its title. */
static void print_list(const struct report *report, const char *title, const struct link_list *list,
		       row_printer *print_row)
{
	size_t shown = report_shown(report, list->count);

	if (shown)
		printf("\n%s:\n", title);
	for (size_t i = 0; i < shown; i++)
		print_row(report, &list->links[i]);
	print_rest(shown, list->count, "  ");
}

static void print_plain(const struct report *report, const struct listed_link *row)
{
	print_link(report->fabric, row->link);
}

static void print_scored(const struct report *report, const struct listed_link *row)
{
	printf("  %8s", format_flows(row->score).text);
	print_link(report->fabric, row->link);
}

static void print_unbalanced(const struct report *report, const struct listed_link *row)
{
	printf("  %8s %10.1f", format_flows(load_routes(&report->load, row->link)).text,
	       row->sibling_mean);
	print_link(report->fabric, row->link);
}

static void print_slow(const struct report *report, const struct listed_link *row)
{
	printf("  %s: %s, not %s\n", link_label(report->fabric, row->link).text,
	       rate_label(report->fabric->ports[row->link].rate).text, rate_label(row->usual).text);
}

static void print_cell(const char *format, double value)
{
	char text[32] = "-";

	if (value >= 0)
		strfromd(text, sizeof(text), format, value);
	printf(" %10s", text);
}

static void print_table(const struct report *report, const char *title,
			const struct link_list *list)
{
	size_t shown = report_shown(report, list->count);

	printf("\n%s:%s\n", title, shown ? "" : " none");
	if (shown)
		printf(" %10s %10s %10s %10s  link\n", "Gb/s", "% of link", "waits/s",
		       report->all_pairs ? "routes" : "flows");
	for (size_t i = 0; i < shown; i++) {
		uint32_t link = list->links[i].link;

		print_cell("%.3f", measured_mbps(report, link) / 1000);
		print_cell("%.1f", measured_utilization(report, link) * 100);
		print_cell("%.0f", measured_waits(report, link));
		print_cell("%.6g", load_peak(&report->load, link));
		printf("  %s", link_label(report->fabric, link).text);
		if (list == &report->measured->errors)
			printf(": %s", measured_errors_label(report, link).text);
		putchar('\n');
	}
	print_rest(shown, list->count, "  ");
}

static void print_measured(const struct report *report)
{
	const struct measured *measured = report->measured;

	if (measured->interval)
		printf("\nMeasured over %.1f s; the %s are the prediction.\n",
		       (double)measured->interval / SECONDS,
		       report->all_pairs ? "routes" : "flows in the worst stage");
	print_table(report, "Most errors, counted at the first end (total, and its rise)",
		    &measured->errors);
	if (!measured->interval)
		return;
	print_table(report, "Highest measured load", &measured->load);
	print_table(report, "Most send waits", &measured->waits);
}

/* The faults of one switch. */
struct switch_faults {
	const struct fault *faults;
	size_t count;
	uint64_t pairs;
};

static bool is_detour(enum outcome outcome)
{
	return outcome == OUTCOME_DETOUR;
}

static bool lacks_data(enum outcome outcome)
{
	return outcome == OUTCOME_NO_DATA;
}

static int compare_switch_faults(const void *left, const void *right)
{
	const struct switch_faults *a = left, *b = right;

	return a->pairs != b->pairs ? COMPARE(b->pairs, a->pairs) : COMPARE(a->faults, b->faults);
}

static void print_switch_faults(const struct report *report, const struct switch_faults *group)
{
	const struct fabric *fabric = report->fabric;
	uint32_t node = group->faults->end.node;
	size_t shown = report_shown(report, group->count);

	if (node == NOWHERE)
		printf("  before any switch");
	else if (strstr(fabric->nodes[node].name, " (0x"))
		printf("  %s", fabric->nodes[node].name); /* an ambiguous name has its GUID */
	else
		printf("  %s (0x%016" PRIx64 ")", fabric->nodes[node].name,
		       fabric->nodes[node].guid);
	printf(": %" PRIu64 " pair%s\n", group->pairs, plural(group->pairs));
	for (const struct fault *fault = group->faults; fault < group->faults + shown; fault++)
		printf("  %8" PRIu64 "  %s to %s: %s\n", fault->pairs,
		       outcome_name(fault->end.outcome), lid_label(fabric, fault->end.lid).text,
		       path_end_label(fabric, fault->end).text);
	print_rest(shown, group->count, "            ");
}

static void print_faults(const struct report *report, const char *title,
			 bool (*is_listed)(enum outcome outcome))
{
	const struct faults *faults = &report->load.faults;
	struct switch_faults *groups = xcalloc(faults->count, sizeof(*groups));
	size_t count = 0;

	for (size_t i = 0; i < faults->count; i++) {
		const struct fault *fault = &faults->groups[i];

		if (!is_listed(fault->end.outcome))
			continue;
		if (!count || groups[count - 1].faults->end.node != fault->end.node)
			groups[count++].faults = fault;
		groups[count - 1].count++;
		groups[count - 1].pairs += fault->pairs;
	}
	qsort(groups, count, sizeof(*groups), compare_switch_faults);
	if (count)
		printf("\n%s:\n", title);
	for (size_t i = 0; i < report_shown(report, count); i++)
		print_switch_faults(report, &groups[i]);
	print_rest(report_shown(report, count), count, "  ");
	free(groups);
}

static void begin_dump(void)
{
	puts("Pairs on each link (stage, GUID, port, flows, link: source LID>destination LID ...):");
}

static void link_flows(const struct report *report, const struct stage *stage, uint32_t link)
{
	const struct fabric *fabric = report->fabric;

	printf("%zu %016" PRIx64 " %u %u %s:", stage->number, fabric_node_of(fabric, link)->guid,
	       fabric->ports[link].number, stage->loads[link], link_label(fabric, link).text);
	for (uint32_t i = 0; i < stage->loads[link]; i++) {
		struct pair pair = stage->flows[stage_link_flows(stage, link)[i]];

		printf(" %u>%u", pair.source, pair.destination);
	}
	putchar('\n');
}

static void print_report(const struct report *report)
{
	if (report->with_dump)
		putchar('\n');
	print_summary(report);
	print_faults(report, "Undeliverable pairs, by switch and destination", outcome_is_loss);
	print_faults(report, "Static routes to a dead link, which the switch may go round",
		     is_detour);
	print_faults(report, "Pairs that the dumps say too little about", lacks_data);
	if (report->load.faults.cut)
		printf("Only the first %d groups are listed; the counts by outcome are whole.\n",
		       MAX_FAULTS);
	print_list(report, "Cables that are slower or narrower than their siblings", &report->slow,
		   print_slow);
	print_list(report, "Cabled adapters without a LID", &report->without_lid, print_plain);
	if (report->measured)
		print_measured(report);
	print_histogram(report->all_pairs ? "Routes on a link, and the links with that many"
					  : "Flows on a link in a stage, and how often",
			&report->load.link_histogram);
	print_histogram("Flows on a stage's worst link, and the stages with that many",
			&report->load.stage_histogram);
	print_list(report,
		   report->all_pairs ? "Most loaded switch links (routes)"
				     : "Most loaded links (flows in the worst stage)",
		   &report->loaded, print_scored);
	print_list(report, "Most unbalanced switch links (routes, mean of the switch's like links)",
		   &report->unbalanced, print_unbalanced);
	if (report->all_pairs && !report->unbalanced.count && report->loaded.count)
		puts("\nNo switch link is unbalanced.");
	if (report->fair && report->fair->flows)
		printf("\nFair share of the sender's link rate: min %.3f, mean %.3f\n",
		       report->fair->min_share, fair_mean_share(report->fair));
	print_list(report, "Links that limit the fair rates (flows held back)", &report->limiting,
		   print_scored);
}

static void print_path(const struct fabric *fabric, struct pair pair, const struct path *path)
{
	printf("From %s to %s:\n", lid_label(fabric, pair.source).text,
	       lid_label(fabric, pair.destination).text);
	for (uint32_t hop = 0; hop < path->hops; hop++) {
		uint32_t link = path->links[hop];

		printf("  %2u  0x%016" PRIx64, hop + 1, fabric_node_of(fabric, link)->guid);
		print_link(fabric, link);
	}
	printf("%s: %s\n", outcome_name(path->end.outcome), path_end_label(fabric, path->end).text);
	if (path->end.outcome != OUTCOME_OK)
		print_notes(fabric);
}

const struct printer text_printer = { begin_dump, link_flows, print_report, print_path };
