/* The rules on cards, on simulated time. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/intern.h"
#include "base/text.h"
#include "health/card/cards.h"
#include "state/format.h"
#include "unit.h"

#define FUNCTIONS 3
#define GEN5 32000

/* Two functions of one card, and a second card below the same switch. */
static const char *const addresses[FUNCTIONS] = { "0000:18:00.0", "0000:18:00.1", "0000:19:00.0" };

static struct function {
	uint32_t index;
	struct device_info info;
	struct link link;
	struct card_reading reading;
	struct reporter reporter;
	struct sensor sensor;
	bool is_silent;
} functions[FUNCTIONS];

static struct settings *settings;
static struct host *host;
static struct cards *cards;
static struct moment now;

static void start_agent(const char *text, const struct saved_state *saved)
{
	struct error error;
	char *copy = xstrdup(text);

	settings = settings_parse(&(struct settings_source){ 0 }, copy, strlen(copy), &error);
	ck_assert_msg(settings, "%s", error.text);
	free(copy);
	host = host_create(settings, saved, now);
	cards = cards_create(host);
	cards_configure(cards, settings);
	for (struct function *at = functions; at < functions + FUNCTIONS; at++) {
		struct attachment attachment = { at->info.name, &at->info, 0 };

		host_attach(host, &attachment, 1, now);
		at->index = attachment.index;
	}
}

static void stop(void)
{
	cards_destroy(cards);
	host_destroy(host);
	settings_release(settings);
}

static void make_function(struct function *function, size_t number)
{
	const struct pcie_mode full = { GEN5, 16 };
	struct pcie_reading *pcie = &function->reading.pcie;

	*function = (struct function){
		.info = unknown_device,
		.link = { STATE_ACTIVE, PHYS_LINK_UP, 400000, 4, 1, 1 },
		.reading = { .pcie = { .links = { { "", full, full },
						  { "0000:16:00.0", full, full } },
				       .link_count = 2,
				       .own_best = full },
			     .reporters_known = true,
			     .reporters = &function->reporter,
			     .reporter_count = 1,
			     .sensors = &function->sensor,
			     .sensor_count = 1 },
		.reporter = { .name = intern("fw") },
		.sensor = { intern("asic"), true, 55000, ABSENT, 105000 },
	};
	TEXT_FORMAT(function->info.name, "mlx5_%zu", number);
	TEXT_FORMAT(function->info.key, PCI_KEY "%s", addresses[number]);
	TEXT_COPY(function->info.pci_address, addresses[number]);
	TEXT_COPY(function->info.firmware, "28.43.1014");
	TEXT_COPY(pcie->links[0].address, addresses[number & 2]);
	pcie->errors[END_FUNCTION] = pcie->errors[END_BRIDGE] =
		(struct aer_totals){ .known = { true, true, true }, .counts = { 9000, 5, 1 } };
	TEXT_COPY(pcie->errors[END_FUNCTION].address, addresses[number]);
	TEXT_FORMAT(pcie->errors[END_BRIDGE].address, "0000:17:%02zx.0", number & 2);
}

static void start(const char *text)
{
	now = (struct moment){ 1000 * SECONDS, 1000 };
	for (size_t i = 0; i < FUNCTIONS; i++)
		make_function(&functions[i], i);
	start_agent(text, &(struct saved_state){ 0 });
}

static void restart(void)
{
	struct saved_state saved = { 0 };

	host_save(host, &saved);
	stop();
	start_agent("", &saved);
	saved_state_clear(&saved);
}

static void sample(struct function *function)
{
	struct port_reading port = { .number = 1, .info = unknown_port, .link = function->link };
	struct port_reading *ports = &port;
	struct device_reading device = { .level = READ_IDENTITY,
					 .status = DEVICE_PRESENT,
					 .info = function->info,
					 .ports = &ports,
					 .port_count = 1 };

	host_observe(host, function->index, &device, true, now);
	cards_update(cards);
	function->reading.read_at = function->reading.pcie.read_at = now.monotonic;
	if (!function->is_silent)
		cards_observe(cards, function->index, &function->reading);
}

/* What was sent meanwhile of the cards' kinds, as "+pcie mlx5_0 warning, -pcie mlx5_0 ok". */
static const char *run(msec_t duration)
{
	static char events[TEXT_SIZE];
	struct outbox *outbox = &host_alarms(host)->outbox;

	*events = '\0';
	for (msec_t end = now.monotonic + duration; now.monotonic < end;) {
		now.monotonic += 10 * SECONDS;
		for (size_t i = 0; i < FUNCTIONS; i++)
			sample(&functions[i]);
		host_check(host, &(struct schedule){ .now = now });
		for (const struct event *event; (event = outbox_next(outbox));
		     outbox_accepted(outbox))
			if (event->finding.key.scope == SCOPE_DEVICE)
				TEXT_APPEND(events, "%s%c%s %s %s", *events ? ", " : "",
					    event->type == EVENT_RAISE ? '+' : '-',
					    alarm_kind_name(event->finding.key.kind),
					    event->finding.entity,
					    health_name(event->finding.severity));
	}
	return events;
}

static void expect(msec_t duration, const char *events)
{
	const char *got = run(duration);

	ck_assert_str_eq(got, events);
}

START_TEST(two_functions_have_one_alarm_for_each_fault)
{
	start("expect-firmware 28.43.1014");
	expect(1 * MINUTES, "");
	for (struct function *at = functions; at < functions + 2; at++) {
		at->reading.pcie.links[0].now.width = 8;
		at->reading.pcie.errors[END_FUNCTION].counts[AER_FATAL]++;
		at->reporter = (struct reporter){ at->reporter.name, true, 1, 0 };
		at->sensor.temperature = 105000;
		TEXT_COPY(at->info.firmware, "28.39.1002");
	}
	expect(5 * MINUTES,
	       "+pcie mlx5_0 warning, +pcie mlx5_0 critical, +firmware mlx5_0 critical, "
	       "+heat mlx5_0 critical, +firmware mlx5_0 warning");
	stop();
}
END_TEST

START_TEST(a_fault_of_the_second_function_alone_is_found)
{
	start("expect-firmware 28.43.1014\nexpect-firmware 1.0 mlx5_1");
	expect(20 * SECONDS, "");
	expect(1 * MINUTES, "+firmware mlx5_0 warning");
	functions[1].reading.pcie.errors[END_FUNCTION].counts[AER_NONFATAL]++;
	expect(9 * MINUTES, "+pcie mlx5_0 warning");
	expect(2 * MINUTES, "-pcie mlx5_0 ok");
	functions[1].reading.pcie.errors[END_FUNCTION].counts[AER_FATAL]++;
	expect(1 * MINUTES, "+pcie mlx5_0 critical");
	ck_assert(host_repaired(host, "mlx5_0", now));
	functions[1].reading.pcie.errors[END_FUNCTION].counts[AER_FATAL]++;
	expect(1 * MINUTES, "-pcie mlx5_0 ok");
	stop();
}
END_TEST

START_TEST(an_ignored_function_leaves_the_alarms_to_the_next)
{
	start("ignore-ports mlx5_0/");
	for (struct function *at = functions; at < functions + 2; at++)
		at->sensor.temperature = 100000;
	expect(1 * MINUTES, "+heat mlx5_1 warning");
	stop();
}
END_TEST

START_TEST(each_kind_can_be_turned_off)
{
	start("health-disable pcie,firmware,heat\nexpect-firmware 1.0");
	expect(1 * MINUTES, "");
	functions->reading.pcie.links[0].now.width = 8;
	functions->reading.pcie.errors[END_FUNCTION].counts[AER_FATAL]++;
	functions->reporter.in_error = true;
	functions->sensor.temperature = 105000;
	expect(5 * MINUTES, "");
	stop();
}
END_TEST

START_TEST(a_shared_uplink_is_one_alarm)
{
	start("");
	for (size_t i = 0; i < FUNCTIONS; i++)
		functions[i].reading.pcie.links[1].now.speed = 8000;
	expect(20 * SECONDS, "");
	expect(5 * MINUTES, "+pcie mlx5_0 warning");
	stop();
}
END_TEST

START_TEST(corrected_errors_alarm_only_above_their_limit)
{
	start(_i ? "threshold pcie_corrected_errors 100/1m" : "");
	for (int i = 0; i < 4; i++) {
		/* Both functions read the bridge, whose errors still count once. */
		for (struct function *at = functions; at < functions + 2; at++)
			at->reading.pcie.errors[END_BRIDGE].counts[AER_CORRECTED] += 70;
		expect(10 * SECONDS, _i && i == 2 ? "+pcie mlx5_0 warning" : "");
	}
	stop();
}
END_TEST

START_TEST(a_lesser_slot_alarms_only_if_the_port_needs_more)
{
	struct pcie_link *link = &functions[2].reading.pcie.links[0];

	start("health-disable speed");
	link->now.speed = link->best.speed = 16000;
	functions[2].link.speed = 200000;
	expect(5 * MINUTES, "");
	functions[2].link.speed = 400000;
	expect(10 * SECONDS, "+pcie mlx5_2 warning");
	functions[2].link = (struct link){ .state = STATE_DOWN };
	expect(1 * MINUTES, "");
	restart();
	expect(1 * MINUTES, "");
	functions[2].link = (struct link){ STATE_ACTIVE, PHYS_LINK_UP, 200000, 4, 1, 1 };
	expect(10 * SECONDS, "-pcie mlx5_2 ok");
	/* A card that is built narrower than its port is as good as it can be. */
	functions[2].link.speed = 400000;
	functions[2].reading.pcie.own_best = link->best;
	expect(1 * MINUTES, "");
	stop();
}
END_TEST

START_TEST(a_firmware_that_recovers_is_a_warning_for_an_hour)
{
	struct reporter *reporter = &functions[2].reporter;

	start("");
	reporter->errors = reporter->recoveries = 3;
	functions[0].reporter = (struct reporter){ intern("tx"), true, 1, 0 };
	expect(1 * MINUTES, "");
	reporter->in_error = true;
	reporter->errors++;
	expect(1 * MINUTES, "+firmware mlx5_2 critical");
	functions[2].reading.reporters_known = false;
	functions[2].reading.reporter_count = 0;
	expect(1 * MINUTES, "");
	functions[2].reading.reporters_known = true;
	functions[2].reading.reporter_count = 1;
	reporter->in_error = false;
	expect(50 * MINUTES, "-firmware mlx5_2 ok, +firmware mlx5_2 warning");
	expect(10 * MINUTES, "-firmware mlx5_2 ok");
	reporter->errors = 0; /* the driver was reloaded */
	expect(1 * MINUTES, "");
	stop();
}
END_TEST

START_TEST(heat_does_not_chatter_at_a_limit)
{
	static const struct {
		int32_t degrees;
		const char *events;
	} steps[] = {
		{ 94, "" },
		{ 95, "+heat mlx5_2 warning" },
		{ 92, "" },
		{ 104, "" },
		{ 105, "+heat mlx5_2 critical" },
		{ 102, "" },
		{ 101, "+heat mlx5_2 warning" },
		{ 91, "-heat mlx5_2 ok" },
	};

	start("heat-margin 10");
	for (size_t i = 0; i < COUNT_OF(steps); i++) {
		functions[2].sensor.temperature = steps[i].degrees * MILLIDEGREES;
		expect(1 * MINUTES, steps[i].events);
	}
	stop();
}
END_TEST

START_TEST(alarms_outlast_a_restart_and_a_hang)
{
	start("");
	expect(1 * MINUTES, "");
	functions[1].sensor.temperature = 101000;
	functions[1].reporter.errors++;
	functions[0].reading.pcie.links[0].now.width = 4;
	expect(10 * SECONDS,
	       "+pcie mlx5_0 warning, +firmware mlx5_0 warning, +heat mlx5_0 warning");
	restart();
	functions[1].is_silent = true;
	expect(1 * MINUTES, "");
	cards_observe_hang(cards, functions[1].index);
	expect(1 * MINUTES, "");
	functions[1].is_silent = false;
	expect(1 * MINUTES, "");
	stop();
}
END_TEST

static struct health unread(void)
{
	struct health unknown = { 0 };

	cards_report_unread(cards, &unknown);
	return unknown;
}

START_TEST(a_card_is_unknown_until_its_first_reading)
{
	start(_i ? "health-disable pcie,firmware,heat" : "");
	functions[1].is_silent = true;
	expect(1 * SECONDS, "");
	ck_assert_str_eq(unread().reason, _i ? "" : "mlx5_1: its card has not been read yet");
	functions[1].is_silent = false;
	expect(10 * SECONDS, "");
	ck_assert(!unread().level);
	stop();
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_card_is_unknown_until_its_first_reading, 0, 2);
	tcase_add_test(tests, two_functions_have_one_alarm_for_each_fault);
	tcase_add_test(tests, a_fault_of_the_second_function_alone_is_found);
	tcase_add_test(tests, an_ignored_function_leaves_the_alarms_to_the_next);
	tcase_add_test(tests, each_kind_can_be_turned_off);
	tcase_add_test(tests, a_shared_uplink_is_one_alarm);
	tcase_add_loop_test(tests, corrected_errors_alarm_only_above_their_limit, 0, 2);
	tcase_add_test(tests, a_lesser_slot_alarms_only_if_the_port_needs_more);
	tcase_add_test(tests, a_firmware_that_recovers_is_a_warning_for_an_hour);
	tcase_add_test(tests, heat_does_not_chatter_at_a_limit);
	tcase_add_test(tests, alarms_outlast_a_restart_and_a_hang);
}
