/* The objects of RDMA-FABRIC-MIB. */
#include <sys/param.h>

#include "view/table.h"

static bool node_guid(const void *field, struct varbind *out)
{
	const struct node_row *node = *(const struct node_row *const *)field;

	return node && cell_text(node->guid_text, out);
}

static bool node_name(const void *field, struct varbind *out)
{
	const struct node_row *node = *(const struct node_row *const *)field;

	return node && cell_text(node->name, out);
}

static bool counters_reason(const void *row, struct varbind *out)
{
	const struct fabric_analysis *analysis = row;

	return analysis->has_counters && cell_text(analysis->counters_reason, out);
}

static bool total(const struct port_counters *port, enum switch_counter counter,
		  struct varbind *out)
{
	out->number = port->totals[counter] * (counter <= SWITCH_OUT_WORDS ? OCTETS_PER_WORD : 1);
	return port->known & 1U << counter;
}

static bool rate(const struct port_counters *port, enum switch_counter counter, double unit,
		 struct varbind *out)
{
	if (port->rates[counter] < 0)
		return false;
	out->number = (uint64_t)MIN(port->rates[counter] / unit + 0.5, UINT32_MAX);
	return true;
}

#define KILOBIT_IN_WORDS (1000.0 / 8 / OCTETS_PER_WORD)

/* clang-format off */
#define TOTAL(counter) \
	static bool total_##counter(const void *row, struct varbind *out) { return total(row, SWITCH_##counter, out); }
#define RATE(counter, unit) \
	static bool rate_##counter(const void *row, struct varbind *out) { return rate(row, SWITCH_##counter, unit, out); }

TOTAL(IN_WORDS) TOTAL(OUT_WORDS) TOTAL(IN_PACKETS) TOTAL(OUT_PACKETS) TOTAL(WAIT_TICKS)
TOTAL(SYMBOL_ERRORS) TOTAL(RECOVERIES) TOTAL(LINK_DOWNS) TOTAL(IN_ERRORS) TOTAL(REMOTE_ERRORS)
TOTAL(RELAY_ERRORS) TOTAL(OUT_DISCARDS) TOTAL(OUT_CONSTRAINTS) TOTAL(IN_CONSTRAINTS)
TOTAL(INTEGRITY_ERRORS) TOTAL(OVERRUNS) TOTAL(VL15_DROPS)
RATE(IN_WORDS, KILOBIT_IN_WORDS) RATE(OUT_WORDS, KILOBIT_IN_WORDS)
RATE(IN_PACKETS, 1) RATE(OUT_PACKETS, 1) RATE(WAIT_TICKS, 1000)

static const struct column counter_columns[] = {
	DERIVED(1,  SMI_COUNTER, total_IN_WORDS),
	DERIVED(2,  SMI_COUNTER, total_OUT_WORDS),
	DERIVED(3,  SMI_COUNTER, total_IN_PACKETS),
	DERIVED(4,  SMI_COUNTER, total_OUT_PACKETS),
	DERIVED(5,  SMI_COUNTER, total_WAIT_TICKS),
	DERIVED(6,  SMI_COUNTER, total_SYMBOL_ERRORS),
	DERIVED(7,  SMI_COUNTER, total_RECOVERIES),
	DERIVED(8,  SMI_COUNTER, total_LINK_DOWNS),
	DERIVED(9,  SMI_COUNTER, total_IN_ERRORS),
	DERIVED(10, SMI_COUNTER, total_REMOTE_ERRORS),
	DERIVED(11, SMI_COUNTER, total_RELAY_ERRORS),
	DERIVED(12, SMI_COUNTER, total_OUT_DISCARDS),
	DERIVED(13, SMI_COUNTER, total_OUT_CONSTRAINTS),
	DERIVED(14, SMI_COUNTER, total_IN_CONSTRAINTS),
	DERIVED(15, SMI_COUNTER, total_INTEGRITY_ERRORS),
	DERIVED(16, SMI_COUNTER, total_OVERRUNS),
	DERIVED(17, SMI_COUNTER, total_VL15_DROPS),
	DERIVED(18, SMI_GAUGE,   rate_IN_WORDS),
	DERIVED(19, SMI_GAUGE,   rate_OUT_WORDS),
	DERIVED(20, SMI_GAUGE,   rate_IN_PACKETS),
	DERIVED(21, SMI_GAUGE,   rate_OUT_PACKETS),
	DERIVED(22, SMI_GAUGE,   rate_WAIT_TICKS),
};

static const struct column sweep_columns[] = {
	AGE(22,   SECONDS,   switch_counters, swept),
	FIELD(23, SMI_GAUGE, switch_counters, silent_switches),
	FIELD(24, SMI_GAUGE, switch_counters, saturated_ports),
};

static const struct column status_columns[] = {
	FIELD(1, SMI_INTEGER, fabric_analysis, status),
	FIELD(2, SMI_OCTETS,  fabric_analysis, reason),
	FIELD(3, SMI_INTEGER, fabric_analysis, health),
	FIELD(6, SMI_COUNTER, fabric_analysis, count),
	DERIVED(21, SMI_OCTETS, counters_reason),
};

static const struct column total_columns[] = {
	AGE(4,      SECONDS,   fabric_figures, analysed),
	AGE(5,      SECONDS,   fabric_figures, written),
	FIELD(7,    SMI_GAUGE, fabric_figures, switches),
	FIELD(8,    SMI_GAUGE, fabric_figures, hosts),
	FIELD(9,    SMI_GAUGE, fabric_figures, cables),
	FIELD(10,   SMI_GAUGE, fabric_figures, delivered),
	FIELD(11,   SMI_GAUGE, fabric_figures, undeliverable),
	FIELD(12,   SMI_GAUGE, fabric_figures, lost[LOSS_NO_ENTRY]),
	FIELD(13,   SMI_GAUGE, fabric_figures, lost[LOSS_LINK_DOWN]),
	FIELD(14,   SMI_GAUGE, fabric_figures, lost[LOSS_LOOP]),
	FIELD(15,   SMI_GAUGE, fabric_figures, lost[LOSS_WRONG_HOST]),
	FIELD(16,   SMI_GAUGE, fabric_figures, lost[LOSS_WRONG_SWITCH]),
	FIELD(17,   SMI_GAUGE, fabric_figures, no_data),
	FIELD(18,   SMI_GAUGE, fabric_figures, worst_flows),
	FIELD(19,   SMI_GAUGE, fabric_figures, lost[LOSS_DETOUR]),
	FIELD(20,   SMI_GAUGE, fabric_figures, without_lid),
};

static const struct column link_columns[] = {
	FIELD_AS(3, SMI_OCTETS,  node_guid, link_row, node),
	FIELD_AS(4, SMI_OCTETS,  node_name, link_row, node),
	FIELD_AS(5, SMI_OCTETS,  node_guid, link_row, peer),
	FIELD(6,    SMI_INTEGER, link_row, peer_port),
	FIELD_AS(7, SMI_OCTETS,  node_name, link_row, peer),
	FIELD(8,    SMI_GAUGE,   link_row, speed_mbps),
	FIELD(9,    SMI_GAUGE,   link_row, routes),
	FIELD(10,   SMI_GAUGE,   link_row, worst_flows),
};

static const struct column histogram_columns[] = {
	FIELD(2, SMI_GAUGE, histogram_row, samples),
};

static const struct column fault_columns[] = {
	FIELD(2,    SMI_INTEGER, fault_row, loss),
	FIELD_AS(3, SMI_OCTETS,  node_guid, fault_row, node),
	FIELD_AS(4, SMI_OCTETS,  node_name, fault_row, node),
	FIELD(5,    SMI_INTEGER, fault_row, port),
	FIELD(6,    SMI_GAUGE,   fault_row, lid),
	FIELD_AS(7, SMI_OCTETS,  node_name, fault_row, destination),
	FIELD(8,    SMI_GAUGE,   fault_row, pairs),
	FIELD(9,    SMI_OCTETS,  fault_row, text),
};
/* clang-format on */

static const struct fabric_figures *figures_in(const struct snapshot *snapshot)
{
	static const struct fabric_figures none;

	return snapshot->fabric.figures ? snapshot->fabric.figures : &none;
}

static const struct switch_counters *counters_in(const struct snapshot *snapshot)
{
	static const struct switch_counters none;

	return snapshot->fabric.counters ? snapshot->fabric.counters : &none;
}

DEFINE_ROWS(sweeps, snapshot->fabric.counters, snapshot->fabric.counters != NULL)
DEFINE_ROWS(ports, counters_in(snapshot)->ports, counters_in(snapshot)->port_count)
DEFINE_ROWS(status, &snapshot->fabric, snapshot->fabric.status != FABRIC_OFF)
DEFINE_ROWS(totals, snapshot->fabric.figures, snapshot->fabric.figures != NULL)
DEFINE_ROWS(links, figures_in(snapshot)->links, figures_in(snapshot)->link_count)
DEFINE_ROWS(loads, figures_in(snapshot)->loads, figures_in(snapshot)->load_count)
DEFINE_ROWS(stages, figures_in(snapshot)->stages, figures_in(snapshot)->stage_count)
DEFINE_ROWS(faults, figures_in(snapshot)->faults, figures_in(snapshot)->fault_count)

/* A string of fixed size has no length in an index. */
static void index_node_port(const void *row, struct oid *oid)
{
	const struct node_port *port = row;

	for (int shift = 56; shift >= 0; shift -= 8)
		oid_append(oid, (uint8_t)(port->guid >> shift));
	oid_append(oid, port->number);
}

static void index_guid_and_port(const void *row, struct oid *oid)
{
	const struct link_row *link = row;

	index_node_port(&(struct node_port){ link->node->guid, (uint32_t)link->port }, oid);
}

/* clang-format off */
static const struct table tables[] = {
	{ FABRIC_MIB, 1, true,  status, index_zero,          COLUMNS(status_columns) },
	{ FABRIC_MIB, 1, true,  totals, index_zero,          COLUMNS(total_columns) },
	{ FABRIC_MIB, 1, true,  sweeps, index_zero,          COLUMNS(sweep_columns) },
	{ FABRIC_MIB, 2, false, links,  index_guid_and_port, COLUMNS(link_columns) },
	{ FABRIC_MIB, 3, false, loads,  index_first_field,   COLUMNS(histogram_columns) },
	{ FABRIC_MIB, 4, false, stages, index_first_field,   COLUMNS(histogram_columns) },
	{ FABRIC_MIB, 5, false, faults, index_first_field,   COLUMNS(fault_columns) },
	{ FABRIC_MIB, 6, false, ports,  index_node_port,       COLUMNS(counter_columns) },
};
/* clang-format on */

void fabric_mib_add(struct view *view)
{
	view_add_tables(view, tables, COUNT_OF(tables));
}
