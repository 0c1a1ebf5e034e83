/* The objects of RDMA-GPU-MIB. */
#include "view/table.h"

static bool xid_number(const void *field, struct varbind *out)
{
	const struct last_xid *last = field;

	return last->known && cell_uint32(&last->number, out);
}

static bool xid_time(const void *field, struct varbind *out)
{
	const struct last_xid *last = field;

	return last->known && cell_uint64(&last->time.monotonic, out);
}

static bool xid_date(const void *field, struct varbind *out)
{
	const struct last_xid *last = field;

	return last->known && cell_date(&last->time, out);
}

static bool truth_or_hole(const void *field, struct varbind *out)
{
	const struct optional_u64 *flag = field;

	return flag->known && cell_truth(&(bool){ flag->value }, out);
}

/* Empty is a value here: no GPU is unlisted. */
static bool unlisted(const void *field, struct varbind *out)
{
	const struct gpu_presence *presence = field;

	return presence->found.known && cell_text(presence->unlisted, out);
}

#define COUNT_READER(member, kind)                                                              \
	static bool member(const void *field, struct varbind *out)                              \
	{                                                                                       \
		const struct gpu_counts *counts = field;                                        \
		return counts->kinds & GPU_KIND_BIT(kind) && cell_uint64(&counts->member, out); \
	}

COUNT_READER(critical_xids, GPU_XID)
COUNT_READER(ignored_xids, GPU_XID)
COUNT_READER(single_bit, GPU_SINGLE_BIT)
COUNT_READER(double_bit, GPU_DOUBLE_BIT)

/* clang-format off */
static const struct column scalar_columns[] = {
	FIELD(1,    SMI_INTEGER, gpu_report, status),
	FIELD(2,    SMI_OCTETS,  gpu_report, reason),
	FIELD_AS(3, SMI_GAUGE,   cell_count, gpu_report, gpu_count),
	FIELD(4,    SMI_INTEGER, gpu_report, health.level),
	FIELD(5,    SMI_GAUGE,   gpu_report, presence.found),
	FIELD(6,    SMI_GAUGE,   gpu_report, presence.expected),
	FIELD_AS(7, SMI_OCTETS,  unlisted, gpu_report, presence),
};

static const struct column gpu_columns[] = {
	FIELD(2,     SMI_OCTETS,    gpu, identity.uuid),
	FIELD(3,     SMI_OCTETS,    gpu, identity.name),
	OPTIONAL_TEXT(4,            gpu, identity.pci_address),
	FIELD(5,     SMI_INTEGER,   gpu, health.level),
	FIELD(6,     SMI_OCTETS,    gpu, health.reason),
	FIELD_AS(7,  SMI_GAUGE,     xid_number,    gpu, last_xid),
	FIELD_AS(8,  SMI_TIMESTAMP, xid_time,      gpu, last_xid),
	FIELD_AS(9,  SMI_OCTETS,    xid_date,      gpu, last_xid),
	FIELD_AS(10, SMI_COUNTER,   critical_xids, gpu, counts),
	FIELD_AS(11, SMI_COUNTER,   ignored_xids,  gpu, counts),
	FIELD_AS(12, SMI_COUNTER,   single_bit,    gpu, counts),
	FIELD_AS(13, SMI_COUNTER,   double_bit,    gpu, counts),
	OPTIONAL_TEXT(14,           gpu, nearest_port),
	FIELD(15,    SMI_INTEGER,   gpu, nearest_index),
	FIELD(16,    SMI_INTEGER,   gpu, nearest_path),
	OPTIONAL_TEXT(17,           gpu, near_ports),
	FIELD(18,    SMI_GAUGE,     gpu, state.correctable_rows),
	FIELD(19,    SMI_GAUGE,     gpu, state.uncorrectable_rows),
	FIELD_AS(20, SMI_INTEGER,   truth_or_hole, gpu, state.remap_pending),
	FIELD_AS(21, SMI_INTEGER,   truth_or_hole, gpu, state.remap_failed),
	FIELD_AS(22, SMI_INTEGER,   truth_or_hole, gpu, state.retirement_pending),
	FIELD(23,    SMI_GAUGE,     gpu, state.uncorrected_ecc),
	FIELD(24,    SMI_GAUGE,     gpu, contained_ecc),
	FIELD(25,    SMI_GAUGE,     gpu, state.active_nvlinks),
	FIELD(26,    SMI_GAUGE,     gpu, expected_nvlinks),
	FIELD(27,    SMI_INTEGER,   gpu, state.slowdown),
	FIELD(28,    SMI_GAUGE,     gpu, state.temperature),
	FIELD(29,    SMI_GAUGE,     gpu, pcie_width),
	FIELD(30,    SMI_GAUGE,     gpu, pcie_max_width),
	FIELD(31,    SMI_COUNTER,   gpu, pcie_errors[AER_CORRECTED]),
	FIELD(32,    SMI_COUNTER,   gpu, pcie_errors[AER_NONFATAL]),
	FIELD(33,    SMI_COUNTER,   gpu, pcie_errors[AER_FATAL]),
};

static const struct column instance_columns[] = {
	FIELD(3,     SMI_OCTETS,    gpu_instance, uuid),
	FIELD(4,     SMI_INTEGER,   gpu_instance, health.level),
	FIELD(5,     SMI_OCTETS,    gpu_instance, health.reason),
	FIELD_AS(6,  SMI_GAUGE,     xid_number,    gpu_instance, last_xid),
	FIELD_AS(7,  SMI_TIMESTAMP, xid_time,      gpu_instance, last_xid),
	FIELD_AS(8,  SMI_COUNTER,   critical_xids, gpu_instance, counts),
	FIELD_AS(9,  SMI_COUNTER,   ignored_xids,  gpu_instance, counts),
	FIELD_AS(10, SMI_COUNTER,   single_bit,    gpu_instance, counts),
	FIELD_AS(11, SMI_COUNTER,   double_bit,    gpu_instance, counts),
};
/* clang-format on */

DEFINE_ROWS(scalars, &snapshot->gpu, snapshot->gpu.status ? 1 : 0)
DEFINE_ROWS(gpus, snapshot->gpu.gpus, snapshot->gpu.gpu_count)
DEFINE_ROWS(instances, snapshot->gpu.instances, snapshot->gpu.instance_count)

static void index_instance(const void *row, struct oid *oid)
{
	const struct gpu_instance *instance = row;

	oid_append(oid, instance->gpu_index);
	oid_append(oid, instance->part.gpu_instance);
	oid_append(oid, instance->part.compute_instance);
}

/* clang-format off */
static const struct table tables[] = {
	{ GPU_MIB, 1, true,  scalars,   index_zero,        COLUMNS(scalar_columns) },
	{ GPU_MIB, 2, false, gpus,      index_first_field, COLUMNS(gpu_columns) },
	{ GPU_MIB, 3, false, instances, index_instance,    COLUMNS(instance_columns) },
};
/* clang-format on */

void gpu_mib_add(struct view *view)
{
	view_add_tables(view, tables, COUNT_OF(tables));
}
