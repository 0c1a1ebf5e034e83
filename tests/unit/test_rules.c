/* What holds for all rules on ports, on simulated time. */
#include "simulation.h"
#include "unit.h"

static struct sim_device *const device = &sim.devices[0];

START_TEST(a_healthy_host_is_silent_and_writes_nothing)
{
	sim_start_healthy("");
	uint64_t revision = host_saved_revision(sim.host);

	expect_after(2 * HOURS, "");
	expect_health(HEALTH_OK);
	ck_assert_uint_eq(host_saved_revision(sim.host), revision);
}
END_TEST

START_TEST(rules_ask_for_a_turn_only_when_time_alone_can_change_something)
{
	sim_start_healthy("");
	ck_assert_int_eq(sim_sleep_after(1 * SECONDS), 0);

	device->state = STATE_INIT;
	ck_assert_int_eq(sim_sleep_after(1 * SECONDS), 30 * SECONDS);
	device->state = STATE_ACTIVE;
	ck_assert_int_eq(sim_sleep_after(1 * SECONDS), 0);

	device->state = STATE_DOWN; /* only a change ends this alarm */
	ck_assert_int_eq(sim_sleep_after(1 * SECONDS), 0);
	device->state = STATE_ACTIVE;

	device->counters[SYMBOL_ERROR] += 200; /* and only a sample ends this one */
	ck_assert_int_eq(sim_sleep_after(30 * MINUTES), 0);

	sim_reload("expect-ports 2");
	ck_assert_int_eq(sim_sleep_after(1 * SECONDS), 30 * SECONDS);

	sim_reload("flap 1/10m");
	device->state = STATE_DOWN; /* the link's own raise is muted for 30 s */
	ck_assert_int_eq(sim_sleep_after(1 * SECONDS), 30 * SECONDS);
	device->state = STATE_ACTIVE;
	ck_assert_int_eq(sim_sleep_after(1 * MINUTES), 9 * MINUTES);
}
END_TEST

START_TEST(turning_a_rule_off_clears_its_alarm)
{
	sim_start_healthy("");
	device->state = STATE_DOWN;
	expect_after(1 * SECONDS, "+link mlx5_0/1");
	sim_reload(_i ? "ignore-ports mlx5_0/1" : "health-disable link");
	expect_after(1 * SECONDS, "-link mlx5_0/1");
	expect_health(HEALTH_NOT_MONITORED);
}
END_TEST

START_TEST(what_a_repair_itself_causes_does_not_count)
{
	sim_start_healthy("");
	device->counters[SYMBOL_ERROR] += 200;
	device->counters[LINK_DOWNED] += 3;
	expect_after(15 * SECONDS, "+flap mlx5_0/1, +threshold mlx5_0/1");
	device->counters[SYMBOL_ERROR] += 200;
	device->counters[LINK_DOWNED] += 3;
	ck_assert(host_repaired(sim.host, "mlx5_0/1", (struct moment){ sim.now, 0 }));
	expect_after(20 * SECONDS, "-flap mlx5_0/1, -threshold mlx5_0/1");
	sim_restart();
	expect_after(1 * MINUTES, "");
	device->counters[LINK_DOWNED] += 3;
	expect_after(10 * SECONDS, "+flap mlx5_0/1");
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, NULL, sim_stop);
	tcase_add_test(tests, a_healthy_host_is_silent_and_writes_nothing);
	tcase_add_test(tests, rules_ask_for_a_turn_only_when_time_alone_can_change_something);
	tcase_add_loop_test(tests, turning_a_rule_off_clears_its_alarm, 0, 2);
	tcase_add_test(tests, what_a_repair_itself_causes_does_not_count);
}
