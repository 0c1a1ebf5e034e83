/* Which events are sent, and when: the throttle and the queue. */
#include "base/alloc.h"
#include "base/text.h"
#include "simulation.h"
#include "unit.h"

START_TEST(a_raise_that_is_held_back_asks_for_the_end_of_the_window)
{
	sim_start(2, "notify-limit 1/1m");
	sim_run(1 * MINUTES);
	sim.devices[0].state = sim.devices[1].state = STATE_DOWN;
	ck_assert_int_eq(sim_sleep_after(31 * SECONDS), 30 * SECONDS);
	ck_assert_int_eq(sim_sleep_after(1 * MINUTES), 0);
}
END_TEST

START_TEST(a_throttled_raise_is_announced_and_follows_later)
{
	sim_start(4, "notify-limit 2/1m");
	sim_run(1 * MINUTES);
	for (size_t i = 0; i < 4; i++)
		sim.devices[i].state = STATE_DOWN;
	expect_after(2 * SECONDS, "+link mlx5_0/1, +link mlx5_1/1, suppressed none host");
	ck_assert_uint_eq(sim_last_event()->finding.facts[0], 2);
	sim.devices[1].state = sim.devices[2].state = STATE_ACTIVE;
	expect_after(50 * SECONDS, "-link mlx5_1/1");
	expect_after(20 * SECONDS, "+link mlx5_3/1");
}
END_TEST

START_TEST(of_the_raises_held_back_a_critical_one_goes_first)
{
	sim_start(3, "notify-limit 1/1m");
	sim_run(1 * MINUTES);
	sim.devices[0].speed = sim.devices[1].speed = 100000;
	sim.devices[2].state = STATE_DOWN;
	expect_after(1 * MINUTES, "+speed mlx5_0/1, suppressed none host");
	expect_after(1 * MINUTES, "+link mlx5_2/1");
	expect_after(1 * MINUTES, "+speed mlx5_1/1");
}
END_TEST

START_TEST(a_full_queue_drops_raises_but_never_the_clear_of_a_sent_one)
{
	sim_start(SIM_DEVICES, "notify-limit off\nflap off");
	sim_run(1 * SECONDS);
	sim.snmpd_away = true;
	for (int round = 0; round < QUEUE_LIMIT / SIM_DEVICES + 12; round++) {
		for (size_t i = 0; i < SIM_DEVICES; i++)
			sim.devices[i].state = round % 2 ? STATE_ACTIVE : STATE_DOWN;
		sim_run(1 * SECONDS);
	}
	const struct outbox *outbox = &host_alarms(sim.host)->outbox;

	ck_assert_uint_le(outbox->queue_count, QUEUE_LIMIT);
	ck_assert_uint_gt(outbox->dropped, 0);
	sim.snmpd_away = false;
	sim_run(2 * SECONDS);

	int open = 0;

	for (size_t i = 0; i < sim.received_count; i++)
		open += sim.received[i].type == EVENT_RAISE ? 1 : -1;
	ck_assert_int_eq(open, SIM_DEVICES);
}
END_TEST

START_TEST(a_clear_says_whether_the_fault_is_over_also_after_a_restart)
{
	sim_start(2, "");
	sim_run(1 * MINUTES);
	sim.devices[0].state = sim.devices[1].state = STATE_DOWN;
	expect_after(1 * SECONDS, "+link mlx5_0/1, +link mlx5_1/1");
	sim.snmpd_away = true;
	sim.devices[0].state = STATE_ACTIVE;
	sim_run(1 * SECONDS);
	struct finding lent =
		finding_of(&sim_last_event()->finding.key, HEALTH_OK, "mlx5_1/1", "lent");

	alarms_end(host_alarms(sim.host), &lent, CLEAR_NOT_WATCHED, (struct moment){ sim.now, 0 });
	sim_restart();
	sim.snmpd_away = false;
	expect_after(1 * SECONDS, "-link mlx5_0/1, -link mlx5_1/1");
	ck_assert_int_eq(sim.received[2].clear_reason, CLEAR_OVER);
	ck_assert_int_eq(sim.received[3].clear_reason, CLEAR_NOT_WATCHED);
}
END_TEST

static void raise_at(enum health_level severity)
{
	const struct alarm_key key = { .scope = SCOPE_FABRIC, .kind = ALARM_FABRIC };
	struct finding finding = finding_of(&key, severity, "fabric", "the same text");

	alarms_raise(host_alarms(sim.host), &finding, (struct moment){ sim.now, 0 });
}

START_TEST(a_new_severity_is_sent_even_if_it_is_held_back_across_a_restart)
{
	sim_start(0, "notify-limit 2/1h");
	raise_at(HEALTH_WARNING);
	raise_at(HEALTH_WARNING);
	raise_at(HEALTH_CRITICAL);
	raise_at(HEALTH_WARNING);
	expect_after(1 * MINUTES, "+fabric fabric, +fabric fabric, suppressed none host");
	ck_assert_int_eq(sim.received[1].finding.severity, HEALTH_CRITICAL);
	sim_restart();
	expect_after(1 * MINUTES, "+fabric fabric");
	ck_assert_int_eq(sim_last_event()->finding.severity, HEALTH_WARNING);
	ck_assert_uint_eq(sim_last_event()->alarm_id, sim.received[0].alarm_id);
}
END_TEST

static void silence(msec_t duration, const char *pattern, uint32_t kinds)
{
	struct silence silence = { .duration = duration, .kinds = kinds };
	struct error error;

	TEXT_COPY(silence.pattern, pattern);
	ck_assert(silences_add(&host_alarms(sim.host)->silences, &silence,
			       (struct moment){ sim.now, sim.now / SECONDS }, &error));
	alarms_apply_silences(host_alarms(sim.host));
}

START_TEST(after_a_silence_only_what_is_still_wrong_is_sent)
{
	sim_start(4, "");
	sim_run(1 * MINUTES);
	sim.devices[0].state = STATE_DOWN;
	expect_after(1 * MINUTES, "+link mlx5_0/1");
	silence(1 * HOURS, "mlx5_[0-2]", 1U << ALARM_LINK);
	sim.devices[0].state = STATE_ACTIVE;
	sim.devices[1].state = sim.devices[2].state = sim.devices[3].state = STATE_DOWN;
	expect_after(10 * MINUTES, "-link mlx5_0/1, +link mlx5_3/1");
	sim_restart();
	sim.devices[1].state = STATE_ACTIVE;
	sim.devices[1].speed = 100000;
	expect_after(50 * MINUTES, "+speed mlx5_1/1");
	expect_after(1 * SECONDS, "+link mlx5_2/1");
}
END_TEST

/* A silence of an hour, and what the wall clock shows ten minutes later. */
static const struct {
	bool reboot;
	int64_t wall_step_s;
	msec_t left;
} clocks[] = {
	{ false, 0, 50 * MINUTES },
	{ false, 86400, 50 * MINUTES },
	{ false, -86400, 50 * MINUTES },
	{ true, 0, 50 * MINUTES },
	{ true, 86400, 0 },
	{ true, -86400, 1 * HOURS },
};

START_TEST(a_silence_ends_whatever_the_wall_clock_does)
{
	struct silence hour = { .duration = 1 * HOURS };
	struct saved_state saved = { .rebooted = clocks[_i].reboot };
	struct silences silences = { 0 };
	struct error error;

	sim_start(0, "");
	ck_assert(silences_add(&silences, &hour, (struct moment){ 50 * MINUTES, 1000000 }, &error));
	saved.silences = silences_copy(&silences, &saved.silence_count);
	silences_free(&silences);
	silences_restore(&silences, &saved);

	struct moment now = { saved.rebooted ? 1 * MINUTES : 1 * HOURS,
			      1000600 + clocks[_i].wall_step_s };
	struct schedule schedule = { .now = now };

	silences_expire(&silences, &schedule);
	ck_assert_int_eq(silences.count ? schedule.next - now.monotonic : 0, clocks[_i].left);
	if (!saved.rebooted)
		ck_assert_int_eq(silences.list[0].end.wall, now.wall + 3000);
	schedule.now = (struct moment){ now.monotonic + clocks[_i].left,
					now.wall + clocks[_i].left / SECONDS };
	silences_expire(&silences, &schedule);
	ck_assert_uint_eq(silences.count, 0);
	silences_free(&silences);
	saved_state_clear(&saved);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, NULL, sim_stop);
	tcase_add_test(tests, after_a_silence_only_what_is_still_wrong_is_sent);
	tcase_add_loop_test(tests, a_silence_ends_whatever_the_wall_clock_does, 0,
			    COUNT_OF(clocks));
	tcase_add_test(tests, a_clear_says_whether_the_fault_is_over_also_after_a_restart);
	tcase_add_test(tests, a_new_severity_is_sent_even_if_it_is_held_back_across_a_restart);
	tcase_add_test(tests, a_raise_that_is_held_back_asks_for_the_end_of_the_window);
	tcase_add_test(tests, a_throttled_raise_is_announced_and_follows_later);
	tcase_add_test(tests, of_the_raises_held_back_a_critical_one_goes_first);
	tcase_add_test(tests, a_full_queue_drops_raises_but_never_the_clear_of_a_sent_one);
}
