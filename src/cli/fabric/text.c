#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"
#include "cli/fabric/report.h"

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

static void print_summary(const struct report *report)
{
	const struct fabric *fabric = report->fabric;
	const struct load *load = &report->load;

	printf("Fabric: %u switches, %u hosts, %u cables\n", fabric->switch_count,
	       fabric->host_count, fabric->cable_count);
	printf("Traffic: %s\n", report->traffic);
	printf("Paths traced: %" PRIu64 " in %zu stage%s\n", load_paths(load), load->stages,
	       plural(load->stages));
	for (unsigned outcome = 0; outcome < OUTCOME_COUNT; outcome++)
		if (load->outcomes[outcome] || outcome == OUTCOME_OK)
			printf("  %-13s %" PRIu64 "\n", outcome_name(outcome),
			       load->outcomes[outcome]);
	if (report->worst_link != NOWHERE)
		printf("Worst link: %u %s%s on %s\n", load_worst(load),
		       report->all_pairs ? "route" : "flow", plural(load_worst(load)),
		       link_label(fabric, report->worst_link).text);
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

static void print_links(const struct report *report, const char *title,
			const struct ranking *ranking)
{
	size_t shown = report_shown(report, ranking->count);

	if (shown)
		printf("\n%s:\n", title);
	for (size_t i = 0; i < shown; i++) {
		const struct ranked_link *ranked = &ranking->links[i];

		if (ranking == &report->unbalanced)
			printf("  %8u %10.1f", report->load.routes[ranked->link],
			       ranked->sibling_mean);
		else
			printf("  %8.0f", ranked->score);
		print_link(report->fabric, ranked->link);
	}
	print_rest(shown, ranking->count, "  ");
}

/* The faults of one switch. */
struct switch_faults {
	const struct fault *faults;
	size_t count;
	uint64_t pairs;
};

static bool lacks_data(const struct fault *fault)
{
	return fault->end.outcome == OUTCOME_NO_DATA;
}

static int compare_switch_faults(const void *left, const void *right)
{
	const struct switch_faults *a = left, *b = right;

	if (a->pairs != b->pairs)
		return a->pairs > b->pairs ? -1 : 1;
	return COMPARE(a->faults, b->faults);
}

static void print_switch_faults(const struct report *report, const struct switch_faults *group)
{
	const struct fabric *fabric = report->fabric;
	uint32_t node = group->faults->end.node;
	size_t shown = report_shown(report, group->count);

	if (node == NOWHERE)
		printf("  before any switch");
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

static void print_faults(const struct report *report, const char *title, bool of_missing_data)
{
	const struct faults *faults = &report->load.faults;
	struct switch_faults *groups = xcalloc(faults->count, sizeof(*groups));
	size_t count = 0;

	for (size_t i = 0; i < faults->count; i++) {
		const struct fault *fault = &faults->groups[i];

		if (lacks_data(fault) != of_missing_data)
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
	print_faults(report, "Undeliverable pairs, by switch and destination", false);
	print_faults(report, "Pairs that the dumps say too little about", true);
	if (report->load.faults.cut)
		printf("Only the first %d groups are listed; the counts by outcome are whole.\n",
		       MAX_FAULTS);
	print_histogram(report->all_pairs ? "Routes on a link, and the links with that many"
					  : "Flows on a link in a stage, and how often",
			&report->load.link_histogram);
	print_histogram("Flows on a stage's worst link, and the stages with that many",
			&report->load.stage_histogram);
	print_links(report,
		    report->all_pairs ? "Most loaded switch links (routes)"
				      : "Most loaded links (flows in the worst stage)",
		    &report->loaded);
	print_links(report,
		    "Most unbalanced switch links (routes, mean of the switch's like links)",
		    &report->unbalanced);
	if (report->all_pairs && !report->unbalanced.count && report->loaded.count)
		puts("\nNo switch link is unbalanced.");
	if (report->fair && report->fair->flows)
		printf("\nFair share of the sender's link rate: min %.3f, mean %.3f\n",
		       report->fair->min_share, fair_mean_share(report->fair));
	print_links(report, "Links that limit the fair rates (flows held back)", &report->limiting);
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
