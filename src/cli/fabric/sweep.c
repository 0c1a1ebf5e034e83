/*
 * Reads the switches' counters through performance management. libibmad's own calls wait for each
 * answer, so the requests are sent through libibumad, many at a time.
 */
#include <endian.h>
#include <errno.h>
#include <infiniband/mad.h>
#include <infiniband/umad.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cli/fabric/live.h"

enum {
	SWITCHES_AT_ONCE = 64, /* with one request each, since a switch's processor is slow */
	TIMEOUT_MS = 500,
	RETRIES = 2,
	/* Only a safeguard: the kernel hands back each request that times out, long before this. */
	RECEIVE_TIMEOUT_MS = 10 * TIMEOUT_MS * (1 + RETRIES),
	PERFORMANCE_CLASS_VERSION = 1,
	GENERAL_SERVICES_QP = 1,
};

/* From the ClassPortInfo of performance management. */
enum {
	HAS_WIDE_TRAFFIC = 1 << 9 | 1 << 10,
	HAS_WAIT = 1 << 12,
	HAS_WIDE_ERRORS = 1 << 1, /* in CapabilityMask2; covers PortXmitWait too */
};

/* Each counter in PortCounters, with its width there, and in PortCountersExtended. */
static const struct {
	enum MAD_FIELDS narrow;
	unsigned bits;
	enum MAD_FIELDS wide;
} fields[SWITCH_COUNTERS] = {
	/* clang-format off */
	[SWITCH_IN_WORDS]         = { IB_PC_RCV_BYTES_F,      32, IB_PC_EXT_RCV_BYTES_F },
	[SWITCH_OUT_WORDS]        = { IB_PC_XMT_BYTES_F,      32, IB_PC_EXT_XMT_BYTES_F },
	[SWITCH_IN_PACKETS]       = { IB_PC_RCV_PKTS_F,       32, IB_PC_EXT_RCV_PKTS_F },
	[SWITCH_OUT_PACKETS]      = { IB_PC_XMT_PKTS_F,       32, IB_PC_EXT_XMT_PKTS_F },
	[SWITCH_WAIT_TICKS]       = { IB_PC_XMT_WAIT_F,       32, IB_PC_EXT_XMT_WAIT_F },
	[SWITCH_SYMBOL_ERRORS]    = { IB_PC_ERR_SYM_F,        16, IB_PC_EXT_ERR_SYM_F },
	[SWITCH_RECOVERIES]       = { IB_PC_LINK_RECOVERS_F,   8, IB_PC_EXT_LINK_RECOVERS_F },
	[SWITCH_LINK_DOWNS]       = { IB_PC_LINK_DOWNED_F,     8, IB_PC_EXT_LINK_DOWNED_F },
	[SWITCH_IN_ERRORS]        = { IB_PC_ERR_RCV_F,        16, IB_PC_EXT_ERR_RCV_F },
	[SWITCH_REMOTE_ERRORS]    = { IB_PC_ERR_PHYSRCV_F,    16, IB_PC_EXT_ERR_PHYSRCV_F },
	[SWITCH_RELAY_ERRORS]     = { IB_PC_ERR_SWITCH_REL_F, 16, IB_PC_EXT_ERR_SWITCH_REL_F },
	[SWITCH_OUT_DISCARDS]     = { IB_PC_XMT_DISCARDS_F,   16, IB_PC_EXT_XMT_DISCARDS_F },
	[SWITCH_OUT_CONSTRAINTS]  = { IB_PC_ERR_XMTCONSTR_F,   8, IB_PC_EXT_ERR_XMTCONSTR_F },
	[SWITCH_IN_CONSTRAINTS]   = { IB_PC_ERR_RCVCONSTR_F,   8, IB_PC_EXT_ERR_RCVCONSTR_F },
	[SWITCH_INTEGRITY_ERRORS] = { IB_PC_ERR_LOCALINTEG_F,  4, IB_PC_EXT_ERR_LOCALINTEG_F },
	[SWITCH_OVERRUNS]         = { IB_PC_ERR_EXCESS_OVR_F,  4, IB_PC_EXT_ERR_EXCESS_OVR_F },
	[SWITCH_VL15_DROPS]       = { IB_PC_VL15_DROPPED_F,   16, IB_PC_EXT_VL15_DROPPED_F },
	/* clang-format on */
};

#define ALL_COUNTERS ((1U << SWITCH_COUNTERS) - 1)
#define TRAFFIC_COUNTERS ((1U << SWITCH_WAIT_TICKS) - 1)

/* The reading of one switch: its capabilities, then one or two attributes of each port. */
struct visit {
	uint16_t lid;
	struct port_sample *port, *end; /* those still to read; equal if the visit is over */
	uint32_t narrow, wide;		/* a bit for each counter that the attribute is to give */
	unsigned attribute;		/* of the request in flight */
	uint32_t request;		/* its transaction id */
};

struct sweeper {
	const struct fabric *fabric;
	struct sweep *sweep;
	int fd, agent;
	uint8_t service_level;
	void *packet;
	msec_t began;
	size_t next_port; /* the first of the next switch to visit */
	size_t in_flight;
	uint32_t last_request;
	struct visit visits[SWITCHES_AT_ONCE];
};

static bool send_request(struct sweeper *sweeper, struct visit *visit, unsigned attribute)
{
	uint8_t data[IB_PC_DATA_SZ] = { 0 };
	ib_portid_t to = { .lid = visit->lid,
			   .qp = GENERAL_SERVICES_QP,
			   .qkey = IB_DEFAULT_QP1_QKEY,
			   .sl = sweeper->service_level };
	ib_rpc_t rpc = { .mgtclass = IB_PERFORMANCE_CLASS,
			 .method = IB_MAD_METHOD_GET,
			 .attr.id = attribute,
			 .dataoffs = IB_PC_DATA_OFFS,
			 .datasz = IB_PC_DATA_SZ,
			 .trid = ++sweeper->last_request };

	visit->attribute = attribute;
	visit->request = sweeper->last_request;
	if (attribute != CLASS_PORT_INFO)
		mad_set_field(data, 0, IB_PC_PORT_SELECT_F, visit->port->id.number);
	memset(sweeper->packet, 0, umad_size() + IB_MAD_SIZE);

	int length = mad_build_pkt(sweeper->packet, &rpc, &to, NULL, data);
	bool sent = length > 0 && !umad_send(sweeper->fd, sweeper->agent, sweeper->packet, length,
					     TIMEOUT_MS, RETRIES);

	sweeper->in_flight += sent;
	return sent;
}

/* Begins to read the next switch. If this one is unfinished, its half-read port is cleared. */
static void visit_next_switch(struct sweeper *sweeper, struct visit *visit)
{
	const struct fabric *fabric = sweeper->fabric;
	struct sweep *sweep = sweeper->sweep;

	if (visit->port != visit->end)
		*visit->port = (struct port_sample){ .id = visit->port->id };
	while (sweeper->next_port < sweep->port_count) {
		struct port_sample *first = &sweep->ports[sweeper->next_port];
		const struct fabric_node *node =
			&fabric->nodes[fabric_find_node(fabric, first->id.guid)];

		while (sweeper->next_port < sweep->port_count &&
		       sweep->ports[sweeper->next_port].id.guid == node->guid)
			sweeper->next_port++;
		*visit = (struct visit){ .lid = fabric->ports[node->first_port].lid,
					 .port = first,
					 .end = sweep->ports + sweeper->next_port };
		if (visit->lid && send_request(sweeper, visit, CLASS_PORT_INFO))
			return;
	}
	*visit = (struct visit){ 0 };
}

static void take_capabilities(struct visit *visit, uint8_t *data)
{
	unsigned mask = mad_get_field(data, 0, IB_CPI_CAPMASK_F);

	if (mask & HAS_WIDE_TRAFFIC)
		visit->wide = mad_get_field(data, 0, IB_CPI_CAPMASK2_F) & HAS_WIDE_ERRORS
				      ? ALL_COUNTERS
				      : TRAFFIC_COUNTERS;
	visit->narrow = ALL_COUNTERS & ~visit->wide;
	if (!(mask & HAS_WAIT))
		visit->narrow &= ~(1U << SWITCH_WAIT_TICKS);
}

static void take_counters(struct port_sample *port, uint32_t wanted, bool wide, uint8_t *data)
{
	for (enum switch_counter i = 0; i < SWITCH_COUNTERS; i++) {
		if (!(wanted & 1U << i))
			continue;
		port->values[i] = wide ? mad_get_field64(data, 0, fields[i].wide)
				       : mad_get_field(data, 0, fields[i].narrow);
		if (port->values[i] == UINT64_MAX >> (wide ? 0 : 64 - fields[i].bits))
			port->saturated |= 1U << i;
	}
	port->present |= wanted;
}

/* Returns the attribute to ask for next, or 0 at the end of the switch. */
static unsigned take_answer(const struct sweeper *sweeper, struct visit *visit, uint8_t *mad)
{
	uint8_t *data = mad + IB_PC_DATA_OFFS;
	struct port_sample *port = visit->port;
	bool wide = visit->attribute == IB_GSI_PORT_COUNTERS_EXT;
	bool refused = mad_get_field(mad, 0, IB_MAD_STATUS_F) ||
		       mad_get_field(mad, 0, IB_MAD_ATTRID_F) != visit->attribute;

	if (visit->attribute == CLASS_PORT_INFO) {
		if (refused)
			return 0;
		take_capabilities(visit, data);
	} else {
		/* A refusal costs no time, so the other requests are still worth sending. */
		if (!refused && mad_get_field(data, 0, IB_PC_PORT_SELECT_F) == port->id.number) {
			take_counters(port, wide ? visit->wide : visit->narrow, wide, data);
			port->read_at = sweeper->sweep->began + clock_now() - sweeper->began;
		}
		if (wide && visit->narrow)
			return IB_GSI_PORT_COUNTERS;
		if (++visit->port == visit->end)
			return 0;
	}
	return visit->wide ? IB_GSI_PORT_COUNTERS_EXT : IB_GSI_PORT_COUNTERS;
}

static bool receive(struct sweeper *sweeper, struct error *error)
{
	int length = IB_MAD_SIZE;
	int result = umad_recv(sweeper->fd, sweeper->packet, &length, RECEIVE_TIMEOUT_MS);

	if (result < 0)
		return fail(error, "cannot read the switches' counters: %s", strerror(-result));
	uint8_t *mad = umad_get_mad(sweeper->packet);
	/* The kernel puts its own number into the upper half. */
	uint32_t request = (uint32_t)mad_get_field64(mad, 0, IB_MAD_TRID_F);

	for (struct visit *visit = sweeper->visits; visit < sweeper->visits + SWITCHES_AT_ONCE;
	     visit++) {
		if (visit->port == visit->end || visit->request != request)
			continue;
		/* A timeout ends the visit, or a dead switch would cost one for each port. */
		bool answered = !umad_status(sweeper->packet) &&
				be16toh(umad_get_mad_addr(sweeper->packet)->lid) == visit->lid;
		unsigned next = answered ? take_answer(sweeper, visit, mad) : 0;

		sweeper->in_flight--;
		if (!next || !send_request(sweeper, visit, next))
			visit_next_switch(sweeper, visit);
		break;
	}
	return true;
}

static bool run(struct sweeper *sweeper, struct progress *progress, struct error *error)
{
	struct timespec wall;

	clock_gettime(CLOCK_REALTIME, &wall);
	sweeper->sweep->began = wall.tv_sec * SECONDS + wall.tv_nsec / 1000000;
	sweeper->began = clock_now();
	for (size_t i = 0; i < SWITCHES_AT_ONCE; i++)
		visit_next_switch(sweeper, &sweeper->visits[i]);
	while (sweeper->in_flight) {
		if (!receive(sweeper, error))
			return false;
		progress_report(progress, "reading the counters", sweeper->next_port,
				sweeper->sweep->port_count);
	}
	return true;
}

bool sweep_fabric(const struct adapter *adapter, const struct fabric *fabric,
		  struct progress *progress, struct sweep *sweep, struct error *error)
{
	struct sweeper sweeper = { .fabric = fabric,
				   .sweep = sweep,
				   .service_level = adapter->manager_sl,
				   .fd = umad_open_port(adapter->data.device,
							adapter->data.number) };

	*sweep = (struct sweep){ 0 };
	sweeper.agent = sweeper.fd < 0 ? sweeper.fd
				       : umad_register(sweeper.fd, IB_PERFORMANCE_CLASS,
						       PERFORMANCE_CLASS_VERSION, 0, NULL);
	sweeper.packet = xcalloc(1, umad_size() + IB_MAD_SIZE);
	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (fabric_starts_at_switch(fabric, port))
			ARRAY_APPEND(sweep->ports, sweep->port_count)->id =
				fabric_port_id(fabric, port);

	bool fine = sweeper.agent >= 0 ? run(&sweeper, progress, error)
				       : fail(error, "cannot ask for counters through %s/%d: %s",
					      adapter->data.device, adapter->data.number,
					      strerror(-sweeper.agent));

	if (sweeper.fd >= 0)
		umad_close_port(sweeper.fd);
	free(sweeper.packet);
	return fine;
}
