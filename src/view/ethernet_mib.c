/* rdmaNetdevTable and rdmaPauseTable of RDMA-PORT-MIB. */
#include "base/text.h"
#include "model/ethernet.h"
#include "view/table.h"

static bool cell_scaled(const struct optional_double *rate, double scale, struct varbind *out)
{
	out->number = (uint64_t)(rate->value * scale + 0.5);
	return rate->known;
}

static bool cell_raw_ber(const void *field, struct varbind *out)
{
	return cell_scaled(field, 1e12, out);
}

static bool cell_effective_ber(const void *field, struct varbind *out)
{
	return cell_scaled(field, 1e15, out);
}

static bool pause_name(const void *row, struct varbind *out)
{
	const struct pause *pause = row;
	char name[NAME_SIZE];

	TEXT_FORMAT(name, "%s %s", pause->netdev.name, pause_class_name(pause->class_number));
	return cell_text(name, out);
}

/* clang-format off */
static const struct column netdev_columns[] = {
	FIELD(2,    SMI_OCTETS,    netdev, id.name),
	FIELD(3,    SMI_COUNTER,   netdev, counters[NETDEV_STORM_WARNINGS]),
	FIELD(4,    SMI_COUNTER,   netdev, counters[NETDEV_STORM_ERRORS]),
	FIELD(5,    SMI_COUNTER,   netdev, counters[NETDEV_IN_DISCARDS]),
	FIELD(6,    SMI_COUNTER,   netdev, counters[NETDEV_CORRECTED_BITS]),
	FIELD(7,    SMI_COUNTER,   netdev, counters[NETDEV_UNCORRECTABLE_BLOCKS]),
	FIELD(8,    SMI_COUNTER,   netdev, counters[NETDEV_SYMBOL_ERRORS]),
	FIELD_AS(9,  SMI_GAUGE,    cell_raw_ber, netdev, raw_ber),
	FIELD_AS(10, SMI_GAUGE,    cell_effective_ber, netdev, effective_ber),
	FIELD(11,   SMI_TIMESTAMP, netdev, discontinuity),
};

static const struct column pause_columns[] = {
	DERIVED(2, SMI_OCTETS,  pause_name),
	FIELD(3,   SMI_COUNTER, pause, counters[PAUSE_IN_FRAMES]),
	FIELD(4,   SMI_COUNTER, pause, counters[PAUSE_OUT_FRAMES]),
	FIELD(5,   SMI_COUNTER, pause, counters[PAUSE_IN_TIME]),
	FIELD(6,   SMI_COUNTER, pause, counters[PAUSE_OUT_TIME]),
	FIELD(7,   SMI_GAUGE,   pause, shares[DIRECTION_IN]),
	FIELD(8,   SMI_GAUGE,   pause, shares[DIRECTION_OUT]),
	FIELD(9,   SMI_COUNTER, pause, counters[PAUSE_IN_DISCARDS]),
};
/* clang-format on */

DEFINE_ROWS(netdevs, snapshot->netdevs, snapshot->netdev_count)
DEFINE_ROWS(pauses, snapshot->pauses, snapshot->pause_count)

static void index_netdev(const void *row, struct oid *oid)
{
	const struct netdev *netdev = row;

	oid_append(oid, netdev->port_index);
	oid_append(oid, netdev->id.if_index);
}

static void index_pause(const void *row, struct oid *oid)
{
	const struct pause *pause = row;

	oid_append(oid, pause->port_index);
	oid_append(oid, pause->netdev.if_index);
	oid_append(oid, pause->class_number);
}

static const struct table tables[] = {
	{ PORT_MIB, 14, false, netdevs, index_netdev, COLUMNS(netdev_columns) },
	{ PORT_MIB, 15, false, pauses, index_pause, COLUMNS(pause_columns) },
};

void ethernet_mib_add(struct view *view)
{
	view_add_tables(view, tables, COUNT_OF(tables));
}
