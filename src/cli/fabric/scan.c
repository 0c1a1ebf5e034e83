#include <infiniband/ibnetdisc.h>
#include <infiniband/mad.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "cli/fabric/live.h"
#include "fabric/builder.h"

/* From PortInfo in the InfiniBand specification. */
enum {
	STATE_ACTIVE = 4,
	HAS_EXTENDED_SPEEDS = 1 << 14,
	MANAGER_IS_MASTER = 3, /* from SMInfo */
};

static unsigned port_field(ibnd_port_t *port, enum MAD_FIELDS field)
{
	return mad_get_field(port->info, 0, field);
}

static bool is_switch(const ibnd_node_t *node)
{
	return node->type == IB_NODE_SWITCH;
}

/* These fields have one bit set, whose position picks a value. */
static uint8_t by_bit(unsigned bits, const uint8_t *values, size_t count)
{
	for (size_t bit = 0; bit < count; bit++)
		if (bits == 1U << bit)
			return values[bit];
	return 0;
}

/* Reads LinkSpeedExtActive2 itself, which older libibmad lacks. Before XDR it was reserved. */
static bool runs_at_xdr(const ibnd_port_t *port)
{
	return (port->info[56] >> 5 & 3) == 1;
}

static struct link_rate rate_of(ibnd_port_t *port)
{
	static const uint8_t widths[] = { 1, 4, 8, 12, 2 };
	static const uint8_t lanes[] = { LANE_SDR, LANE_DDR, LANE_QDR };
	static const uint8_t extended_lanes[] = { LANE_FDR, LANE_EDR, LANE_HDR, LANE_NDR };
	ibnd_port_t *capable = is_switch(port->node) ? port->node->ports[0] : port;
	bool has_extended = capable && port_field(capable, IB_PORT_CAPMASK_F) & HAS_EXTENDED_SPEEDS;
	unsigned extended = port_field(port, IB_PORT_LINK_SPEED_EXT_ACTIVE_F);
	struct link_rate rate = { .width = by_bit(port_field(port, IB_PORT_LINK_WIDTH_ACTIVE_F),
						  widths, COUNT_OF(widths)) };

	if (has_extended && runs_at_xdr(port))
		rate.lane = LANE_XDR;
	else if (has_extended && extended)
		rate.lane = by_bit(extended, extended_lanes, COUNT_OF(extended_lanes));
	else if (mad_get_field(port->ext_info, 0, IB_MLNX_EXT_PORT_LINK_SPEED_ACTIVE_F) & 1)
		rate.lane = LANE_FDR10;
	else
		rate.lane = by_bit(port_field(port, IB_PORT_LINK_SPEED_ACTIVE_F), lanes,
				   COUNT_OF(lanes));
	return rate;
}

static bool is_active(ibnd_port_t *port)
{
	return port_field(port, IB_PORT_STATE_F) == STATE_ACTIVE &&
	       port_field(port->remoteport, IB_PORT_STATE_F) == STATE_ACTIVE;
}

static bool add_cable(struct builder *builder, ibnd_port_t *port)
{
	ibnd_port_t *far = port->remoteport;
	struct port_input input = { .number = (uint64_t)port->portnum,
				    .peer_guid = far->node->guid,
				    .peer_number = (uint64_t)far->portnum,
				    .rate = rate_of(port) };

	/* Discovery crosses a link that the subnet manager has yet to activate, but data can't. */
	if (is_switch(port->node) && is_switch(far->node) && !is_active(port))
		return true;
	if (!is_switch(port->node)) {
		input.guid = port->guid;
		/* An inactive port may still have an old LID, to which nothing is routed. */
		input.lid = is_active(port) ? port->base_lid : 0;
		input.lmc = port->lmc;
	}
	return builder_add_port(builder, input);
}

static bool add_node(struct builder *builder, ibnd_node_t *node)
{
	struct node_input input = { .guid = node->guid,
				    .port_count = (uint64_t)node->numports,
				    .kind = is_switch(node)	       ? NODE_SWITCH
					    : node->type == IB_NODE_CA ? NODE_ADAPTER
								       : NODE_ROUTER };

	if (!builder_add_node(builder, input, node->nodedesc,
			      strnlen(node->nodedesc, IB_SMP_DATA_SIZE)))
		return false;
	if (is_switch(node) &&
	    !builder_add_port(builder,
			      (struct port_input){ .lid = node->smalid, .lmc = node->smalmc }))
		return false;
	for (int number = 1; number <= node->numports; number++) {
		ibnd_port_t *port = node->ports[number];

		if (port && port->remoteport && !add_cable(builder, port))
			return false;
	}
	return true;
}

/* A port that is up, but whose peer didn't answer, is no dead end: we don't know where it leads. */
static bool is_unexplored(const ibnd_node_t *node, int number)
{
	ibnd_port_t *port = node->ports[number];

	return !port || (!port->remoteport && port_field(port, IB_PORT_STATE_F) == STATE_ACTIVE);
}

static uint8_t checked_entry(const ibnd_node_t *node, uint8_t entry)
{
	if (entry > node->numports)
		return ENTRY_NONE;
	return entry && is_unexplored(node, entry) ? ENTRY_NO_DATA : entry;
}

/* A directed route leads to whatever is plugged in now, which need not be what was discovered. */
static bool answers_as_itself(ibnd_node_t *node, struct ibmad_port *mad)
{
	uint8_t info[IB_SMP_DATA_SIZE];

	return smp_query_via(info, &node->path_portid, IB_ATTR_NODE_INFO, 0, 0, mad) &&
	       mad_get_field64(info, 0, IB_NODE_GUID_F) == node->guid;
}

/* Gives up at the first block without an answer, since each costs seconds. */
static bool read_table(struct fabric *fabric, ibnd_node_t *node, struct ibmad_port *mad)
{
	uint8_t *table = fabric_add_table(fabric, fabric_find_node(fabric, node->guid));
	uint8_t block[IB_SMP_DATA_SIZE];

	if (!table || !answers_as_itself(node, mad))
		return false;
	/* Asked again, since the library goes on with zeros if it got no answer. */
	if (!smp_query_via(block, &node->path_portid, IB_ATTR_SWITCH_INFO, 0, 0, mad))
		return false;

	uint32_t end = MIN(mad_get_field(block, 0, IB_SW_LINEAR_FDB_TOP_F) + 1, fabric->lid_limit);

	for (uint32_t lid = 0; lid < end; lid++) {
		if (lid % sizeof(block) == 0 &&
		    !smp_query_via(block, &node->path_portid, IB_ATTR_LINEARFORWTBL,
				   lid / (unsigned)sizeof(block), 0, mad))
			return false;
		table[lid] = checked_entry(node, block[lid % sizeof(block)]);
	}
	memset(table + end, ENTRY_NONE, fabric->lid_limit - end);
	return true;
}

static void read_tables(struct fabric *fabric, ibnd_fabric_t *found, struct ibmad_port *mad,
			struct progress *progress)
{
	uint32_t done = 0, silent = 0, unexplored = 0;

	for (ibnd_node_t *node = found->nodes; node; node = node->next) {
		if (!is_switch(node))
			continue;
		silent += !read_table(fabric, node, mad);
		for (int number = 1; number <= node->numports; number++)
			unexplored += is_unexplored(node, number);
		progress_report(progress, "reading the switches", ++done, fabric->switch_count);
	}
	if (silent)
		fabric_note(
			fabric,
			"switches that did not give their whole table, whose rest is no_data: %u",
			silent);
	if (unexplored)
		fabric_note(
			fabric,
			"ports whose peer did not answer, so that paths through them are no_data: %u",
			unexplored);
}

static struct fabric *convert(ibnd_fabric_t *found, struct error *error)
{
	struct builder builder = { 0 };
	bool fine = true, cabled = false;

	for (ibnd_node_t *node = found->nodes; fine && node; node = node->next)
		fine = add_node(&builder, node);
	for (size_t i = 0; i < builder.port_count; i++)
		cabled |= builder.ports[i].number != 0;
	if (fine && !cabled)
		fail(&builder.error, "the adapter's port has no link");

	struct fabric *fabric = builder_finish(&builder);

	if (!fabric)
		fail(error, "cannot read the fabric: %s", builder.error.text);
	return fabric;
}

static struct ibmad_port *open_port(struct local_port port)
{
	int classes[] = { IB_SMI_CLASS, IB_SMI_DIRECT_CLASS };

	return mad_rpc_open_port(port.device, port.number, classes, COUNT_OF(classes));
}

struct fabric *scan_fabric(const struct adapter *adapter, struct progress *progress,
			   struct error *error)
{
	struct local_port port = adapter->management;
	struct ibnd_config config = { .flags = IBND_CONFIG_MLX_EPI };
	struct fabric *fabric = NULL;

	progress_report(progress, "discovering the fabric", 0, 0);

	ibnd_fabric_t *found = ibnd_discover_fabric(port.device, port.number, NULL, &config);
	struct ibmad_port *mad = found ? open_port(port) : NULL;

	if (!mad)
		fail(error,
		     "cannot read the fabric through %s/%d; --live needs an InfiniBand port that is up, the ib_umad module, and access to /dev/infiniband/umad*, which usually means root",
		     port.device, port.number);
	else if ((fabric = convert(found, error)))
		read_tables(fabric, found, mad, progress);
	if (mad)
		mad_rpc_close_port(mad);
	if (found)
		ibnd_destroy_fabric(found);
	return fabric;
}

struct manager_sample scan_manager(const struct adapter *adapter)
{
	struct ibmad_port *mad = adapter->manager_lid ? open_port(adapter->management) : NULL;
	ib_portid_t to = { .lid = adapter->manager_lid };
	uint8_t info[IB_SMP_DATA_SIZE] = { 0 };
	struct manager_sample manager = { 0 };

	if (!mad)
		return manager;
	if (smp_query_via(info, &to, IB_ATTR_SMINFO, 0, 0, mad) &&
	    mad_get_field(info, 0, IB_SMINFO_STATE_F) == MANAGER_IS_MASTER)
		manager = (struct manager_sample){ mad_get_field64(info, 0, IB_SMINFO_GUID_F),
						   mad_get_field(info, 0, IB_SMINFO_ACT_F) };
	mad_rpc_close_port(mad);
	return manager;
}
