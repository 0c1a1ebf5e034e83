/* The thresholds on a port's counters, on simulated time. */
#include "simulation.h"
#include "unit.h"

static struct sim_device *const device = &sim.devices[0];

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
	sim_start_healthy("");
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
	sim_start_healthy("threshold symbol_error 600/1m");
	device->counters[SYMBOL_ERROR] = 65535;
	expect_after(1 * HOURS, "+threshold mlx5_0/1, +saturation mlx5_0/1");
	expect_text("perfquery -R -C mlx5_0 -P 1");
	device->counters[SYMBOL_ERROR] = 0;
	expect_after(10 * SECONDS, "-saturation mlx5_0/1");
	expect_after(1 * MINUTES, "-threshold mlx5_0/1");
}
END_TEST

START_TEST(a_port_whose_counters_have_gone_dark_is_not_ok)
{
	sim_start_healthy("");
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

void add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, NULL, sim_stop);
	tcase_add_test(tests, a_threshold_fires_above_its_limit_and_clears_after_a_quiet_window);
	tcase_add_test(tests, a_steady_rise_at_the_limit_never_fires);
	tcase_add_test(tests, a_reset_a_wrap_or_a_long_gap_is_no_burst);
	tcase_add_test(tests, a_saturated_counter_keeps_its_threshold_alarm_until_it_counts_again);
	tcase_add_test(tests, a_port_whose_counters_have_gone_dark_is_not_ok);
	tcase_add_test(tests, errors_of_the_first_link_training_do_not_count);
}
