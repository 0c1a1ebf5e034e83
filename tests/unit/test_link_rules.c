/* The rules on a port's link, speed and bond, on simulated time. */
#include <stdlib.h>

#include "simulation.h"
#include "unit.h"

static struct sim_device *const device = &sim.devices[0];

START_TEST(a_lost_link_alarms_at_once_even_within_hold_down)
{
	sim_start(1, "");
	expect_after(1 * SECONDS, "");
	device->state = STATE_DOWN;
	expect_after(1 * SECONDS, "+link mlx5_0/1");
	expect_health(HEALTH_CRITICAL);
	device->state = STATE_INIT;
	expect_after(1 * HOURS, "");
	ck_assert_ptr_nonnull(strstr(sim_port()->health.reason, "subnet manager"));
	device->state = STATE_ACTIVE;
	expect_after(1 * SECONDS, "-link mlx5_0/1");
}
END_TEST

START_TEST(init_waits_for_hold_down_and_names_the_subnet_manager)
{
	sim_start_healthy("");
	device->state = STATE_INIT;
	expect_after(30 * SECONDS, "");
	expect_health(HEALTH_UNKNOWN);
	expect_after(1 * SECONDS, "+link mlx5_0/1");
	expect_text("subnet manager");
}
END_TEST

START_TEST(an_unused_port_alarms_only_when_expected_up)
{
	sim_start(1, "");
	device->state = STATE_DOWN;
	device->counters[SYMBOL_ERROR] = 65535;
	expect_after(1 * HOURS, "");
	expect_health(HEALTH_NOT_MONITORED);
	sim_reload("expect-up mlx5_0\nhealth-disable saturation");
	expect_after(1 * SECONDS, "+link mlx5_0/1");
}
END_TEST

START_TEST(a_loss_that_is_both_seen_and_counted_is_one_loss)
{
	sim_start_healthy("");
	sim_bounce();
	sim_bounce();
	expect_after(1 * MINUTES, "+link mlx5_0/1, -link mlx5_0/1, +link mlx5_0/1, -link mlx5_0/1");
	sim_bounce();
	sim_bounce();
	expect_after(9 * MINUTES, "+flap mlx5_0/1");
	expect_after(1 * MINUTES, "-flap mlx5_0/1");
}
END_TEST

START_TEST(a_loss_that_is_counted_just_before_it_is_seen_is_one_loss)
{
	sim_start_healthy("flap 2/10m");
	device->counters[LINK_DOWNED]++;
	sim_run(1 * SECONDS);
	device->state = STATE_DOWN;
	expect_after(1 * MINUTES, "+link mlx5_0/1");
}
END_TEST

START_TEST(outages_between_checks_are_caught)
{
	sim_start_healthy("");
	device->counters[LINK_DOWNED] += 3;
	expect_after(10 * SECONDS, "+flap mlx5_0/1");
	expect_text("lost 3 times in 10s");
}
END_TEST

START_TEST(a_flapping_port_that_stays_down_says_so)
{
	sim_start_healthy("flap 2/10m");
	sim_bounce();
	sim_events();
	device->state = STATE_DOWN;
	expect_after(29 * SECONDS, "+flap mlx5_0/1");
	expect_after(2 * SECONDS, "+link mlx5_0/1");
	device->state = STATE_ACTIVE;
	expect_after(1 * SECONDS, "-link mlx5_0/1");
}
END_TEST

START_TEST(the_best_speed_is_expected_until_it_is_forgotten)
{
	sim_start_healthy("");
	sim_restart();
	device->speed = 200000;
	expect_after(30 * SECONDS, "");
	expect_after(1 * SECONDS, "+speed mlx5_0/1");
	expect_text("200 Gb/s, below the 400 Gb/s");
	ck_assert(host_forget(sim.host, "mlx5_0/1", (struct moment){ sim.now, 0 }));
	expect_after(1 * SECONDS, "-speed mlx5_0/1");
}
END_TEST

START_TEST(the_subnet_managers_blips_are_no_flap)
{
	sim_start_healthy("");
	for (int i = 0; i < 5; i++) {
		device->state = STATE_INIT;
		sim_run(2 * SECONDS);
		device->state = STATE_ACTIVE;
		expect_after(10 * SECONDS, "");
	}
}
END_TEST

START_TEST(losses_make_a_flap_although_no_check_saw_the_link_up)
{
	sim_start_healthy("");
	device->state = STATE_DOWN;
	for (int i = 0; i < 6; i++) {
		device->counters[LINK_DOWNED]++;
		expect_after(10 * SECONDS, i == 0   ? "+link mlx5_0/1"
					   : i == 2 ? "+flap mlx5_0/1"
						    : "");
	}
}
END_TEST

START_TEST(a_muted_loss_stays_muted_across_a_restart)
{
	sim_start_healthy("flap 1/10m");
	device->state = STATE_DOWN;
	expect_after(2 * SECONDS, "+flap mlx5_0/1");
	sim_restart();
	host_check(sim.host, &(struct schedule){ .now.monotonic = sim.now });
	device->state = STATE_ACTIVE;
	expect_after(1 * MINUTES, "");
}
END_TEST

START_TEST(a_cabled_port_that_never_leaves_init_is_a_warning)
{
	sim_start(1, "");
	device->layer = _i ? LAYER_OMNI_PATH : LAYER_INFINIBAND;
	device->state = STATE_INIT;
	expect_after(30 * SECONDS, "");
	expect_after(1 * SECONDS, "+link mlx5_0/1");
	expect_text("subnet manager");
	expect_health(HEALTH_WARNING);
	sim_restart();
	host_check(sim.host, &(struct schedule){ .now.monotonic = sim.now });
	expect_after(1 * HOURS, "");
	sim_reload("expect-up mlx5_0");
	expect_after(1 * SECONDS, "+link mlx5_0/1");
	expect_health(HEALTH_CRITICAL);
	device->state = STATE_ACTIVE;
	expect_after(1 * SECONDS, "-link mlx5_0/1");
}
END_TEST

START_TEST(an_iwarp_port_without_an_address_may_stay_in_init)
{
	sim_start(1, "");
	device->layer = LAYER_ETHERNET;
	device->state = STATE_INIT;
	expect_after(1 * HOURS, "");
}
END_TEST

static void set_members(enum member_state first, enum member_state second)
{
	if (!device->bond)
		device->bond = bond_create(2);
	device->bond->members[0] = (struct bond_member){ .name = "eth0", .state = first };
	device->bond->members[1] = (struct bond_member){ .name = "eth1", .state = second };
}

START_TEST(a_member_that_is_down_from_the_start_waits_for_hold_down)
{
	sim_start(1, "");
	set_members(MEMBER_ACTIVE, MEMBER_DOWN);
	expect_after(30 * SECONDS, "");
	expect_after(1 * SECONDS, "+bond mlx5_0/1");
	expect_text("eth1 is down");
	sim_restart();
	host_check(sim.host, &(struct schedule){ .now.monotonic = sim.now });
	expect_after(1 * MINUTES, "");
	sim_reload("health-disable bond");
	expect_after(1 * MINUTES, "-bond mlx5_0/1");
	free(device->bond);
}
END_TEST

START_TEST(a_bond_that_is_lost_whole_and_returns_in_steps_is_one_alarm)
{
	sim_start(1, "");
	set_members(MEMBER_ACTIVE, MEMBER_ACTIVE);
	sim_run(1 * MINUTES);
	set_members(MEMBER_DOWN, MEMBER_DOWN);
	expect_after(10 * SECONDS, "");
	device->state = STATE_DOWN;
	expect_after(5 * MINUTES, "+link mlx5_0/1");
	device->state = STATE_ACTIVE;
	set_members(MEMBER_ACTIVE, MEMBER_DOWN);
	sim_run(10 * SECONDS);
	set_members(MEMBER_ACTIVE, MEMBER_NOT_AGGREGATED);
	sim_run(10 * SECONDS);
	set_members(MEMBER_ACTIVE, MEMBER_ACTIVE);
	expect_after(5 * MINUTES, "-link mlx5_0/1");
	set_members(MEMBER_DOWN, MEMBER_ACTIVE);
	expect_after(10 * SECONDS, "+bond mlx5_0/1");
	free(device->bond);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, NULL, sim_stop);
	tcase_add_test(tests, a_lost_link_alarms_at_once_even_within_hold_down);
	tcase_add_test(tests, init_waits_for_hold_down_and_names_the_subnet_manager);
	tcase_add_test(tests, an_unused_port_alarms_only_when_expected_up);
	tcase_add_test(tests, a_loss_that_is_both_seen_and_counted_is_one_loss);
	tcase_add_test(tests, a_loss_that_is_counted_just_before_it_is_seen_is_one_loss);
	tcase_add_test(tests, outages_between_checks_are_caught);
	tcase_add_test(tests, a_flapping_port_that_stays_down_says_so);
	tcase_add_test(tests, the_best_speed_is_expected_until_it_is_forgotten);
	tcase_add_test(tests, the_subnet_managers_blips_are_no_flap);
	tcase_add_test(tests, losses_make_a_flap_although_no_check_saw_the_link_up);
	tcase_add_test(tests, a_muted_loss_stays_muted_across_a_restart);
	tcase_add_loop_test(tests, a_cabled_port_that_never_leaves_init_is_a_warning, 0, 2);
	tcase_add_test(tests, an_iwarp_port_without_an_address_may_stay_in_init);
	tcase_add_test(tests, a_member_that_is_down_from_the_start_waits_for_hold_down);
	tcase_add_test(tests, a_bond_that_is_lost_whole_and_returns_in_steps_is_one_alarm);
}
