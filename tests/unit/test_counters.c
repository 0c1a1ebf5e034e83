/* Served counters and rates, across wraps, resets and saturation. */
#include "base/alloc.h"
#include "base/intern.h"
#include "health/counters/thresholds.h"
#include "simulation.h"
#include "unit.h"

#define WRAP ((uint64_t)1 << 32)

static uint64_t *const raw = sim.devices[0].counters;

static void sample(void)
{
	sim_run(10 * SECONDS);
}

static struct optional_u64 served(const char *file)
{
	return sim_port()->counters[catalogue_find(file) - catalogue];
}

static const struct {
	uint64_t before, after, total;
} falls[] = {
	{ WRAP - 10, 5, WRAP + 5 },		   /* a wrap */
	{ 1000, 5, 1005 },			   /* a reset */
	{ 1000000, 999990, 1000000 },		   /* a glitch */
	{ 2 * WRAP - 10, WRAP + 5, 2 * WRAP + 5 }, /* a wrap below per-QP counts */
	{ UINT64_MAX - 9, 5, 5 },		   /* a wrap of all 64 bits */
};

START_TEST(a_fall_is_told_apart_by_its_size)
{
	sim_start(1, "");
	raw[OUT_OF_SEQUENCE] = falls[_i].before;
	sample();
	raw[OUT_OF_SEQUENCE] = falls[_i].after;
	sample();
	ck_assert_uint_eq(served("out_of_sequence").value, falls[_i].total);
}
END_TEST

START_TEST(a_fall_beside_a_sure_reset_is_no_wrap)
{
	sim_start(1, "");
	raw[RECEIVED_REQUESTS] = 3809045607;
	raw[OUT_OF_SEQUENCE] = 7;
	sample();
	raw[RECEIVED_REQUESTS] = 2;
	raw[OUT_OF_SEQUENCE] = 0;
	sample();
	ck_assert_uint_eq(served("rx_write_requests").value, 3809045609);
}
END_TEST

START_TEST(a_rate_needs_two_samples_of_a_counter_that_counts)
{
	sim_start(1, "");
	sample();
	ck_assert(!sim_port()->rates[IN_OCTETS].known);
	raw[RECEIVED_WORDS] += 1250000000;
	sample();
	ck_assert_uint_eq(sim_port()->rates[IN_OCTETS].value, 4000000);
	ck_assert_uint_eq(sim_port()->in_utilization.value, 100);

	raw[RECEIVED_WORDS] = UINT32_MAX;
	sample();
	ck_assert(!sim_port()->rates[IN_OCTETS].known);
	ck_assert_str_eq(sim_port()->saturated, "port_rcv_data");
	raw[RECEIVED_WORDS] = 10;
	sample();
	ck_assert(!sim_port()->rates[IN_OCTETS].known);
	sample();
	ck_assert(sim_port()->rates[IN_OCTETS].known);
	ck_assert_uint_eq(served("port_rcv_data").value, (UINT32_MAX + (uint64_t)10) * 4);
}
END_TEST

START_TEST(octets_and_their_rate_go_on_past_64_bits)
{
	sim_start(1, "");
	raw[RECEIVED_WORDS] = UINT64_MAX / 4 - 999;
	sample();
	raw[RECEIVED_WORDS] += 2500;
	sample();
	ck_assert(served("port_rcv_data").known);
	ck_assert_uint_eq(served("port_rcv_data").value, 6000);
	ck_assert_uint_eq(sim_port()->rates[IN_OCTETS].value, 8);
}
END_TEST

static const struct {
	uint64_t errors_before, words_after, served;
	const char *events;
} resets[] = {
	{ 60000, 5000, 60900,
	  "+threshold mlx5_0/1, +threshold mlx5_0/1" }, /* of the errors alone */
	{ 1000, 5, 1900,
	  "+threshold mlx5_0/1, +threshold mlx5_0/1" }, /* which only the data shows */
	{ 1000, 5000, 1000, "" },			/* a glitch */
};

START_TEST(errors_after_a_reset_are_served_and_alarm)
{
	sim_start(1, "");
	raw[SYMBOL_ERROR] = resets[_i].errors_before;
	raw[RECEIVED_WORDS] = 5000;
	sim_run(1 * MINUTES);
	raw[SYMBOL_ERROR] = 900;
	raw[RECEIVED_WORDS] = resets[_i].words_after;
	expect_after(10 * SECONDS, resets[_i].events);
	ck_assert_uint_eq(served("symbol_error").value, resets[_i].served);
}
END_TEST

START_TEST(a_text_gives_the_time_that_was_measured)
{
	sim_start(1, "");
	sim_run(2 * HOURS);
	raw[SYMBOL_ERROR] = 100;
	sim_run(1 * MINUTES);
	raw[SYMBOL_ERROR] = 138;
	expect_after(10 * SECONDS, "+threshold mlx5_0/1");
	expect_text("symbol_error rose by 138 in 70s, limit 120 in 1h; check the cable");

	sim.devices[0].counters_fail = true;
	sim_run(110 * SECONDS);
	sim.devices[0].counters_fail = false;
	raw[SYMBOL_ERROR] += 2000;
	expect_after(10 * SECONDS, "+threshold mlx5_0/1");
	expect_text("rose by 2000 in 2m, limit 600 in 1m");
}
END_TEST

START_TEST(wraps_lose_nothing)
{
	uint64_t truth = 0;

	random_seed((uint64_t)_i);
	sim_start(1, "");
	for (int step = 0; step < 200; step++) {
		truth += random_below(WRAP / 2);
		raw[RECEIVED_REQUESTS] = truth % WRAP;
		sample();
		ck_assert_uint_eq(served("rx_write_requests").value, truth);
	}
}
END_TEST

START_TEST(served_counters_never_fall)
{
	uint64_t highest[CATALOGUE_CAPACITY] = { 0 };
	size_t known = 0;

	random_seed((uint64_t)_i);
	sim_start(1, "");
	sample();
	for (int step = 0; step < 300; step++) {
		raw[random_below(SIM_COUNTERS)] =
			random_below(UINT64_MAX) >> (12 + random_below(52));
		sim.devices[0].status = random_below(5) ? DEVICE_PRESENT
							: (enum device_status)(1 + random_below(4));
		if (!random_below(20))
			sim_reload("lifespan 2s");
		sample();

		const struct port *port = sim_port();

		for (size_t row = 0; row < catalogue_size; row++) {
			if (!port->counters[row].known)
				continue;
			ck_assert_uint_ge(port->counters[row].value, highest[row]);
			highest[row] = port->counters[row].value;
			known++;
		}
	}
	ck_assert_uint_gt(known, 1000);
}
END_TEST

/* All that a source has to do for its counters is to put them into a reading. */
START_TEST(a_counter_that_is_no_file_is_judged_like_one)
{
	static const uint64_t values[] = { 9000, 9050, 3, 50,
					   200 }; /* with a reset, then a burst */
	struct counter_file counter = { .name = intern("retries"), .folder = FOLDER_DRIVER };
	struct threshold_states rules = { 0 };
	struct tracker tracker = { 0 };

	sim_start(0, "threshold retries 100/10s");
	thresholds_configure(&rules, sim.settings, SCOPE_FABRIC, 7, "cable");
	for (size_t i = 0; i < 5; i++) {
		struct schedule schedule = { .now.monotonic = sim.now };
		struct check check = check_begin(host_alarms(sim.host), sim.settings, &schedule,
						 SCOPE_FABRIC, 7, "cable");

		counter.value = values[i];
		counter.read_at = sim.now;
		tracker_sample(&tracker,
			       &(struct counter_reading){ .files = &counter, .file_count = 1 },
			       NULL);
		thresholds_observe(&rules, &tracker, NULL);
		thresholds_check(&check, &rules, &tracker, NULL);
		expect_after(10 * SECONDS, i == 4 ? "+threshold cable" : "");
	}
	expect_text("retries rose by 150");
	thresholds_free(&rules);
	tracker_free(&tracker);
}
END_TEST

START_TEST(a_window_adds_up_across_restarts_and_counts_nothing_twice)
{
	sim_start(1, "");
	sim_run(1 * MINUTES);
	raw[SYMBOL_ERROR] = 100;
	raw[LINK_DOWNED] = 1;
	sim_run(1 * MINUTES);
	raw[SYMBOL_ERROR] = 120;
	raw[LINK_DOWNED] = 2;
	sim_restart();
	sim_restart();
	sim_run(1 * MINUTES);
	sim_restart();
	expect_after(1 * MINUTES, "");
	raw[SYMBOL_ERROR] = 121;
	raw[LINK_DOWNED] = 3;
	expect_after(1 * MINUTES, "+flap mlx5_0/1, +threshold mlx5_0/1");
}
END_TEST

START_TEST(errors_of_a_long_absence_are_no_burst)
{
	sim_start(1, "");
	sim_run(1 * MINUTES);
	sim.now += 10 * HOURS;
	raw[SYMBOL_ERROR] = 1000;
	raw[LINK_DOWNED] = 5;
	sim_restart();
	expect_after(1 * MINUTES, "");
}
END_TEST

START_TEST(a_trickle_of_errors_is_rarely_saved)
{
	sim_start(1, "");
	sim_run(1 * MINUTES);
	uint64_t before = host_saved_revision(sim.host);

	for (int minute = 0; minute < 100; minute++) {
		raw[SYMBOL_ERROR]++;
		raw[RECEIVED_WORDS] += 1000000;
		sim_run(1 * MINUTES);
	}
	ck_assert_uint_eq(host_saved_revision(sim.host) - before, 3);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, NULL, sim_stop);
	tcase_add_test(tests, a_window_adds_up_across_restarts_and_counts_nothing_twice);
	tcase_add_test(tests, errors_of_a_long_absence_are_no_burst);
	tcase_add_test(tests, a_trickle_of_errors_is_rarely_saved);
	tcase_add_loop_test(tests, a_fall_is_told_apart_by_its_size, 0, COUNT_OF(falls));
	tcase_add_test(tests, a_fall_beside_a_sure_reset_is_no_wrap);
	tcase_add_test(tests, a_rate_needs_two_samples_of_a_counter_that_counts);
	tcase_add_test(tests, octets_and_their_rate_go_on_past_64_bits);
	tcase_add_loop_test(tests, errors_after_a_reset_are_served_and_alarm, 0, COUNT_OF(resets));
	tcase_add_test(tests, a_text_gives_the_time_that_was_measured);
	tcase_add_loop_test(tests, wraps_lose_nothing, 0, 5);
	tcase_add_loop_test(tests, served_counters_never_fall, 0, 20);
	tcase_add_test(tests, a_counter_that_is_no_file_is_judged_like_one);
}
