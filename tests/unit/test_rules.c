/* Each rule, in scenarios of minutes and hours. */
#include <stdlib.h>

#include "simulation.h"
#include "unit.h"

#define expect_health(expected) ck_assert_int_eq(sim_port()->health.level, expected)

static struct sim_device *const device = &sim.devices[0];

static void start_healthy(const char *settings)
{
	sim_start(1, settings);
	expect_after(1 * MINUTES, "");
}

/* Two seconds down and two up, counted by the port as well. */
static void bounce(void)
{
	device->state = STATE_DOWN;
	device->counters[LINK_DOWNED]++;
	sim_run(2 * SECONDS);
	device->state = STATE_ACTIVE;
	sim_run(2 * SECONDS);
}

START_TEST(a_healthy_host_is_silent_and_writes_nothing)
{
	start_healthy("");
	uint64_t revision = host_saved_revision(sim.host);

	expect_after(2 * HOURS, "");
	expect_health(HEALTH_OK);
	ck_assert_uint_eq(host_saved_revision(sim.host), revision);
}
END_TEST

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
	start_healthy("");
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

START_TEST(a_virtual_function_raises_nothing_and_just_leaves)
{
	sim_start(1, "");
	device->virtual_function = true;
	sim_run(1 * MINUTES);
	device->state = STATE_DOWN;
	expect_after(1 * MINUTES, "");
	device->status = DEVICE_GONE;
	expect_after(1 * MINUTES, "");

	struct snapshot *snapshot = host_report(sim.host);

	ck_assert_uint_eq(snapshot->device_count + snapshot->port_count, 0);
	snapshot_release(snapshot);
}
END_TEST

START_TEST(a_loss_that_is_both_seen_and_counted_is_one_loss)
{
	start_healthy("");
	bounce();
	bounce();
	expect_after(1 * MINUTES, "+link mlx5_0/1, -link mlx5_0/1, +link mlx5_0/1, -link mlx5_0/1");
	bounce();
	bounce();
	expect_after(9 * MINUTES, "+flap mlx5_0/1");
	expect_after(1 * MINUTES, "-flap mlx5_0/1");
}
END_TEST

START_TEST(a_loss_that_is_counted_just_before_it_is_seen_is_one_loss)
{
	start_healthy("flap 2/10m");
	device->counters[LINK_DOWNED]++;
	sim_run(1 * SECONDS);
	device->state = STATE_DOWN;
	expect_after(1 * MINUTES, "+link mlx5_0/1");
}
END_TEST

START_TEST(outages_between_checks_are_caught)
{
	start_healthy("");
	device->counters[LINK_DOWNED] += 3;
	expect_after(10 * SECONDS, "+flap mlx5_0/1");
	expect_text("lost 3 times in 10s");
}
END_TEST

START_TEST(a_flapping_port_that_stays_down_says_so)
{
	start_healthy("flap 2/10m");
	bounce();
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
	start_healthy("");
	sim_restart();
	device->speed = 200000;
	expect_after(30 * SECONDS, "");
	expect_after(1 * SECONDS, "+speed mlx5_0/1");
	expect_text("200 Gb/s, below the 400 Gb/s");
	ck_assert(host_forget(sim.host, "mlx5_0/1", (struct moment){ sim.now, 0 }));
	expect_after(1 * SECONDS, "-speed mlx5_0/1");
}
END_TEST

START_TEST(a_threshold_fires_above_its_limit_and_clears_after_a_quiet_window)
{
	sim_start(1, "threshold symbol_error 600/1m critical");
	device->counters[SYMBOL_ERROR] = 5000;
	expect_after(1 * MINUTES, "");
	device->counters[SYMBOL_ERROR] += 600;
	expect_after(20 * SECONDS, "");
	device->counters[SYMBOL_ERROR] += 212;
	expect_after(10 * SECONDS, "+threshold mlx5_0/1");
	expect_text("mlx5_0/1: symbol_error rose by 812 in ");
	expect_text("; check the cable");
	for (int i = 0; i < 30; i++) {
		device->counters[SYMBOL_ERROR] += 51;
		expect_after(10 * SECONDS, "");
	}
	expect_after(1 * MINUTES, "-threshold mlx5_0/1");
}
END_TEST

START_TEST(a_steady_rise_at_the_limit_never_fires)
{
	start_healthy("");
	for (int i = 0; i < 3 * 120; i++) {
		device->counters[SYMBOL_ERROR]++;
		expect_after(30 * SECONDS, "");
	}
	device->counters[SYMBOL_ERROR] += 5;
	expect_after(10 * SECONDS, "+threshold mlx5_0/1");
}
END_TEST

START_TEST(a_reset_a_wrap_or_a_long_gap_is_no_burst)
{
	sim_start(1, "threshold out_of_sequence 100/1m\nhealth-disable device");
	device->counters[OUT_OF_SEQUENCE] = UINT32_MAX - 20;
	device->counters[SYMBOL_ERROR] = 60000;
	sim_run(1 * MINUTES);
	device->counters[OUT_OF_SEQUENCE] = 20;
	device->counters[SYMBOL_ERROR] = 100;
	expect_after(5 * MINUTES, "");
	device->status = DEVICE_STUCK;
	sim_run(10 * MINUTES);
	device->counters[OUT_OF_SEQUENCE] += 500;
	device->status = DEVICE_PRESENT;
	expect_after(5 * MINUTES, "");
}
END_TEST

START_TEST(a_saturated_counter_keeps_its_threshold_alarm_until_it_counts_again)
{
	start_healthy("threshold symbol_error 600/1m");
	device->counters[SYMBOL_ERROR] = 65535;
	expect_after(1 * HOURS, "+threshold mlx5_0/1, +saturation mlx5_0/1");
	expect_text("perfquery -R -C mlx5_0 -P 1");
	device->counters[SYMBOL_ERROR] = 0;
	expect_after(10 * SECONDS, "-saturation mlx5_0/1");
	expect_after(1 * MINUTES, "-threshold mlx5_0/1");
}
END_TEST

START_TEST(a_faulty_device_keeps_its_rows_and_serves_no_stale_value)
{
	start_healthy("");
	device->status = (enum device_status)_i;
	expect_after(2 * SECONDS, "+device mlx5_0");
	expect_health(HEALTH_UNKNOWN);
	ck_assert_int_eq(sim_port()->link.state, STATE_UNKNOWN);
	ck_assert(!sim_port()->counters[IN_OCTETS].known);
	sim_restart();
	expect_after(1 * HOURS, "");
	device->status = DEVICE_PRESENT;
	expect_after(1 * SECONDS, "-device mlx5_0");
}
END_TEST

START_TEST(a_reboot_is_silent_if_all_comes_up_within_hold_down)
{
	start_healthy("expect-ports 1");
	sim_restart();
	device->status = DEVICE_GONE;
	sim_run(10 * SECONDS);
	device->status = DEVICE_PRESENT;
	device->state = STATE_DOWN;
	sim_run(10 * SECONDS);
	device->state = STATE_ACTIVE;
	expect_after(1 * MINUTES, "");
}
END_TEST

START_TEST(too_few_ports_alarm_after_hold_down)
{
	sim_start(2, "expect-ports 2");
	sim.devices[1].status = DEVICE_GONE;
	expect_after(30 * SECONDS, "");
	expect_after(1 * SECONDS, "+ports host");
	sim.devices[1].status = DEVICE_PRESENT;
	expect_after(1 * SECONDS, "-ports host");
}
END_TEST

START_TEST(expect_ports_from_a_reload_waits_for_hold_down_too)
{
	sim_start(2, "");
	sim.devices[1].state = STATE_DOWN;
	sim_run(1 * MINUTES);
	sim_reload("expect-ports 2");
	expect_after(30 * SECONDS, "");
	expect_after(1 * SECONDS, "+ports host");
}
END_TEST

START_TEST(too_few_ports_wait_the_whole_hold_down_after_a_time_without_checks)
{
	start_healthy("expect-ports 1\nhealth-disable link");
	sim.now += 9 * SECONDS;
	device->state = STATE_DOWN;
	expect_after(30 * SECONDS, "");
	expect_after(1 * SECONDS, "+ports host");
}
END_TEST

START_TEST(rules_ask_for_a_turn_only_when_time_alone_can_change_something)
{
	start_healthy("");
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
	start_healthy("");
	device->state = STATE_DOWN;
	expect_after(1 * SECONDS, "+link mlx5_0/1");
	sim_reload(_i ? "ignore-ports mlx5_0/1" : "health-disable link");
	expect_after(1 * SECONDS, "-link mlx5_0/1");
	expect_health(HEALTH_NOT_MONITORED);
}
END_TEST

START_TEST(a_virtual_function_that_is_being_removed_stays_one)
{
	sim_start(1, "");
	device->virtual_function = true;
	sim_run(1 * MINUTES);
	device->virtual_function = false;
	sim_run(5 * MINUTES);
	device->status = DEVICE_GONE;
	expect_after(1 * MINUTES, "");
}
END_TEST

START_TEST(a_device_that_only_passes_at_boot_is_not_missed)
{
	sim_start(1, "");
	device->state = STATE_DOWN;
	sim_run(2 * SECONDS);
	device->status = DEVICE_GONE;
	expect_after(1 * HOURS, "");
}
END_TEST

START_TEST(too_few_ports_do_not_echo_a_short_outage)
{
	start_healthy("expect-ports 1");
	bounce();
	expect_after(1 * MINUTES, "+link mlx5_0/1, -link mlx5_0/1");
}
END_TEST

START_TEST(a_state_that_stays_unreadable_is_a_device_fault)
{
	start_healthy("");
	device->state = STATE_UNKNOWN;
	expect_after(30 * SECONDS, "");
	expect_after(1 * SECONDS, "+device mlx5_0");
	expect_text("the state of mlx5_0/1 can't be read");
	device->state = STATE_ACTIVE;
	expect_after(1 * SECONDS, "-device mlx5_0");
}
END_TEST

START_TEST(a_port_whose_counters_have_gone_dark_is_not_ok)
{
	start_healthy("");
	device->counters_fail = true;
	expect_after(10 * SECONDS, "");
	expect_health(HEALTH_UNKNOWN);
}
END_TEST

START_TEST(errors_of_the_first_link_training_do_not_count)
{
	sim_start(1, "");
	device->state = STATE_DOWN;
	sim_run(15 * SECONDS);
	device->counters[SYMBOL_ERROR] += 900;
	device->counters[LINK_DOWNED] += 4;
	device->state = STATE_ACTIVE;
	expect_after(5 * MINUTES, "");
}
END_TEST

START_TEST(the_subnet_managers_blips_are_no_flap)
{
	start_healthy("");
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
	start_healthy("");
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
	start_healthy("flap 1/10m");
	device->state = STATE_DOWN;
	expect_after(2 * SECONDS, "+flap mlx5_0/1");
	sim_restart();
	host_check(sim.host, &(struct schedule){ .now.monotonic = sim.now });
	device->state = STATE_ACTIVE;
	expect_after(1 * MINUTES, "");
}
END_TEST

START_TEST(a_ports_return_is_its_last_change)
{
	start_healthy("");
	device->status = DEVICE_GONE;
	sim_run(1 * MINUTES);
	device->status = DEVICE_PRESENT;
	sim_run(1 * SECONDS);
	ck_assert_int_eq(sim_port()->last_change, sim.now - 1 * SECONDS);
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

START_TEST(expect_up_waits_for_a_port_that_comes_late)
{
	sim_start(2, "expect-up mlx5_1\nexpect-up mlx5_7");
	sim.devices[1].status = DEVICE_GONE;
	sim_run(20 * SECONDS);
	sim.devices[1].status = DEVICE_PRESENT;
	expect_after(1 * HOURS, "+expected host");
	expect_text("mlx5_7");
	sim_reload("expect-up mlx5_1");
	expect_after(1 * MINUTES, "-expected host");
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

START_TEST(what_a_repair_itself_causes_does_not_count)
{
	start_healthy("");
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

START_TEST(a_virtual_function_that_has_left_keeps_only_its_index)
{
	struct saved_state saved = { 0 };

	sim_start(1, "");
	device->virtual_function = true;
	sim_run(1 * MINUTES);
	device->status = DEVICE_GONE;
	sim_run(1 * MINUTES);
	host_save(sim.host, &saved);
	ck_assert_uint_eq(saved.device_count, 1);
	ck_assert_uint_eq(saved.port_count, 0);
	saved_state_clear(&saved);
	device->status = DEVICE_PRESENT;
	expect_after(1 * MINUTES, "");
	ck_assert_uint_eq(sim_port()->index, 1001);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, NULL, sim_stop);
	tcase_add_test(tests, a_healthy_host_is_silent_and_writes_nothing);
	tcase_add_test(tests, a_lost_link_alarms_at_once_even_within_hold_down);
	tcase_add_test(tests, init_waits_for_hold_down_and_names_the_subnet_manager);
	tcase_add_test(tests, an_unused_port_alarms_only_when_expected_up);
	tcase_add_test(tests, a_virtual_function_raises_nothing_and_just_leaves);
	tcase_add_test(tests, a_loss_that_is_both_seen_and_counted_is_one_loss);
	tcase_add_test(tests, a_loss_that_is_counted_just_before_it_is_seen_is_one_loss);
	tcase_add_test(tests, outages_between_checks_are_caught);
	tcase_add_test(tests, a_flapping_port_that_stays_down_says_so);
	tcase_add_test(tests, the_best_speed_is_expected_until_it_is_forgotten);
	tcase_add_test(tests, a_threshold_fires_above_its_limit_and_clears_after_a_quiet_window);
	tcase_add_test(tests, a_steady_rise_at_the_limit_never_fires);
	tcase_add_test(tests, a_reset_a_wrap_or_a_long_gap_is_no_burst);
	tcase_add_test(tests, a_saturated_counter_keeps_its_threshold_alarm_until_it_counts_again);
	tcase_add_loop_test(tests, a_faulty_device_keeps_its_rows_and_serves_no_stale_value,
			    DEVICE_UNREADABLE, DEVICE_GONE + 1);
	tcase_add_test(tests, a_reboot_is_silent_if_all_comes_up_within_hold_down);
	tcase_add_test(tests, too_few_ports_alarm_after_hold_down);
	tcase_add_test(tests, expect_ports_from_a_reload_waits_for_hold_down_too);
	tcase_add_test(tests, too_few_ports_wait_the_whole_hold_down_after_a_time_without_checks);
	tcase_add_test(tests, rules_ask_for_a_turn_only_when_time_alone_can_change_something);
	tcase_add_loop_test(tests, turning_a_rule_off_clears_its_alarm, 0, 2);
	tcase_add_test(tests, a_virtual_function_that_is_being_removed_stays_one);
	tcase_add_test(tests, a_device_that_only_passes_at_boot_is_not_missed);
	tcase_add_test(tests, too_few_ports_do_not_echo_a_short_outage);
	tcase_add_test(tests, a_state_that_stays_unreadable_is_a_device_fault);
	tcase_add_test(tests, a_port_whose_counters_have_gone_dark_is_not_ok);
	tcase_add_test(tests, errors_of_the_first_link_training_do_not_count);
	tcase_add_test(tests, the_subnet_managers_blips_are_no_flap);
	tcase_add_test(tests, losses_make_a_flap_although_no_check_saw_the_link_up);
	tcase_add_test(tests, a_muted_loss_stays_muted_across_a_restart);
	tcase_add_test(tests, a_ports_return_is_its_last_change);
	tcase_add_loop_test(tests, a_cabled_port_that_never_leaves_init_is_a_warning, 0, 2);
	tcase_add_test(tests, an_iwarp_port_without_an_address_may_stay_in_init);
	tcase_add_test(tests, expect_up_waits_for_a_port_that_comes_late);
	tcase_add_test(tests, a_member_that_is_down_from_the_start_waits_for_hold_down);
	tcase_add_test(tests, a_bond_that_is_lost_whole_and_returns_in_steps_is_one_alarm);
	tcase_add_test(tests, what_a_repair_itself_causes_does_not_count);
	tcase_add_test(tests, a_virtual_function_that_has_left_keeps_only_its_index);
}
