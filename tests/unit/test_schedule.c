/* How the agent keeps time: the schedule, the watchdog and a device's plan, on simulated time. */
#include "base/watchdog.h"
#include "collect/read_plan.h"
#include "unit.h"

#define START (1000 * SECONDS)

static struct schedule turn_at(msec_t now)
{
	return (struct schedule){ .now.monotonic = now };
}

START_TEST(the_loop_sleeps_until_the_first_time_that_was_asked_about)
{
	struct schedule schedule = turn_at(START);

	ck_assert(schedule_reached(&schedule, START));
	ck_assert(!schedule_reached(&schedule, 0));
	ck_assert_int_eq(schedule_timeout(&schedule, START), -1);
	ck_assert(!schedule_reached(&schedule, START + 1000 * HOURS));
	ck_assert_int_eq(schedule_timeout(&schedule, START), INT32_MAX);
	ck_assert(!schedule_reached(&schedule, START + 30));
	ck_assert(!schedule_reached(&schedule, START + 50));
	ck_assert_int_eq(schedule_timeout(&schedule, START + 10), 20);
}
END_TEST

/* To poll(), a negative timeout is for ever. */
START_TEST(a_time_that_passes_during_the_turn_gives_no_sleep)
{
	struct schedule schedule = turn_at(START);

	schedule_at(&schedule, START + 1);
	for (msec_t late = 1; late < 5; late++)
		ck_assert_int_eq(schedule_timeout(&schedule, START + late), 0);
}
END_TEST

/* Runs the loop from `now` just as the watchdog asks. Returns when it expires. */
static msec_t expiry(struct watchdog *watchdog, msec_t busy_since, msec_t now)
{
	struct schedule schedule = turn_at(now);

	while (!watchdog_expired(watchdog, busy_since, &schedule)) {
		ck_assert_int_gt(schedule.next, schedule.now.monotonic);
		schedule = turn_at(schedule.next);
	}
	return schedule.now.monotonic;
}

START_TEST(each_call_that_hangs_is_noticed_after_the_limit)
{
	struct watchdog watchdog = { 0 };

	for (msec_t began = START; began < START + 1 * MINUTES; began += 7 * SECONDS)
		ck_assert_int_eq(expiry(&watchdog, began, began), began + STUCK_AFTER);
}
END_TEST

START_TEST(a_pause_of_the_whole_process_is_no_hang)
{
	struct watchdog watchdog = { 0 };
	const msec_t resumed = START + 1 * HOURS;

	ck_assert_int_eq(expiry(&watchdog, START, resumed), resumed + 2 * SECONDS);
}
END_TEST

START_TEST(an_idle_thread_needs_no_watching)
{
	struct schedule schedule = turn_at(START);

	ck_assert(!watchdog_expired(&(struct watchdog){ 0 }, 0, &schedule));
	ck_assert_int_eq(schedule.next, 0);
}
END_TEST

static struct read_plan plan_of(msec_t link_interval, msec_t found)
{
	return (struct read_plan){ .epoch = START,
				   .link_interval = link_interval,
				   .sample_interval = 10 * SECONDS,
				   .last_read = found,
				   .last_sample = found };
}

struct counts {
	unsigned reads[READ_IDENTITY + 1], periodic;
	msec_t longest_gap;
};

/* Follows the plan until `end`, with reads that take `cost`. */
static struct counts follow(struct read_plan *plan, msec_t now, msec_t end, msec_t cost)
{
	struct counts counts = { 0 };

	for (msec_t due;
	     (due = plan->wanted ? now : read_plan_next(plan, now)) <= end && now <= end;
	     now += cost) {
		now = due > now ? due : now;
		if (now - plan->last_read > counts.longest_gap)
			counts.longest_gap = now - plan->last_read;
		struct read_step step = read_plan_take(plan, now);

		counts.reads[step.level]++;
		counts.periodic += step.periodic;
	}
	return counts;
}

START_TEST(an_hour_has_just_the_reads_of_its_intervals)
{
	struct read_plan plan = plan_of(1 * SECONDS, START);
	struct counts counts = follow(&plan, START, START + 1 * HOURS + 10, 3);

	ck_assert_uint_eq(counts.reads[READ_LINK], 3600);
	ck_assert_uint_eq(counts.reads[READ_RESCAN], 348);
	ck_assert_uint_eq(counts.reads[READ_IDENTITY], 12);
	ck_assert_uint_eq(counts.periodic, 360);
	ck_assert_int_eq(counts.longest_gap, 1 * SECONDS);
}
END_TEST

START_TEST(devices_found_at_any_time_are_due_together)
{
	random_seed(1);
	for (int i = 0; i < 100; i++) {
		msec_t found = START + (msec_t)random_below(1 * SECONDS);
		struct read_plan plan = plan_of(1 * SECONDS, found);

		ck_assert_int_eq(read_plan_next(&plan, found), START + 1 * SECONDS);
	}
}
END_TEST

START_TEST(a_request_between_link_checks_is_served_and_renews_no_rate)
{
	struct read_plan plan = plan_of(1 * SECONDS, START);

	plan.wanted = READ_SAMPLE;
	struct read_step step = read_plan_take(&plan, START + 300);

	ck_assert(step.level == READ_SAMPLE && step.always_report && !step.periodic);
	ck_assert_int_eq(read_plan_next(&plan, START + 300), START + 1 * SECONDS);
}
END_TEST

START_TEST(link_checks_that_are_always_due_do_not_starve_the_samples)
{
	struct read_plan plan = plan_of(10, START);

	ck_assert_uint_eq(follow(&plan, START, START + 69 * SECONDS, 800).periodic, 6);
}
END_TEST

START_TEST(a_late_reader_does_not_catch_up)
{
	struct read_plan plan = plan_of(1 * SECONDS, START);
	const msec_t resumed = START + 1 * HOURS + 1;
	struct counts counts = follow(&plan, resumed, resumed + 900, 1);

	ck_assert_uint_eq(counts.reads[READ_LINK], 1);
	ck_assert_uint_eq(counts.reads[READ_IDENTITY], 1);
}
END_TEST

START_TEST(after_a_netdevs_event_the_link_is_followed_closely_for_a_while)
{
	struct read_plan plan = plan_of(1 * HOURS, START);

	plan.fast_poll_until = START + 200;
	struct counts counts = follow(&plan, START, START + 5 * SECONDS, 1);

	ck_assert_uint_eq(counts.reads[READ_LINK], 20);
	ck_assert_uint_eq(counts.reads[READ_IDENTITY], 1);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, the_loop_sleeps_until_the_first_time_that_was_asked_about);
	tcase_add_test(tests, a_time_that_passes_during_the_turn_gives_no_sleep);
	tcase_add_test(tests, each_call_that_hangs_is_noticed_after_the_limit);
	tcase_add_test(tests, a_pause_of_the_whole_process_is_no_hang);
	tcase_add_test(tests, an_idle_thread_needs_no_watching);
	tcase_add_test(tests, an_hour_has_just_the_reads_of_its_intervals);
	tcase_add_test(tests, devices_found_at_any_time_are_due_together);
	tcase_add_test(tests, a_request_between_link_checks_is_served_and_renews_no_rate);
	tcase_add_test(tests, link_checks_that_are_always_due_do_not_starve_the_samples);
	tcase_add_test(tests, a_late_reader_does_not_catch_up);
	tcase_add_test(tests, after_a_netdevs_event_the_link_is_followed_closely_for_a_while);
}
