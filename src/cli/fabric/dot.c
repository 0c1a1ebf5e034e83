#include "cli/fabric/dot.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"

#define GREEN_HUE (1.0 / 3) /* red is 0 */

void dot_print_escaped(const char *text)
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
		dot_print_escaped(fabric->nodes[i].name);
		printf("\"%s%s];\n",
		       fabric->nodes[i].kind == NODE_SWITCH ? ", shape=box" : ", fontsize=9",
		       faulty[i] ? ", style=filled, fillcolor=tomato" : "");
	}
	free(faulty);
}

void dot_print_heat(double heat)
{
	printf("penwidth=%.1f, color=\"%.3f 0.9 0.8\"", 1 + 3 * heat, (1 - heat) * GREEN_HUE);
}

void dot_print(const struct report *report, const char *legend, dot_attributes *print_attributes,
	       const void *context)
{
	const struct fabric *fabric = report->fabric;

	printf("graph fabric {\n\toverlap=false;\n\trankdir=BT;\n\tranksep=1.5;\n\tlabel=\"");
	dot_print_escaped(report->traffic);
	fputs("\\n", stdout);
	dot_print_escaped(legend);
	puts("\";");
	print_nodes(report);
	/* dot puts an edge's first node below its second, so cables are written going up. */
	uint32_t *levels = rank_levels(fabric);

	for (uint32_t link = 0; link < fabric->port_count; link++) {
		const struct fabric_port *port = &fabric->ports[link];

		if (port->peer == NOWHERE)
			continue;
		uint32_t here = levels[port->node], there = levels[port->peer_node];

		if (here > there || (here == there && link > port->peer))
			continue;
		printf("\tn%016" PRIx64 " -- n%016" PRIx64 " [", fabric->nodes[port->node].guid,
		       fabric->nodes[port->peer_node].guid);
		print_attributes(report, link, context);
		puts("];");
	}
	free(levels);
	puts("}");
}

/* A cable is coloured by its busier direction. `context` has the flows that are green. */
static void print_flows(const struct report *report, uint32_t link, const void *context)
{
	double there = load_peak(&report->load, link);
	double back = load_peak(&report->load, report->fabric->ports[link].peer);
	double flows = MAX(there, back), least = *(const double *)context;

	fputs("tooltip=\"", stdout);
	dot_print_escaped(link_label(report->fabric, link).text);
	printf(": %.10g, back: %.10g\", ", there, back);
	if (flows > 0)
		dot_print_heat(flows > least ? (flows - least) / (report_worst(report) - least)
					     : 0);
	else
		fputs("penwidth=1.0, color=gray80", stdout);
}

static void print_report(const struct report *report)
{
	const struct histogram *histogram = &report->load.link_histogram;
	double least = 0;
	char legend[96];

	for (size_t i = 0; i < histogram->count && least == 0; i++)
		least = histogram->bars[i].flows;
	TEXT_FORMAT(legend, "flows on a cable: grey 0, green %.10g", least);
	if (least < report_worst(report))
		TEXT_APPEND(legend, ", red %.10g", report_worst(report));
	dot_print(report, legend, print_flows, &least);
}

const struct printer dot_printer = { .report = print_report };
