/* The GPU rules that take time or many steps, on simulated time. tests/gpu has the rest. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "gpu/backoff.h"
#include "health/gpu/gpus.h"
#include "simulation.h"
#include "unit.h"

static const struct xid_overrides no_overrides;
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
	sim_start(0, "gpu on\nhold-down 30s\nexpect-gpus 1\n");
	gpus = gpus_create(sim.host, &(struct saved_state){ 0 });
	gpus_configure(gpus, sim.settings, &no_overrides, sim.now);
	observed = (struct gpu_observation){ .identity.uuid = "GPU-a", .coverage = coverage };
	observe(GPU_WATCHING, false);
	ck_assert_uint_eq(alarms_after(0), 0);
}

static void stop(void)
{
	gpus_destroy(gpus);
	sim_stop();
}

static void complain(const char *variable, const char *entry)
{
	(void)variable;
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
		struct xid_list list = xid_list_parse(DISABLE_VARIABLE, cases[i].text, complain);

		ck_assert_msg(list.all == cases[i].off && list.xids.count == cases[i].ignored &&
				      complaints == cases[i].malformed,
			      "\"%s\"", cases[i].text);
		free(list.xids.values);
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
		gpus_add_event(gpus, &(struct gpu_event){ "GPU-a", GPU_XID, 95, { id, 0 } }, now());
	ck_assert_uint_eq(alarms_after(0), 2 * MAX_INSTANCES + 1);
	stop();
}

/* The alarms after one more look. */
static size_t look(void)
{
	observed.state.read_at = ++sim.now;
	observe(GPU_WATCHING, false);
	return alarms_after(0);
}

static struct optional_u64 known(uint64_t value)
{
	return (struct optional_u64){ value, true };
}

static void add_xid(uint32_t xid, struct gpu_part part)
{
	gpus_add_event(gpus, &(struct gpu_event){ "GPU-a", GPU_XID, xid, part }, now());
}

START_TEST(a_slowdown_begins_and_ends_with_two_looks_in_a_row)
{
	static const char slowed[] = "1010110100", alarms[] = "0000011110";

	start(COVERAGE_WATCHED);
	for (size_t i = 0; slowed[i]; i++) {
		observed.state.slowdown =
			known(slowed[i] == '1' ? SLOWDOWN_THERMAL : SLOWDOWN_NONE);
		ck_assert_uint_eq(look(), alarms[i] == '1');
		/* Each event brings the last look again. */
		observe(GPU_WATCHING, false);
		ck_assert_uint_eq(alarms_after(0), alarms[i] == '1');
	}
	stop();
}

START_TEST(an_xid_contains_its_own_errors_in_either_order_and_no_others)
{
	start(COVERAGE_WATCHED);
	observed.state.uncorrected_ecc = known(0);
	look();
	add_xid(XID_CONTAINED, WHOLE_GPU);
	observed.state.uncorrected_ecc = known(2);
	ck_assert_uint_eq(look() + look(), 0);
	observed.state.uncorrected_ecc = known(3);
	ck_assert_uint_eq(look(), 0);
	add_xid(XID_CONTAINED, WHOLE_GPU);
	ck_assert_uint_eq(look() + look(), 0);
	/* After a reset, what was contained before excuses nothing. */
	observed.state.uncorrected_ecc = known(1);
	look();
	ck_assert_uint_eq(look(), 1);
	add_xid(XID_CONTAINED, WHOLE_GPU);
	ck_assert_uint_eq(look() + look(), 2);
	stop();
}

START_TEST(nvlinks_get_hold_down_to_train)
{
	start(COVERAGE_WATCHED);
	observed.state.active_nvlinks = known(18);
	look();
	observed.state.active_nvlinks = known(0);
	look();
	ck_assert_uint_eq(alarms_after(29 * SECONDS), 0);
	ck_assert_uint_eq(alarms_after(1 * SECONDS), 1);
	stop();
}

START_TEST(a_missing_gpu_alarms_after_hold_down)
{
	start(COVERAGE_WATCHED);
	struct gpu_reading reading = { .status = GPU_WATCHING, .gpus = &observed, .gpu_count = 1 };

	TEXT_COPY(observed.identity.pci_address, "0000:1b:00.0");
	reading.bus =
		(struct gpu_bus){ 2, { { "0000:1b:00.0", false }, { "0000:1c:00.0", false } } };
	gpus_observe(gpus, &reading);
	ck_assert_uint_eq(alarms_after(29 * SECONDS), 0);
	ck_assert_uint_eq(alarms_after(1 * SECONDS), 1);
	stop();
}

START_TEST(the_longest_text_keeps_its_advice)
{
	for (uint32_t xid = 0; xid < 200; xid++) {
		start(COVERAGE_WATCHED);
		TEXT_COPY(observed.identity.uuid, "GPU-5ca1ab1e-0000-4000-8000-000000000000");
		TEXT_COPY(observed.identity.pci_address, "10000:1b:00.0");
		look();
		struct gpu_event event = { .kind = GPU_XID, .xid = xid, .part = { 14, 6 } };

		TEXT_COPY(event.uuid, observed.identity.uuid);
		gpus_add_event(gpus, &event, now());
		event.xid = 999;
		gpus_add_event(gpus, &event, now());
		size_t count = alarms_after(0);
		struct alarm *alarms = alarms_copy(host_alarms(sim.host), &count);

		ck_assert_uint_lt(strlen(alarms[count - 1].finding.text), TEXT_SIZE - 1);
		free(alarms);
		stop();
	}
}

void add_tests(TCase *tests)
{
	tcase_add_test(tests, policy_reads_as_in_the_device_plugin);
	tcase_add_test(tests, retries_slow_down_and_recover);
	tcase_add_test(tests, hold_down_covers_a_start_and_a_slow_call_but_no_failure);
	tcase_add_test(tests, events_of_no_known_gpu_alarm_longer_each_time);
	tcase_add_test(tests, odd_instance_ids_add_no_alarms_without_end);
	tcase_add_test(tests, a_slowdown_begins_and_ends_with_two_looks_in_a_row);
	tcase_add_test(tests, an_xid_contains_its_own_errors_in_either_order_and_no_others);
	tcase_add_test(tests, nvlinks_get_hold_down_to_train);
	tcase_add_test(tests, a_missing_gpu_alarms_after_hold_down);
	tcase_add_test(tests, the_longest_text_keeps_its_advice);
}
