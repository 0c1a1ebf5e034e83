/* The GPU rules that take time or many steps, on simulated time. tests/gpu has the rest. */
#include <stdlib.h>

#include "base/alloc.h"
#include "gpu/backoff.h"
#include "health/gpu/gpus.h"
#include "simulation.h"
#include "unit.h"

static const struct xid_policy no_policy;
static struct gpus *gpus;
static struct gpu_observation observed;
static unsigned complaints;

static struct moment now(void)
{
	return (struct moment){ sim.now, 0 };
}

/* As in the loop, the rules run again only at the times that they ask for. */
static size_t alarms_after(msec_t duration)
{
	msec_t end = sim.now + duration;

	for (msec_t next = sim.now; next && next <= end;) {
		sim.now = next;
		struct schedule schedule = { .now = now() };

		gpus_check(gpus, &schedule);
		next = schedule.next;
	}
	sim.now = end;
	return host_alarms(sim.host)->count;
}

static void observe(enum gpu_status status, bool only_slow)
{
	struct gpu_reading reading = {
		.status = status,
		.reason = "why",
		.only_slow = only_slow,
		.gpus = &observed,
		.gpu_count = 1,
	};

	gpus_observe(gpus, &reading);
}

static void start(enum gpu_coverage coverage)
{
	sim_start(0, "gpu on\nhold-down 30s\n");
	gpus = gpus_create(sim.host, &(struct saved_state){ 0 });
	gpus_configure(gpus, sim.settings, &no_policy, sim.now);
	observed = (struct gpu_observation){ .identity.uuid = "GPU-a", .coverage = coverage };
	observe(GPU_WATCHING, false);
	ck_assert_uint_eq(alarms_after(0), 0);
}

static void stop(void)
{
	gpus_destroy(gpus);
	sim_stop();
}

static void complain(const char *entry)
{
	(void)entry;
	complaints++;
}

START_TEST(policy_reads_as_in_the_device_plugin)
{
	static const struct {
		const char *text;
		bool off;
		unsigned ignored, malformed;
	} cases[] = {
		{ "", false, 0, 0 },	      { "All", true, 0, 0 },
		{ "48,XIDs", true, 0, 0 },    { "all,48", false, 1, 1 },
		{ " 48, ,63,", false, 2, 0 }, { "-1,0x30,4 8,4294967344", false, 0, 4 },
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		complaints = 0;
		struct xid_policy policy = xid_policy_parse(cases[i].text, complain);

		ck_assert_msg(policy.checks_off == cases[i].off &&
				      policy.ignored.count == cases[i].ignored &&
				      complaints == cases[i].malformed,
			      "\"%s\"", cases[i].text);
		free(policy.ignored.values);
	}
}

START_TEST(retries_slow_down_and_recover)
{
	static const msec_t delays[] = { 1, 2, 4, 8, 16, 32, 60, 60 };
	struct backoff backoff = { 0 };

	for (size_t i = 0; i < COUNT_OF(delays); i++) {
		backoff_fail(&backoff, backoff.retry_at);
		ck_assert_int_eq(backoff.delay, delays[i] * SECONDS);
	}
	backoff_fail(&backoff, backoff.retry_at + 1 * MINUTES);
	ck_assert_int_eq(backoff.delay, 1 * SECONDS);
}

START_TEST(hold_down_covers_a_start_and_a_slow_call_but_no_failure)
{
	start(COVERAGE_FAILED);
	ck_assert_uint_eq(alarms_after(29 * SECONDS), 0);
	ck_assert_uint_eq(alarms_after(1 * SECONDS), 1);
	observed.coverage = COVERAGE_WATCHED;
	observe(GPU_WATCHING, false);
	ck_assert_uint_eq(alarms_after(0), 0);
	observe(GPU_STUCK, true);
	ck_assert_uint_eq(alarms_after(29 * SECONDS), 0);
	ck_assert_uint_eq(alarms_after(1 * SECONDS), 1);
	observe(GPU_WATCHING, false);
	ck_assert_uint_eq(alarms_after(0), 0);
	observe(GPU_FAILING, false);
	ck_assert_uint_eq(alarms_after(0), 1);
	stop();
}

START_TEST(events_of_no_known_gpu_alarm_longer_each_time)
{
	start(COVERAGE_WATCHED);
	for (msec_t length = 30 * SECONDS; length <= 2 * MINUTES; length *= 2) {
		gpus_add_event(gpus, &(struct gpu_event){ "", GPU_XID, 48, WHOLE_GPU }, now());
		ck_assert_uint_eq(alarms_after(length - 1), 1);
		ck_assert_uint_eq(alarms_after(1), 0);
	}
	stop();
}

START_TEST(odd_instance_ids_add_no_alarms_without_end)
{
	start(COVERAGE_WATCHED);
	for (uint32_t id = 0; id < 1000; id++)
		gpus_add_event(gpus, &(struct gpu_event){ "GPU-a", GPU_XID, 94, { id, 0 } }, now());
	ck_assert_uint_eq(alarms_after(0), 2 * MAX_INSTANCES + 1);
	stop();
}

void add_tests(TCase *tests)
{
	tcase_add_test(tests, policy_reads_as_in_the_device_plugin);
	tcase_add_test(tests, retries_slow_down_and_recover);
	tcase_add_test(tests, hold_down_covers_a_start_and_a_slow_call_but_no_failure);
	tcase_add_test(tests, events_of_no_known_gpu_alarm_longer_each_time);
	tcase_add_test(tests, odd_instance_ids_add_no_alarms_without_end);
}
