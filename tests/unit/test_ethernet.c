/* The default limits of pause and ber, on one netdev that is read each 10 s of simulated time. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/intern.h"
#include "base/text.h"
#include "health/ethernet/rules.h"
#include "unit.h"

#define INTERVAL (10 * SECONDS)
#define SPEED 400000
#define BITS ((uint64_t)SPEED * 1000 * INTERVAL)

/* In the order of counter_file_compare(). */
enum {
	FRAMES,
	DISCARDS,
	CORRECTED,
	SYMBOLS,
	PAUSED,
	STORMS,
	COUNTERS
};

static const char *const names[COUNTERS] = {
	"rx_prio3_pause",	 "rx_prio3_discards",	    "rx_corrected_bits_phy",
	"rx_pcs_symbol_err_phy", "rx_prio3_pause_duration", "tx_pause_storm_error_events",
};

static uint64_t totals[COUNTERS];
static struct netdev_link cable;
static msec_t now;
static struct settings *settings;
static struct alarms alarms;
static struct watched_netdev netdev;
static struct ethernet_rules *rules;

static enum health_level check_port(void)
{
	static const struct columns no_columns;
	struct watched_netdev *pointer = &netdev;
	const struct port_view port = { .index = 1001,
					.name = "mlx5_0/1",
					.device.status = DEVICE_PRESENT,
					.columns = &no_columns };
	struct verdict verdict = { 0 };
	struct schedule schedule = { .now.monotonic = now };
	struct check check =
		check_begin(&alarms, settings, &schedule, SCOPE_PORT, port.index, port.name);

	ethernet_check(&rules, (struct netdev_set){ &pointer, 1 }, &port, &check);
	check_finish(&check, &verdict);
	return verdict.level;
}

static void read_once(void)
{
	struct counter_file files[COUNTERS];

	now += INTERVAL;
	for (size_t i = 0; i < COUNTERS; i++)
		files[i] = (struct counter_file){ .name = intern(names[i]),
						  .folder = FOLDER_DRIVER,
						  .value = totals[i],
						  .read_at = now };
	const struct netdev_reading reading = { .read_at = now,
						.counters = { files, COUNTERS, NULL, 0 } };

	netdev_observe(&netdev, &reading, cable);
	check_port();
}

/* That many readings, before each of which the counter rises. Returns the number of alarms. */
static size_t run(unsigned readings, size_t counter, uint64_t rise)
{
	while (readings--) {
		totals[counter] += rise;
		read_once();
	}
	return alarms.count;
}

static void start(void)
{
	struct error error;

	settings = settings_parse(&(struct settings_source){ 0 }, (char[]){ "" }, 0, &error);
	alarms_init(&alarms, &(struct saved_state){ 0 });
	netdev = (struct watched_netdev){ .row.id = { 2, "eth0" } };
	rules = NULL;
	cable = (struct netdev_link){ .is_up = true, .speed = SPEED };
	for (size_t i = 0; i < COUNTERS; i++)
		totals[i] = (uint64_t)1 << 50;
	run(4, FRAMES, 1);
}

static void stop(void)
{
	ethernet_rules_free(rules);
	netdev_free(&netdev);
	alarms_free(&alarms);
	settings_release(settings);
}

#define expect_last_text(expected) \
	ck_assert_str_eq(alarms.outbox.log[alarms.outbox.log_count - 1].finding.text, expected)

START_TEST(pause_alarms_above_half_of_30_seconds)
{
	ck_assert_uint_eq(run(100, PAUSED, 5000000), 0);
	run(3, PAUSED, 0);
	ck_assert_uint_eq(run(1, PAUSED, 10000000), 0);
	ck_assert_uint_eq(run(1, PAUSED, 8000000), 1);
	expect_last_text(
		"mlx5_0/1: the switch stopped this host on eth0, priority 3, for 60% of 30s, limit 50%; look for congestion, or for another host that storms");
	ck_assert_uint_eq(run(20, PAUSED, 3000000), 1);
	ck_assert_uint_eq(run(3, PAUSED, 2000000), 0);
}
END_TEST

START_TEST(the_raw_rate_alarms_above_1e_5_over_a_minute)
{
	ck_assert_uint_eq(run(100, CORRECTED, BITS / 1000000 * 9), 0);
	ck_assert_double_eq_tol(netdev.row.raw_ber.value, 9e-6, 1e-12);
	run(7, CORRECTED, 0);
	/* Five times the limit for a sixth of the window; then for two sixths. */
	ck_assert_uint_eq(run(2, CORRECTED, BITS / 100000 * 5), 0);
	ck_assert_uint_eq(run(1, CORRECTED, 0), 1);
	expect_last_text(
		"mlx5_0/1: the raw bit error rate on eth0 was 1.7e-05 over 1m, limit 1.0e-05; FEC has little margin left, so clean, reseat or replace the cable");
	ck_assert_uint_eq(run(7, CORRECTED, 0), 0);
}
END_TEST

static const size_t counted[] = { DISCARDS, SYMBOLS, STORMS };

START_TEST(one_event_alarms_for_ten_minutes)
{
	run(1, counted[_i], 1);
	ck_assert_uint_eq(run(1, FRAMES, 1), 1);
	ck_assert_uint_eq(run(58, FRAMES, 1), 1);
	ck_assert_uint_eq(run(3, FRAMES, 1), 0);
}
END_TEST

START_TEST(errors_around_a_loss_of_the_link_are_its_own)
{
	const size_t counter = counted[_i];

	/* They show just before the link is seen to go, while it trains, and just after. */
	run(1, counter, 1000);
	cable = (struct netdev_link){ .last_change = now + 1 };
	run(3, counter, 1000);
	cable = (struct netdev_link){ true, now + INTERVAL - 1, SPEED };
	run(2, counter, 1000);
	run(10, FRAMES, 1);
	ck_assert_uint_eq(alarms.outbox.log_count, 0);
}
END_TEST

START_TEST(zeros_and_then_the_old_totals_are_no_burst)
{
	uint64_t old[COUNTERS];

	memcpy(old, totals, sizeof(old));
	memset(totals, 0, sizeof(totals));
	read_once();
	memcpy(totals, old, sizeof(old));
	run(10, FRAMES, 1);
	ck_assert_uint_eq(alarms.outbox.log_count, 0);
}
END_TEST

START_TEST(an_alarm_stays_while_the_link_is_down)
{
	ck_assert_uint_eq(run(2, SYMBOLS, 1), 1);
	cable.is_up = false;
	ck_assert_uint_eq(run(100, FRAMES, 0), 1);
	cable.is_up = true;
	ck_assert_uint_eq(run(59, FRAMES, 0), 1);
	ck_assert_uint_eq(run(5, FRAMES, 0), 0);
}
END_TEST

START_TEST(health_is_unknown_after_ten_minutes_without_a_reading)
{
	netdev_suspend(&netdev);
	netdev.is_unreadable = true;
	now += 10 * MINUTES - 1;
	ck_assert_int_eq(check_port(), HEALTH_OK);
	now++;
	ck_assert_int_eq(check_port(), HEALTH_UNKNOWN);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, start, stop);
	tcase_add_test(tests, pause_alarms_above_half_of_30_seconds);
	tcase_add_test(tests, the_raw_rate_alarms_above_1e_5_over_a_minute);
	tcase_add_loop_test(tests, one_event_alarms_for_ten_minutes, 0, COUNT_OF(counted));
	/* A storm error counts whatever the link did. */
	tcase_add_loop_test(tests, errors_around_a_loss_of_the_link_are_its_own, 0, 2);
	tcase_add_test(tests, zeros_and_then_the_old_totals_are_no_burst);
	tcase_add_test(tests, an_alarm_stays_while_the_link_is_down);
	tcase_add_test(tests, health_is_unknown_after_ten_minutes_without_a_reading);
}
