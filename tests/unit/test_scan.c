/* The reading of the switches' tables, on canned answers in place of the libraries' I/O. */
#include <infiniband/ibnetdisc.h>
#include <infiniband/mad.h>
#include <string.h>

#include "cli/fabric/live.h"
#include "unit.h"

enum {
	GUID = 0x51,
	ACTIVE = 4,
};

/* A switch with the LID 1, and a host on it with the LID 2. */
static ibnd_node_t nodes[2];
static ibnd_port_t ports[2], switch_itself, *port_lists[2][2];
static ibnd_fabric_t discovered = { .nodes = nodes };
static uint64_t answering_guid;
static uint8_t port_info[IB_SMP_DATA_SIZE]; /* of every port, apart from its state */

ibnd_fabric_t *ibnd_discover_fabric(char *ca_name, int ca_port, ib_portid_t *from,
				    struct ibnd_config *config)
{
	(void)ca_name, (void)ca_port, (void)from, (void)config;
	for (int i = 0; i < 2; i++) {
		ports[i] = (ibnd_port_t){
			.portnum = 1, .base_lid = 2, .node = &nodes[i], .remoteport = &ports[!i]
		};
		memcpy(ports[i].info, port_info, sizeof(port_info));
		mad_set_field(ports[i].info, 0, IB_PORT_STATE_F, ACTIVE);
		port_lists[i][1] = &ports[i];
		nodes[i] = (ibnd_node_t){ .next = i ? NULL : &nodes[1],
					  .guid = GUID + (uint64_t)i,
					  .type = i ? IB_NODE_CA : IB_NODE_SWITCH,
					  .numports = 1,
					  .ports = port_lists[i],
					  .smalid = 1 };
	}
	switch_itself = (ibnd_port_t){ .base_lid = 1, .node = nodes };
	memcpy(switch_itself.info, port_info, sizeof(port_info));
	port_lists[0][0] = &switch_itself;
	return &discovered;
}

void ibnd_destroy_fabric(ibnd_fabric_t *fabric)
{
	(void)fabric;
}

struct ibmad_port *mad_rpc_open_port(char *dev_name, int dev_port, int *mgmt_classes,
				     int num_classes)
{
	(void)dev_name, (void)dev_port, (void)mgmt_classes, (void)num_classes;
	return (struct ibmad_port *)&discovered;
}

void mad_rpc_close_port(struct ibmad_port *srcport)
{
	(void)srcport;
}

/* Every table sends every LID to port 1. */
uint8_t *smp_query_via(void *buf, ib_portid_t *id, unsigned attrid, unsigned mod, unsigned timeout,
		       const struct ibmad_port *srcport)
{
	(void)id, (void)mod, (void)timeout, (void)srcport;
	memset(buf, 1, IB_SMP_DATA_SIZE);
	if (attrid == IB_ATTR_NODE_INFO)
		mad_set_field64(buf, 0, IB_NODE_GUID_F, answering_guid);
	return buf;
}

static uint8_t route_to_the_host(uint64_t answers_as)
{
	struct error error;

	answering_guid = answers_as;

	struct fabric *fabric = scan_fabric(&(struct adapter){ 0 }, NULL, &error);

	ck_assert_msg(fabric, "%s", error.text);

	uint8_t entry = fabric->nodes[fabric_find_node(fabric, GUID)].table[2];

	fabric_free(fabric);
	return entry;
}

START_TEST(the_table_of_another_switch_than_the_discovered_one_is_no_data)
{
	ck_assert_uint_eq(route_to_the_host(GUID), 1);
	ck_assert_uint_eq(route_to_the_host(GUID + 2), ENTRY_NO_DATA);
}
END_TEST

static uint32_t data_rate_of_the_cable(void)
{
	struct error error;
	struct fabric *fabric = scan_fabric(&(struct adapter){ 0 }, NULL, &error);

	ck_assert_msg(fabric, "%s", error.text);

	uint32_t first_port = fabric->nodes[fabric_find_node(fabric, GUID)].first_port;
	uint32_t mbps = rate_data_mbps(fabric->ports[first_port + 1].rate);

	fabric_free(fabric);
	return mbps;
}

START_TEST(xdr_has_a_field_of_its_own)
{
	answering_guid = GUID;
	mad_set_field(port_info, 0, IB_PORT_CAPMASK_F, 1 << 14);
	mad_set_field(port_info, 0, IB_PORT_LINK_WIDTH_ACTIVE_F, 2);
	mad_set_field(port_info, 0, IB_PORT_LINK_SPEED_EXT_ACTIVE_F, 8);
	port_info[56] = 0x09; /* XDR is supported and enabled, but not active */
	ck_assert_uint_eq(data_rate_of_the_cable(), 400000);
	port_info[56] = 0x29;
	ck_assert_uint_eq(data_rate_of_the_cable(), 800000);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, xdr_has_a_field_of_its_own);
	tcase_add_test(tests, the_table_of_another_switch_than_the_discovered_one_is_no_data);
}
