/* RDMA-PORT-MIB's tables of PCIe links, health reporters and sensors. */
#include "view/table.h"

static bool part_name(const void *row, struct varbind *out)
{
	return cell_text(((const struct card_part *)row)->name, out);
}

/* Unlike other numbers, it may be below zero. */
static bool temperature(const void *row, struct varbind *out)
{
	const struct sensor_row *sensor = row;

	out->number = (uint64_t)(int64_t)sensor->temperature;
	return sensor->known;
}

/* clang-format off */
static const struct column pcie_columns[] = {
	OPTIONAL_TEXT(1,       pcie_row, narrowest.address),
	FIELD(2,  SMI_GAUGE,   pcie_row, narrowest.now.speed),
	FIELD(3,  SMI_GAUGE,   pcie_row, narrowest.now.width),
	FIELD(4,  SMI_GAUGE,   pcie_row, narrowest.best.speed),
	FIELD(5,  SMI_GAUGE,   pcie_row, narrowest.best.width),
	FIELD(6,  SMI_GAUGE,   pcie_row, capacity),
	FIELD(7,  SMI_COUNTER, pcie_row, errors[END_FUNCTION][AER_CORRECTED]),
	FIELD(8,  SMI_COUNTER, pcie_row, errors[END_FUNCTION][AER_NONFATAL]),
	FIELD(9,  SMI_COUNTER, pcie_row, errors[END_FUNCTION][AER_FATAL]),
	FIELD(10, SMI_COUNTER, pcie_row, errors[END_BRIDGE][AER_CORRECTED]),
	FIELD(11, SMI_COUNTER, pcie_row, errors[END_BRIDGE][AER_NONFATAL]),
	FIELD(12, SMI_COUNTER, pcie_row, errors[END_BRIDGE][AER_FATAL]),
};

static const struct column reporter_columns[] = {
	DERIVED(2, SMI_OCTETS,  part_name),
	FIELD(3,   SMI_INTEGER, reporter_row, state),
	FIELD(4,   SMI_COUNTER, reporter_row, errors),
	FIELD(5,   SMI_COUNTER, reporter_row, recoveries),
};

static const struct column sensor_columns[] = {
	DERIVED(2, SMI_OCTETS,  part_name),
	DERIVED(3, SMI_INTEGER, temperature),
	FIELD(4,   SMI_INTEGER, sensor_row, warning),
	FIELD(5,   SMI_INTEGER, sensor_row, critical),
};
/* clang-format on */

DEFINE_ROWS(links, snapshot->cards.pcie, snapshot->cards.pcie_count)
DEFINE_ROWS(reporters, snapshot->cards.reporters, snapshot->cards.reporter_count)
DEFINE_ROWS(sensors, snapshot->cards.sensors, snapshot->cards.sensor_count)

static void index_part(const void *row, struct oid *oid)
{
	const struct card_part *part = row;

	oid_append(oid, part->device_index);
	oid_append_text(oid, part->name);
}

/* clang-format off */
static const struct table tables[] = {
	{ PORT_MIB, 18, false, links,     index_first_field, COLUMNS(pcie_columns) },
	{ PORT_MIB, 19, false, reporters, index_part,        COLUMNS(reporter_columns) },
	{ PORT_MIB, 20, false, sensors,   index_part,        COLUMNS(sensor_columns) },
};
/* clang-format on */

void card_mib_add(struct view *view)
{
	view_add_tables(view, tables, COUNT_OF(tables));
}
