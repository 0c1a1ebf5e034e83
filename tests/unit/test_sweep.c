/* The sweep and the choice of the adapter, on canned answers in place of libibumad's I/O. */
#include <endian.h>
#include <errno.h>
#include <infiniband/umad.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cli/fabric/live.h"
#include "fabric/builder.h"
#include "unit.h"

enum {
	SWITCHES = 100, /* in a ring; switch n has the GUID and the LID n */
	MAD_SIZE = 256,
	DATA = 64,
	GET = 1,
	CAPABILITIES = 0x01,
	NARROW = 0x12,
	WIDE = 0x1d,
	ALL = (1 << SWITCH_COUNTERS) - 1,
};

static struct canned_switch {
	uint16_t mask, answers_as;
	uint32_t mask2;
	unsigned answers; /* after that many it is silent; 0 for no end */
	bool refuses_wide, full, dead;
	unsigned requests;
} switches[SWITCHES + 1];

static ib_user_mad_t *queue[SWITCHES];
static size_t queued, most_queued;

static void put(uint8_t *at, size_t size, uint64_t value)
{
	for (; size; value >>= 8)
		at[--size] = (uint8_t)value;
}

/* The offsets are those of the InfiniBand specification. Each value is its counter's number + 1. */
static void fill(uint8_t *data, unsigned attribute, const struct canned_switch *from)
{
	static const uint8_t narrow[][2] = { { 28, 4 }, { 24, 4 }, { 36, 4 }, { 32, 4 }, { 40, 4 },
					     { 4, 2 },	{ 6, 1 },  { 7, 1 },  { 8, 2 },	 { 10, 2 },
					     { 12, 2 }, { 14, 2 }, { 16, 1 }, { 17, 1 }, { 0, 0 },
					     { 0, 0 },	{ 22, 2 } };
	static const uint8_t wide[] = { 16,  8,	  32,  24,  168, 72,  80,  88, 96,
					104, 112, 120, 128, 136, 144, 152, 160 };

	if (attribute == CAPABILITIES) {
		put(data + 2, 2, from->mask);
		put(data + 4, 4, from->mask2 << 5);
		return;
	}
	for (uint64_t i = 0; i < SWITCH_COUNTERS; i++) {
		if (attribute == WIDE)
			put(data + wide[i], 8, (1ULL << 40) + i + 1);
		else
			put(data + narrow[i][0], narrow[i][1], from->full ? UINT64_MAX : i + 1);
	}
	if (attribute == NARROW)
		data[19] =
			from->full ? 0xff : 0x21; /* integrity errors and overruns, 4 bits each */
}

int umad_open_port(const char *ca_name, int portnum)
{
	(void)ca_name, (void)portnum;
	return 1000;
}

int umad_close_port(int portid)
{
	return portid - 1000;
}

int umad_register(int portid, int mgmt_class, int mgmt_version, uint8_t rmpp_version,
		  long method_mask[16 / sizeof(long)])
{
	(void)portid, (void)rmpp_version, (void)method_mask;
	return mgmt_class == 4 && mgmt_version == 1 ? 0 : -EINVAL;
}

int umad_send(int portid, int agentid, void *umad, int length, int timeout_ms, int retries)
{
	ib_user_mad_t *answer = xcopy(umad, 1, umad_size() + MAD_SIZE);
	uint8_t *mad = umad_get_mad(answer);
	struct canned_switch *to = &switches[be16toh(umad_get_mad_addr(umad)->lid)];

	(void)portid, (void)agentid, (void)retries;
	ck_assert(length == MAD_SIZE && timeout_ms > 0 && mad[1] == 4 && mad[3] == GET);
	if (to->dead || (to->answers && to->requests >= to->answers))
		answer->status = ETIMEDOUT;
	else if (mad[17] == WIDE && to->refuses_wide)
		put(mad + 4, 2, 0x0c);
	else
		fill(mad + DATA, mad[17], to);
	if (to->answers_as)
		umad_get_mad_addr(answer)->lid = htobe16(to->answers_as);
	put(mad + 8, 4, 0xabcd); /* the kernel's half of the transaction id */
	to->requests++;
	queue[queued++] = answer;
	most_queued = queued > most_queued ? queued : most_queued;
	return 0;
}

/* Answers come in any order. */
int umad_recv(int portid, void *umad, int *length, int timeout_ms)
{
	(void)portid, (void)timeout_ms;
	ck_assert(queued);

	size_t which = (size_t)random_below(queued);

	memcpy(umad, queue[which], umad_size() + MAD_SIZE);
	free(queue[which]);
	queue[which] = queue[--queued];
	*length = MAD_SIZE;
	return 0;
}

/* A fabric needs a host. This one is on port 1 of a switch of its own, which has no LID. */
static void add_host(struct builder *builder)
{
	const uint64_t leaf = SWITCHES + 1, host = SWITCHES + 2;

	builder_add_node(builder,
			 (struct node_input){ .guid = leaf, .port_count = 1, .kind = NODE_SWITCH },
			 "leaf", 4);
	builder_add_port(builder,
			 (struct port_input){ .number = 1, .peer_guid = host, .peer_number = 1 });
	builder_add_node(builder, (struct node_input){ .guid = host, .port_count = 1 }, "host", 4);
	builder_add_port(builder,
			 (struct port_input){
				 .number = 1, .lid = host, .peer_guid = leaf, .peer_number = 1 });
}

static struct sweep sweep_ring(struct canned_switch first)
{
	struct builder builder = { 0 };
	struct error error;
	struct sweep sweep;

	for (uint64_t n = 1; n <= SWITCHES; n++) {
		const struct port_input ports[] = {
			{ .lid = n },
			{ .number = 1, .peer_guid = n % SWITCHES + 1, .peer_number = 3 },
			{ .number = 3, .peer_guid = n > 1 ? n - 1 : SWITCHES, .peer_number = 1 },
		};

		switches[n] = n == 1 ? first : (struct canned_switch){ .mask = 0x1300 };
		builder_add_node(
			&builder,
			(struct node_input){ .guid = n, .port_count = 4, .kind = NODE_SWITCH },
			"switch", 6);
		for (size_t i = 0; i < COUNT_OF(ports); i++)
			builder_add_port(&builder, ports[i]);
	}
	add_host(&builder);

	struct fabric *fabric = builder_finish(&builder);

	random_seed(1);
	ck_assert_msg(fabric, "%s", builder.error.text);
	ck_assert_msg(sweep_fabric(&(struct adapter){ 0 }, fabric, NULL, &sweep, &error), "%s",
		      error.text);
	ck_assert_uint_eq(sweep.port_count, 2 * (size_t)SWITCHES + 1);
	ck_assert(!sweep.ports[sweep.port_count - 1].read_at && !switches[0].requests);
	for (size_t i = 2; i < sweep.port_count - 1; i++)
		ck_assert_uint_eq(sweep.ports[i].present, ALL);
	ck_assert_uint_ge(most_queued, 32);
	fabric_free(fabric);
	return sweep;
}

static const struct {
	struct canned_switch first;
	uint32_t wide, present, saturated;
	unsigned requests;
} kinds[] = {
	{ { .mask = 0x5300, .mask2 = 2 }, ALL, ALL, 0, 3 },
	{ { .mask = 0x1300 }, 0xf, ALL, 0, 5 },
	{ { .mask = 0x1400 }, 0xf, ALL, 0, 5 },
	{ { .mask = 0 }, 0, ALL - (1 << SWITCH_WAIT_TICKS), 0, 3 },
	{ { .mask = 0x1000, .full = true }, 0, ALL, ALL, 3 },
	{ { .mask = 0x1300, .full = true }, 0xf, ALL, ALL - 0xf, 5 },
	{ { .mask = 0x1300, .refuses_wide = true }, 0, ALL - 0xf, 0, 5 },
	{ { .dead = true }, 0, 0, 0, 1 },
	{ { .mask = 0x1300, .answers = 2 }, 0, 0, 0, 3 },
	{ { .mask = 0x1300, .answers_as = 7 }, 0, 0, 0, 1 },
};

START_TEST(each_kind_of_switch_gives_what_it_has_in_the_fewest_requests)
{
	struct sweep sweep = sweep_ring(kinds[_i].first);

	ck_assert_uint_eq(switches[1].requests, kinds[_i].requests);
	for (const struct port_sample *port = sweep.ports; port < sweep.ports + 2; port++) {
		ck_assert_uint_eq(port->present, kinds[_i].present);
		ck_assert_uint_eq(port->saturated, kinds[_i].saturated);
		ck_assert_int_eq(port->read_at != 0, port->present != 0);
		for (uint64_t i = 0; i < SWITCH_COUNTERS; i++) {
			uint64_t narrow = i == SWITCH_INTEGRITY_ERRORS ? 2
					  : i == SWITCH_OVERRUNS       ? 1
								       : i + 1;

			if ((port->present & ~port->saturated) >> i & 1)
				ck_assert_uint_eq(port->values[i], kinds[_i].wide >> i & 1
									   ? (1ULL << 40) + i + 1
									   : narrow);
		}
	}
	free(sweep.ports);
}
END_TEST

/* Each has one port. They are listed out of order, as a folder may list them. */
static const struct {
	const char *name, *link_layer;
	unsigned state, physical_state, guid;
	bool can_manage;
} devices[] = {
	{ "mlx5_5", "InfiniBand", 4, 5, 5, true },  { "hfi1_0", "InfiniBand", 4, 5, 9, true },
	{ "mlx5_0", "Ethernet", 4, 5, 10, true },   { "mlx5_1", "InfiniBand", 1, 2, 1, true },
	{ "mlx5_2", "InfiniBand", 4, 5, 2, false }, { "mlx5_3", "InfiniBand", 2, 5, 3, true },
	{ "mlx5_4", "InfiniBand", 4, 5, 4, true },  { "mlx5_6", "InfiniBand", 4, 5, 6, false },
	{ "smi0", "InfiniBand", 4, 5, 6, true },
};

struct umad_device_node *umad_get_ca_device_list(void)
{
	static struct umad_device_node list[COUNT_OF(devices)];

	for (size_t i = 0; i < COUNT_OF(list); i++)
		list[i] = (struct umad_device_node){ i + 1 < COUNT_OF(list) ? &list[i + 1] : NULL,
						     devices[i].name };
	return list;
}

void umad_free_ca_device_list(struct umad_device_node *head)
{
	(void)head;
}

int umad_get_ca(const char *ca_name, umad_ca_t *ca)
{
	static umad_port_t port;
	size_t i = 0;

	while (!text_equal(devices[i].name, ca_name))
		i++;
	port = (umad_port_t){ .portnum = 1,
			      .state = devices[i].state,
			      .phys_state = devices[i].physical_state,
			      .port_guid = devices[i].guid,
			      .capmask = htobe32(devices[i].can_manage ? 0 : 1 << 10) };
	TEXT_COPY(port.ca_name, ca_name);
	TEXT_COPY(port.link_layer, devices[i].link_layer);
	*ca = (umad_ca_t){ .ports[1] = &port };
	return 0;
}

int umad_release_ca(umad_ca_t *ca)
{
	(void)ca;
	return 0;
}

static const struct {
	const char *asked, *management, *data;
} choices[] = {
	{ NULL, "mlx5_4", "mlx5_4" },	{ "mlx5_3", "mlx5_3", "mlx5_3" },
	{ "mlx5_6", "smi0", "mlx5_6" }, { "smi0", "smi0", "mlx5_6" },
	{ "mlx5_0", NULL, NULL },	{ "mlx5_9", NULL, NULL },
};

START_TEST(the_adapter_is_an_active_infiniband_port_that_can_manage)
{
	struct adapter adapter;
	struct error error;

	ck_assert_int_eq(adapter_choose(choices[_i].asked, 0, &adapter, &error),
			 choices[_i].data != NULL);
	if (choices[_i].data) {
		ck_assert_str_eq(adapter.management.device, choices[_i].management);
		ck_assert_str_eq(adapter.data.device, choices[_i].data);
	}
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, each_kind_of_switch_gives_what_it_has_in_the_fewest_requests, 0,
			    COUNT_OF(kinds));
	tcase_add_loop_test(tests, the_adapter_is_an_active_infiniband_port_that_can_manage, 0,
			    COUNT_OF(choices));
}
