/* The objects of RDMA-FABRIC-MIB. */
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

/* clang-format off */
static const struct column status_columns[] = {
	FIELD(1, SMI_INTEGER, fabric_analysis, status),
	FIELD(2, SMI_OCTETS,  fabric_analysis, reason),
	FIELD(3, SMI_INTEGER, fabric_analysis, health),
	FIELD(6, SMI_COUNTER, fabric_analysis, count),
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

DEFINE_ROWS(status, &snapshot->fabric, snapshot->fabric.status != FABRIC_OFF)
DEFINE_ROWS(totals, snapshot->fabric.figures, snapshot->fabric.figures != NULL)
DEFINE_ROWS(links, figures_in(snapshot)->links, figures_in(snapshot)->link_count)
DEFINE_ROWS(loads, figures_in(snapshot)->loads, figures_in(snapshot)->load_count)
DEFINE_ROWS(stages, figures_in(snapshot)->stages, figures_in(snapshot)->stage_count)
DEFINE_ROWS(faults, figures_in(snapshot)->faults, figures_in(snapshot)->fault_count)

/* A string of fixed size has no length in an index. */
static void index_guid_and_port(const void *row, struct oid *oid)
{
	const struct link_row *link = row;

	for (int shift = 56; shift >= 0; shift -= 8)
		oid_append(oid, (uint8_t)(link->node->guid >> shift));
	oid_append(oid, (uint32_t)link->port);
}

/* clang-format off */
static const struct table tables[] = {
	{ FABRIC_MIB, 1, true,  status, index_zero,          COLUMNS(status_columns) },
	{ FABRIC_MIB, 1, true,  totals, index_zero,          COLUMNS(total_columns) },
	{ FABRIC_MIB, 2, false, links,  index_guid_and_port, COLUMNS(link_columns) },
	{ FABRIC_MIB, 3, false, loads,  index_first_field,   COLUMNS(histogram_columns) },
	{ FABRIC_MIB, 4, false, stages, index_first_field,   COLUMNS(histogram_columns) },
	{ FABRIC_MIB, 5, false, faults, index_first_field,   COLUMNS(fault_columns) },
};
/* clang-format on */

void fabric_mib_add(struct view *view)
{
	for (size_t i = 0; i < COUNT_OF(tables); i++)
		view_add_table(view, &tables[i]);
}
