/* A Graphviz drawing with one edge for each cable, coloured by its busier direction. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "cli/fabric/report.h"

#define GREEN_HUE (1.0 / 3) /* red is 0 */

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

		if (end.node != NOWHERE && end.outcome != OUTCOME_NO_DATA)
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

static void print_cable(const struct report *report, uint32_t link, uint32_t least)
{
	const struct fabric *fabric = report->fabric;
	const struct fabric_port *port = &fabric->ports[link];
	uint32_t there = report->load.peaks[link], back = report->load.peaks[port->peer];
	uint32_t flows = MAX(there, back), worst = load_worst(&report->load);
	double heat = flows > least ? (double)(flows - least) / (worst - least) : 0;

	printf("\tn%016" PRIx64 " -- n%016" PRIx64 " [tooltip=\"", fabric->nodes[port->node].guid,
	       fabric->nodes[port->peer_node].guid);
	print_escaped(link_label(fabric, link).text);
	printf(": %u, back: %u\", penwidth=%.1f, ", there, back, 1 + 3 * heat);
	if (flows)
		printf("color=\"%.3f 0.9 0.8\"];\n", (1 - heat) * GREEN_HUE);
	else
		puts("color=gray80];");
}

static void print_report(const struct report *report)
{
	const struct fabric *fabric = report->fabric;
	const struct histogram *histogram = &report->load.link_histogram;
	uint32_t least = 0;

	for (size_t i = 0; i < histogram->count && !least; i++)
		least = histogram->bars[i].flows;
	printf("graph fabric {\n\toverlap=false;\n\trankdir=BT;\n\tranksep=1.5;\n\tlabel=\"");
	print_escaped(report->traffic);
	printf("\\nflows on a cable: grey 0, green %u", least);
	if (least < load_worst(&report->load))
		printf(", red %u", load_worst(&report->load));
	puts("\";");
	print_nodes(report);
	/* dot puts an edge's first node below its second, so cables are written going up. */
	uint32_t *levels = rank_levels(fabric);

	for (uint32_t link = 0; link < fabric->port_count; link++) {
		const struct fabric_port *port = &fabric->ports[link];

		if (port->peer == NOWHERE)
			continue;
		uint32_t here = levels[port->node], there = levels[port->peer_node];

		if (here < there || (here == there && link < port->peer))
			print_cable(report, link, least);
	}
	free(levels);
	puts("}");
}

const struct printer dot_printer = { .report = print_report };
