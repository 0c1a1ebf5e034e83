/* A Graphviz drawing, with one edge for each cable. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "cli/fabric/measured.h"

#define GREEN_HUE (1.0 / 3) /* red is 0 */

/* For text between quotes. */
static void print_escaped(const char *text)
{
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			putchar('\\');
		if (*text == '&')
			fputs("&amp;", stdout);
		else
			putchar(*text);
	}
}

static void print_nodes(const struct report *report)
{
	const struct fabric *fabric = report->fabric;
	const struct faults *faults = &report->load.faults;
	bool *faulty = xcalloc(fabric->node_count, sizeof(*faulty));

	for (size_t i = 0; i < faults->count; i++) {
		struct path_end end = faults->groups[i].end;

		if (end.node != NOWHERE && outcome_is_loss(end.outcome))
			faulty[end.node] = true;
	}
	for (uint32_t i = 0; i < fabric->node_count; i++) {
		printf("\tn%016" PRIx64 " [label=\"", fabric->nodes[i].guid);
		print_escaped(fabric->nodes[i].name);
		printf("\"%s%s];\n",
		       fabric->nodes[i].kind == NODE_SWITCH ? ", shape=box" : ", fontsize=9",
		       faulty[i] ? ", style=filled, fillcolor=tomato" : "");
	}
	free(faulty);
}

/* The width and colour of an edge, from green at 0 to red at 1. */
static void print_heat(double heat)
{
	printf("penwidth=%.1f, color=\"%.3f 0.9 0.8\"", 1 + 3 * heat, (1 - heat) * GREEN_HUE);
}

/* The fewest flows that a busy link has, which are drawn green. */
static double least_flows(const struct report *report)
{
	FOR_EACH (bar, report->load.link_histogram.bars, report->load.link_histogram.count)
		if (bar->flows)
			return bar->flows;
	return 0;
}

/* A cable is coloured by its busier direction. */
static void print_predicted(const struct report *report, uint32_t link)
{
	double there = load_peak(&report->load, link);
	double back = load_peak(&report->load, report->fabric->ports[link].peer);
	double flows = MAX(there, back), least = least_flows(report);

	print_escaped(link_label(report->fabric, link).text);
	printf(": %.10g, back: %.10g\", ", there, back);
	if (flows > 0)
		print_heat(flows > least ? (flows - least) / (report_worst(report) - least) : 0);
	else
		fputs("penwidth=1.0, color=gray80", stdout);
}

static void print_tooltip(const struct report *report, uint32_t link)
{
	struct fabric_label errors = measured_errors_label(report, link);

	print_escaped(link_label(report->fabric, link).text);
	if (measured_mbps(report, link) >= 0)
		printf(": %.3f Gb/s", measured_mbps(report, link) / 1000);
	printf(", predicted %.6g%s%s\\n", load_peak(&report->load, link), *errors.text ? ", " : "",
	       errors.text);
}

static void print_measured(const struct report *report, uint32_t link)
{
	uint32_t back = report->fabric->ports[link].peer;
	double heat = MAX(measured_utilization(report, link), measured_utilization(report, back));
	bool rose = measured_errors_rose(report, link) || measured_errors_rose(report, back);
	bool shown = report->measured->shown[link];

	print_tooltip(report, link);
	print_tooltip(report, back);
	fputs(shown && rose ? "\", style=dashed, label=errors, " : "\", ", stdout);
	if (shown && heat >= 0)
		print_heat(heat);
	else
		fputs("color=gray80", stdout);
}

static void print_cables(const struct report *report)
{
	const struct fabric *fabric = report->fabric;
	/* dot puts an edge's first node below its second, so cables are written going up. */
	uint32_t *levels = fabric_levels(fabric);

	for (uint32_t link = 0; link < fabric->port_count; link++) {
		const struct fabric_port *port = &fabric->ports[link];

		if (port->peer == NOWHERE)
			continue;
		uint32_t here = levels[port->node], there = levels[port->peer_node];

		if (here > there || (here == there && link > port->peer))
			continue;
		printf("\tn%016" PRIx64 " -- n%016" PRIx64 " [tooltip=\"",
		       fabric->nodes[port->node].guid, fabric->nodes[port->peer_node].guid);
		/* Each goes on with the tooltip's text, and adds the edge's other attributes. */
		if (report->measured)
			print_measured(report, link);
		else
			print_predicted(report, link);
		puts("];");
	}
	free(levels);
}

static void print_report(const struct report *report)
{
	printf("graph fabric {\n\toverlap=false;\n\trankdir=BT;\n\tranksep=1.5;\n\tlabel=\"");
	print_escaped(report->traffic);
	if (report->measured) {
		printf("\\nmeasured load: grey unknown, green idle, red full; dashed: errors rose");
	} else {
		printf("\\nflows on a cable: grey 0, green %.10g", least_flows(report));
		if (least_flows(report) < report_worst(report))
			printf(", red %.10g", report_worst(report));
	}
	puts("\";");
	print_nodes(report);
	print_cables(report);
	puts("}");
}

const struct printer dot_printer = { .report = print_report };
