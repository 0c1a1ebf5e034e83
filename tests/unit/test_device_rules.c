/* The rules on whole devices and on the host, on simulated time. */
#include "simulation.h"
#include "unit.h"

static struct sim_device *const device = &sim.devices[0];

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

START_TEST(a_faulty_device_keeps_its_rows_and_serves_no_stale_value)
{
	sim_start_healthy("");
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
	sim_start_healthy("expect-ports 1");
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
	sim_start_healthy("expect-ports 1\nhealth-disable link");
	sim.now += 9 * SECONDS;
	device->state = STATE_DOWN;
	expect_after(30 * SECONDS, "");
	expect_after(1 * SECONDS, "+ports host");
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
	sim_start_healthy("expect-ports 1");
	sim_bounce();
	expect_after(1 * MINUTES, "+link mlx5_0/1, -link mlx5_0/1");
}
END_TEST

START_TEST(a_state_that_stays_unreadable_is_a_device_fault)
{
	sim_start_healthy("");
	device->state = STATE_UNKNOWN;
	expect_after(30 * SECONDS, "");
	expect_after(1 * SECONDS, "+device mlx5_0");
	expect_text("the state of mlx5_0/1 can't be read");
	device->state = STATE_ACTIVE;
	expect_after(1 * SECONDS, "-device mlx5_0");
}
END_TEST

START_TEST(a_ports_return_is_its_last_change)
{
	sim_start_healthy("");
	device->status = DEVICE_GONE;
	sim_run(1 * MINUTES);
	device->status = DEVICE_PRESENT;
	sim_run(1 * SECONDS);
	ck_assert_int_eq(sim_port()->last_change, sim.now - 1 * SECONDS);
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
	tcase_add_test(tests, a_virtual_function_raises_nothing_and_just_leaves);
	tcase_add_loop_test(tests, a_faulty_device_keeps_its_rows_and_serves_no_stale_value,
			    DEVICE_UNREADABLE, DEVICE_GONE + 1);
	tcase_add_test(tests, a_reboot_is_silent_if_all_comes_up_within_hold_down);
	tcase_add_test(tests, too_few_ports_alarm_after_hold_down);
	tcase_add_test(tests, expect_ports_from_a_reload_waits_for_hold_down_too);
	tcase_add_test(tests, too_few_ports_wait_the_whole_hold_down_after_a_time_without_checks);
	tcase_add_test(tests, a_virtual_function_that_is_being_removed_stays_one);
	tcase_add_test(tests, a_device_that_only_passes_at_boot_is_not_missed);
	tcase_add_test(tests, too_few_ports_do_not_echo_a_short_outage);
	tcase_add_test(tests, a_state_that_stays_unreadable_is_a_device_fault);
	tcase_add_test(tests, a_ports_return_is_its_last_change);
	tcase_add_test(tests, expect_up_waits_for_a_port_that_comes_late);
	tcase_add_test(tests, a_virtual_function_that_has_left_keeps_only_its_index);
}
