#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "fabric/builder.h"
#include "fabric/fair.h"
#include "unit.h"

static const struct {
	const char *list, *names; /* NULL for a list that is wrong */
} lists[] = {
	{ "login", "login " },
	{ "n[08-10,3]", "n08 n09 n10 n3 " },
	{ "n[9-10],gpu1 gpu2\n", "n9 n10 gpu1 gpu2 " },
	{ "r[1-2]n[01-02]-ib", "r1n01-ib r1n02-ib r2n01-ib r2n02-ib " },
	{ "", NULL },
	{ "n[]", NULL },
	{ "n[1", NULL },
	{ "n1]", NULL },
	{ "n[2-1]", NULL },
	{ "n[1,]", NULL },
	{ "n[a-c]", NULL },
	{ "n[0-999][0-999]", NULL },
	{ "n[0-18446744073709551615]", NULL },
};

START_TEST(host_lists_expand_as_in_slurm)
{
	char names[64] = "";
	struct listing expanded = { 0 };
	struct error error;

	ck_assert_int_eq(hostlist_expand(lists[_i].list, &expanded, &error),
			 lists[_i].names != NULL);
	for (size_t i = 0; i < expanded.count; i++)
		TEXT_APPEND(names, "%s ", expanded.names[i]);
	if (lists[_i].names)
		ck_assert_str_eq(names, lists[_i].names);
	listing_clear(&expanded);
}
END_TEST

enum {
	SWITCHES = 14,
	PORTS = 5,
	ADAPTERS = 16,
	NODES = SWITCHES + ADAPTERS
};

struct port_id {
	uint32_t node, number;
};

static uint32_t port_count(uint32_t node)
{
	return node < SWITCHES ? PORTS : 1;
}

/* Random cables at random speeds: rings, islands, parallel cables, hosts cabled to each other. */
static struct fabric *random_cabling(void)
{
	struct port_input cables[NODES][PORTS + 1] = { 0 };
	struct port_id free_ports[NODES * PORTS];
	struct builder builder = { 0 };
	size_t count = 0;

	for (uint32_t node = 0; node < NODES; node++)
		for (uint32_t number = 1; number <= port_count(node); number++)
			free_ports[count++] = (struct port_id){ node, number };
	while (count > 6) {
		struct link_rate rate = { 4, (uint8_t)(LANE_QDR + random_below(4)) };
		struct port_id ends[2];

		for (size_t i = 0; i < 2; i++) {
			size_t pick = random_below(count);

			ends[i] = free_ports[pick];
			free_ports[pick] = free_ports[--count];
		}
		for (size_t i = 0; i < 2; i++)
			cables[ends[i].node][ends[i].number] =
				(struct port_input){ .number = ends[i].number,
						     .peer_guid = ends[!i].node + 1,
						     .peer_number = ends[!i].number,
						     .rate = rate };
	}
	for (uint32_t node = 0; node < NODES; node++) {
		struct node_input input = { .guid = node + 1,
					    .port_count = port_count(node),
					    .kind = node < SWITCHES ? NODE_SWITCH : NODE_ADAPTER };

		ck_assert(builder_add_node(&builder, input, "", 0));
		cables[node][node >= SWITCHES].lid = node + 1;
		for (uint32_t number = 0; number <= PORTS; number++)
			if (cables[node][number].number || (!number && node < SWITCHES))
				ck_assert(builder_add_port(&builder, cables[node][number]));
	}
	struct fabric *fabric = builder_finish(&builder);

	ck_assert_msg(fabric, "%s", builder.error.text);
	return fabric;
}

/* Grows a tree from the LID's owner, so that paths are long and varied but arrive. */
static void route_to(struct fabric *fabric, uint16_t lid)
{
	for (int attempt = 0; attempt < 600; attempt++) {
		struct fabric_node *node = &fabric->nodes[random_below(SWITCHES)];
		const struct fabric_port *port =
			&fabric->ports[node->first_port + 1 + random_below(PORTS)];

		if (node->table[lid] != ENTRY_NO_DATA || port->peer == NOWHERE)
			continue;
		if (port->peer == fabric->lid_owners[lid] ||
		    (port->peer_node < SWITCHES &&
		     fabric->nodes[port->peer_node].table[lid] != ENTRY_NO_DATA))
			node->table[lid] = port->number;
	}
}

static struct fabric *random_fabric(int seed)
{
	random_seed((uint64_t)seed);

	struct fabric *fabric = random_cabling();

	for (uint32_t node = 0; node < SWITCHES; node++)
		fabric_add_table(fabric, node);
	for (uint32_t lid = SWITCHES + 1; lid <= NODES; lid++)
		route_to(fabric, (uint16_t)lid);
	for (int damage = 0; damage < seed % 4 * 20; damage++) {
		uint8_t entry = (uint8_t)random_below(PORTS + 2);

		fabric->nodes[random_below(SWITCHES)].table[1 + random_below(NODES)] =
			entry > PORTS ? ENTRY_NONE : entry;
	}
	return fabric;
}

static void assert_same_faults(const struct faults *a, const struct faults *b)
{
	ck_assert_uint_eq(a->count, b->count);
	for (size_t i = 0; i < a->count; i++)
		ck_assert(!memcmp(&a->groups[i], &b->groups[i], sizeof(struct fault)));
}

START_TEST(all_pairs_at_once_equal_each_pair_traced)
{
	uint64_t seen[OUTCOME_COUNT] = { 0 };

	for (int seed = 0; seed < 250; seed++) {
		struct fabric *fabric = random_fabric(seed);
		struct hosts hosts = hosts_in_order(fabric, ORDER_TOPOLOGY);
		struct traffic shift = traffic_shift(hosts);
		struct load at_once, shifted;

		fabric->adaptive = seed >= 150;
		ck_assert_uint_eq(hosts.count, fabric->host_count);
		load_all_pairs(fabric, hosts, NULL, &at_once);
		load_traffic(fabric, &shift, &(struct load_options){ 0 }, &shifted);
		ck_assert_mem_eq(at_once.outcomes, shifted.outcomes, sizeof(seen));
		ck_assert(!memcmp(at_once.routes, shifted.routes,
				  fabric->port_count * sizeof(uint32_t)));
		assert_same_faults(&at_once.faults, &shifted.faults);
		for (size_t i = 0; i < OUTCOME_COUNT; i++)
			seen[i] += shifted.outcomes[i];
		load_free(&at_once);
		load_free(&shifted);
		traffic_free(&shift);
		free(hosts.lids);
		fabric_free(fabric);
	}
	for (unsigned i = 0; i < OUTCOME_COUNT; i++)
		ck_assert_msg(seen[i] || i == OUTCOME_UNKNOWN_LID, "never %s", outcome_name(i));
}
END_TEST

struct shares {
	const struct fabric *fabric;
	double min, sum;
};

static bool crosses(const struct stage *stage, uint32_t flow, uint32_t link)
{
	for (size_t hop = stage->path_starts[flow]; hop < stage->path_starts[flow + 1]; hop++)
		if (stage->hops[hop] == link)
			return true;
	return false;
}

/* The definition, as slowly as it reads: fix the flows of the tightest link, and repeat. */
static void fill_slowly(const struct stage *stage, void *context)
{
	struct shares *shares = context;
	const struct fabric_port *ports = shares->fabric->ports;
	double rates[ADAPTERS * ADAPTERS] = { 0 };

	for (uint32_t tightest = 0; tightest != NOWHERE;) {
		double level = 1e18;

		tightest = NOWHERE;
		for (uint32_t link = 0; link < shares->fabric->port_count; link++) {
			double left = rate_data_mbps(ports[link].rate), unassigned = 0;

			for (uint32_t flow = 0; flow < stage->flow_count; flow++)
				if (crosses(stage, flow, link)) {
					left -= rates[flow];
					unassigned += rates[flow] == 0;
				}
			if (unassigned > 0 && left / unassigned < level) {
				level = left / unassigned;
				tightest = link;
			}
		}
		for (uint32_t flow = 0; flow < stage->flow_count; flow++)
			if (rates[flow] == 0 && crosses(stage, flow, tightest))
				rates[flow] = level;
	}
	for (uint32_t flow = 0; flow < stage->flow_count; flow++) {
		double share = rates[flow] /
			       rate_data_mbps(ports[stage->hops[stage->path_starts[flow]]].rate);

		shares->min = MIN(shares->min, share);
		shares->sum += share;
	}
}

START_TEST(fair_rates_meet_their_definition_in_any_order)
{
	struct fabric *fabric = random_fabric(_i);
	struct hosts hosts = hosts_in_order(fabric, ORDER_LID);
	struct shares slow = { .fabric = fabric, .min = 1 };
	struct fair *fair = fair_new(fabric), *reversed = fair_new(fabric);
	struct traffic pattern;
	struct load load;

	ck_assert(traffic_all_pairs(hosts, &pattern));
	load_traffic(fabric, &pattern,
		     &(struct load_options){ .fair = fair, .visit = fill_slowly, .context = &slow },
		     &load);
	load_free(&load);
	ck_assert_double_eq_tol(fair->min_share, slow.min, 1e-7);
	ck_assert_double_eq_tol(fair_mean_share(fair), slow.sum / (double)fair->flows, 1e-7);

	for (struct pair *a = pattern.pairs, *b = a + pattern.pair_count - 1; a < b; a++, b--) {
		struct pair swap = *a;

		*a = *b;
		*b = swap;
	}
	load_traffic(fabric, &pattern, &(struct load_options){ .fair = reversed }, &load);
	ck_assert_uint_eq(fair->share_sum, reversed->share_sum);
	ck_assert(!memcmp(fair->limited, reversed->limited, fabric->port_count * sizeof(uint64_t)));
	load_free(&load);
	fair_free(fair);
	fair_free(reversed);
	traffic_free(&pattern);
	free(hosts.lids);
	fabric_free(fabric);
}
END_TEST

START_TEST(too_many_faults_are_cut_alike_in_any_order)
{
	struct faults up = { 0 }, down = { 0 };
	const uint32_t count = 3 * MAX_FAULTS;

	for (uint32_t i = 0; i < 2 * count; i++) {
		faults_add(&up, (struct path_end){ .node = i % count, .outcome = OUTCOME_LOOP }, 1);
		faults_add(
			&down,
			(struct path_end){ .node = count - 1 - i % count, .outcome = OUTCOME_LOOP },
			1);
	}
	faults_sort(&up);
	faults_sort(&down);
	ck_assert(up.cut && down.cut && up.count == MAX_FAULTS);
	ck_assert(!memcmp(up.groups, down.groups, MAX_FAULTS * sizeof(struct fault)));
	ck_assert_uint_eq(up.groups[MAX_FAULTS - 1].pairs, 2);
	ck_assert(faults_may_have(&up, (struct path_end){ .node = 7, .outcome = OUTCOME_LOOP }));
	ck_assert(
		!faults_may_have(&up, (struct path_end){ .node = 7, .outcome = OUTCOME_NO_ENTRY }));
	ck_assert(
		faults_may_have(&up, (struct path_end){ .node = count, .outcome = OUTCOME_LOOP }));
	free(up.groups);
	free(down.groups);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, host_lists_expand_as_in_slurm, 0, COUNT_OF(lists));
	tcase_add_test(tests, all_pairs_at_once_equal_each_pair_traced);
	tcase_add_loop_test(tests, fair_rates_meet_their_definition_in_any_order, 0, 20);
	tcase_add_test(tests, too_many_faults_are_cut_alike_in_any_order);
}
