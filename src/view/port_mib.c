/* The objects of RDMA-PORT-MIB. */
#include <string.h>

#include "view/table.h"

static bool agent_version(const void *row, struct varbind *out)
{
	(void)row;
	return cell_text(PACKAGE_VERSION, out);
}

static bool saturated_counters(const void *row, struct varbind *out)
{
	const struct port *port = row;

	return port->has_standard_counters && cell_text(port->saturated, out);
}

static bool counter_name(const void *row, struct varbind *out)
{
	return cell_text(((const struct named_counter *)row)->name, out);
}

static bool counter_value(const void *row, struct varbind *out)
{
	const struct named_counter *counter = row;

	return counter->known && !counter->gauge && cell_uint64(&counter->value, out);
}

static bool counter_level(const void *row, struct varbind *out)
{
	const struct named_counter *counter = row;

	return counter->known && counter->gauge && cell_uint64(&counter->value, out);
}

static bool log_notification(const void *row, struct varbind *out)
{
	out->oid = view_notification_oid(row);
	return true;
}

static bool log_clear_reason(const void *row, struct varbind *out)
{
	out->number = ((const struct event *)row)->clear_reason;
	return out->number != 0;
}

static bool silenced_kinds(const void *row, struct varbind *out)
{
	char kinds[TEXT_SIZE];

	silence_kinds(row, kinds, sizeof(kinds));
	return cell_text(kinds, out);
}

/* clang-format off */
static const struct column scalar_columns[] = {
	DERIVED(1,   SMI_OCTETS,  agent_version),
	FIELD(2,     SMI_INTEGER, snapshot, health.level),
	FIELD_AS(3,  SMI_GAUGE,   cell_count, snapshot, device_count),
	FIELD_AS(4,  SMI_GAUGE,   cell_count, snapshot, port_count),
	FIELD(5,     SMI_GAUGE,   snapshot, ports_active),
	FIELD_AS(6,  SMI_GAUGE,   cell_count, snapshot, alarm_count),
	AGE(7,       1,           snapshot, sampled),
	FIELD(8,     SMI_GAUGE,   snapshot, lifespan),
	FIELD(9,     SMI_COUNTER, snapshot, refreshes),
	FIELD(10,    SMI_COUNTER, snapshot, read_errors),
	FIELD(11,    SMI_GAUGE,   snapshot, last_sequence),
	FIELD(12,    SMI_COUNTER, snapshot, events_suppressed),
	FIELD(13,    SMI_COUNTER, snapshot, events_dropped),
	FIELD(14,    SMI_GAUGE,   snapshot, events_queued),
	FIELD(15,    SMI_OCTETS,  snapshot, health.reason),
	FIELD_AS(16, SMI_GAUGE,   cell_count, snapshot, silence_count),
};

static const struct column device_columns[] = {
	FIELD(2,  SMI_OCTETS,  device, info.name),
	FIELD(3,  SMI_INTEGER, device, status),
	FIELD(4,  SMI_INTEGER, device, health.level),
	FIELD(5,  SMI_OCTETS,  device, health.reason),
	FIELD(6,  SMI_INTEGER, device, info.node_type),
	OPTIONAL_TEXT(7,       device, info.node_guid),
	OPTIONAL_TEXT(8,       device, info.system_guid),
	OPTIONAL_TEXT(9,       device, info.description),
	OPTIONAL_TEXT(10,      device, info.vendor_id),
	OPTIONAL_TEXT(11,      device, info.product_id),
	OPTIONAL_TEXT(12,      device, info.vendor),
	OPTIONAL_TEXT(13,      device, info.model),
	OPTIONAL_TEXT(14,      device, info.board_id),
	OPTIONAL_TEXT(15,      device, info.firmware),
	OPTIONAL_TEXT(16,      device, info.driver),
	OPTIONAL_TEXT(17,      device, info.driver_version),
	OPTIONAL_TEXT(18,      device, info.pci_address),
	FIELD(19, SMI_INTEGER, device, info.numa_node),
	FIELD(20, SMI_INTEGER, device, info.virtual_function),
	FIELD(21, SMI_GAUGE,   device, info.pcie_speed),
	FIELD(22, SMI_GAUGE,   device, info.pcie_max_speed),
	FIELD(23, SMI_GAUGE,   device, info.pcie_width),
	FIELD(24, SMI_GAUGE,   device, info.pcie_max_width),
};

static const struct column port_columns[] = {
	FIELD(2,  SMI_OCTETS,    port, name),
	FIELD(3,  SMI_INTEGER,   port, device_index),
	FIELD(4,  SMI_INTEGER,   port, number),
	FIELD(5,  SMI_INTEGER,   port, info.layer),
	FIELD(6,  SMI_INTEGER,   port, link.state),
	FIELD(7,  SMI_INTEGER,   port, link.phys_state),
	FIELD(8,  SMI_GAUGE,     port, link.speed),
	FIELD(9,  SMI_GAUGE,     port, link.width),
	FIELD(10, SMI_GAUGE,     port, link.lid),
	FIELD(11, SMI_GAUGE,     port, link.sm_lid),
	OPTIONAL_TEXT(12,        port, info.gid),
	OPTIONAL_TEXT(13,        port, info.interfaces),
	FIELD(14, SMI_INTEGER,   port, info.if_index),
	FIELD(15, SMI_TIMESTAMP, port, last_change),
	FIELD(16, SMI_GAUGE,     port, info.counter_lifespan),
	FIELD(17, SMI_INTEGER,   port, health.level),
	FIELD(18, SMI_OCTETS,    port, health.reason),
	FIELD(19, SMI_INTEGER,   port, info.role),
};

/* The catalogue adds the counters to the next two, and makes the whole transport table. */
static const struct column traffic_columns[] = {
	FIELD(9,  SMI_COUNTER,   port, total_octets),
	FIELD(10, SMI_COUNTER,   port, total_packets),
	FIELD(11, SMI_GAUGE,     port, rates[IN_OCTETS]),
	FIELD(12, SMI_GAUGE,     port, rates[OUT_OCTETS]),
	FIELD(13, SMI_GAUGE,     port, rates[IN_PACKETS]),
	FIELD(14, SMI_GAUGE,     port, rates[OUT_PACKETS]),
	FIELD(15, SMI_GAUGE,     port, in_utilization),
	FIELD(16, SMI_GAUGE,     port, out_utilization),
	FIELD(17, SMI_TIMESTAMP, port, discontinuity),
};

static const struct column error_columns[] = {
	DERIVED(1, SMI_OCTETS, saturated_counters),
};

static const struct column named_columns[] = {
	DERIVED(2, SMI_OCTETS,  counter_name),
	DERIVED(3, SMI_COUNTER, counter_value),
	DERIVED(4, SMI_GAUGE,   counter_level),
};

static const struct column alarm_columns[] = {
	FIELD(2, SMI_INTEGER,   alarm, finding.key.kind),
	FIELD(3, SMI_INTEGER,   alarm, finding.severity),
	FIELD(4, SMI_OCTETS,    alarm, finding.entity),
	FIELD(5, SMI_OCTETS,    alarm, finding.text),
	FIELD(6, SMI_TIMESTAMP, alarm, raised.monotonic),
	FIELD(7, SMI_OCTETS,    alarm, raised),
	FIELD(8, SMI_INTEGER,   alarm, silenced),
	FIELD(9, SMI_INTEGER,   alarm, unsilenced_severity),
	FIELD(10, SMI_GAUGE,    alarm, kind_if_most_urgent),
};

static const struct column silence_columns[] = {
	FIELD(2,   SMI_OCTETS, silence, pattern),
	DERIVED(3, SMI_OCTETS, silenced_kinds),
	FIELD(4,   SMI_OCTETS, silence, reason),
	FIELD(5,   SMI_OCTETS, silence, end),
};

static const struct column member_columns[] = {
	FIELD(2, SMI_OCTETS,  bond_member_row, member.name),
	FIELD(3, SMI_OCTETS,  bond_member_row, bond),
	FIELD(4, SMI_INTEGER, bond_member_row, member.if_index),
	FIELD(5, SMI_INTEGER, bond_member_row, member.state),
	FIELD(6, SMI_GAUGE,   bond_member_row, member.speed),
};

static const struct column log_columns[] = {
	FIELD(2,    SMI_INTEGER,   event, finding.key.kind),
	FIELD(3,    SMI_INTEGER,   event, finding.severity),
	FIELD(4,    SMI_OCTETS,    event, finding.entity),
	FIELD(5,    SMI_OCTETS,    event, finding.text),
	FIELD(6,    SMI_TIMESTAMP, event, time.monotonic),
	FIELD(7,    SMI_OCTETS,    event, time),
	FIELD(8,    SMI_INTEGER,   event, delivery),
	FIELD(9,    SMI_GAUGE,     event, alarm_id),
	DERIVED(10, SMI_OID,       log_notification),
	DERIVED(11, SMI_INTEGER,   log_clear_reason),
};
/* clang-format on */

DEFINE_ROWS(scalars, snapshot, 1)
DEFINE_ROWS(devices, snapshot->devices, snapshot->device_count)
DEFINE_ROWS(ports, snapshot->ports, snapshot->port_count)
DEFINE_ROWS(port_counters, snapshot->port_counters, snapshot->port_counter_count)
DEFINE_ROWS(device_counters, snapshot->device_counters, snapshot->device_counter_count)
DEFINE_ROWS(alarms, snapshot->alarms, snapshot->alarm_count)
DEFINE_ROWS(silences, snapshot->silences, snapshot->silence_count)
DEFINE_ROWS(members, snapshot->bond_members, snapshot->bond_member_count)
DEFINE_ROWS(events, snapshot->log, snapshot->log_count)

static void index_member(const void *row, struct oid *oid)
{
	const struct bond_member_row *member = row;

	oid_append(oid, member->port_index);
	oid_append(oid, member->number);
}

static void index_owner_and_name(const void *row, struct oid *oid)
{
	const struct named_counter *counter = row;

	oid_append(oid, counter->owner);
	oid_append_text(oid, counter->name);
}

/* clang-format off */
static const struct table tables[] = {
	{ PORT_MIB, 1,  true,  scalars,         index_zero,           COLUMNS(scalar_columns) },
	{ PORT_MIB, 2,  false, devices,         index_first_field,    COLUMNS(device_columns) },
	{ PORT_MIB, 3,  false, ports,           index_first_field,    COLUMNS(port_columns) },
	{ PORT_MIB, 7,  false, port_counters,   index_owner_and_name, COLUMNS(named_columns) },
	{ PORT_MIB, 8,  false, device_counters, index_owner_and_name, COLUMNS(named_columns) },
	{ PORT_MIB, 9,  false, alarms,          index_first_field,    COLUMNS(alarm_columns) },
	{ PORT_MIB, 10, false, events,          index_first_field,    COLUMNS(log_columns) },
	{ PORT_MIB, 12, false, silences,        index_first_field,    COLUMNS(silence_columns) },
	{ PORT_MIB, 13, false, members,         index_member,         COLUMNS(member_columns) },
};

static const struct table counter_tables[] = {
	[TABLE_TRAFFIC]   = { PORT_MIB, 4, false, ports, index_first_field, COLUMNS(traffic_columns) },
	[TABLE_ERROR]     = { PORT_MIB, 5, false, ports, index_first_field, COLUMNS(error_columns) },
	[TABLE_TRANSPORT] = { PORT_MIB, 6, false, ports, index_first_field, NULL, 0 },
};
/* clang-format on */

void port_mib_add(struct view *view)
{
	view_add_tables(view, tables, COUNT_OF(tables));
	view_add_tables(view, counter_tables, COUNT_OF(counter_tables));
	for (size_t row = 0; row < catalogue_size; row++) {
		size_t offset = offsetof(struct port, counters) + row * sizeof(struct optional_u64);

		view_add_column(view, &counter_tables[catalogue[row].table],
				(struct column){ catalogue[row].column, SMI_COUNTER,
						 cell_optional_u64, offset, 0 });
	}
}
