#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "config/settings.h"
#include "unit.h"

static struct settings *settings;
static struct error error;

static bool load(const char *text, const char *flag_key, const char *flag_value)
{
	struct flag flag = { flag_key, flag_value };
	struct settings_source source = { "x.conf", &flag, flag_key != NULL };
	char *copy = xstrdup(text);

	settings = settings_parse(&source, copy, strlen(copy), &error);
	free(copy);
	return settings != NULL;
}

static void release(void)
{
	settings_release(settings);
}

/* clang-format off */
static const char *const spellings[] = {
	"link-interval 1500ms\n",
	"link-interval 1.5 s",
	"\xef\xbb\xbflink-interval 1.5\r\n",
	"# caf\xe9 isn't UTF-8\rLINK_INTERVAL\t=\t\"1.5s\"  # why\r",
	"link-interval='1.5 S' ; why\n\n",
	"  Link-Interval: \u201c1.5\u00a0s\u201d",
	"link-interval 9\nlink-interval=1500 ms",
};

static const struct {
	const char *text, *message;
} mistakes[] = {
	{ "\n\ntreshold x off", "x.conf:3: unknown setting \"treshold\"; did you mean \"threshold\"?" },
	{ "lifespan", "x.conf:1: lifespan needs a value" },
	{ "lifespan 1,5s", "\"1,5s\" is not a duration" },
	{ "link-interval 0", "not between 10ms and 24h" },
	{ "sysfs \"/a", "a quote is not closed" },
	{ "device-exclude (", "bad pattern \"(\"" },
	{ "agentx udp:localhost:705", "not a path, unix:PATH or tcp:HOST:PORT" },
	{ "threshold symbol_error", "write COUNTER LIMIT/WINDOW" },
	{ "threshold symbol_error 10", "not COUNT/DURATION" },
	{ "threshold symbol_error 10/1m critcal", "did you mean \"critical\"" },
	{ "threshold symbol_error 10/1m mlx5_0 critical", "join several with |" },
	{ "ignore-ports mlx5_0, mlx5_1", "join several with |" },
	{ "threshold symbol_error 5/1 hr", "is no unit" },
	{ "threshold symbol_error 10/1 minute", "minute" },
	{ "flap 0/1m", "not between 1 and" },
	{ "expect-speed 400", "is not a speed" },
	{ "expect-ports -1", "not a whole number" },
	{ "health-disable link,flop", "\"flop\" is no alarm kind" },
	{ "fabric-routes /a", "set both" },
	{ "gpu \033[2J", "\"?[2J\" is neither on nor off" },
};

/* The limits in force for symbol_error on mlx5_0/1 and on mlx5_1/1. */
static const struct {
	const char *file, *flag, *limits;
} threshold_cases[] = {
	{ "", NULL, " 120 600; 120 600;" },
	{ "threshold symbol_error 5 / 2 m", NULL, " 5; 5;" },
	{ "threshold = \"symbol_error 5/1m CRITICAL _1/\"", NULL, " 120 600; 5;" },
	{ "threshold symbol_error 5/1m\nthreshold symbol_error 9/1m critical", NULL, " 5 9; 5 9;" },
	{ "threshold symbol_error 5/1m\nthreshold symbol_error 5/60s", NULL, " 5; 5;" },
	{ "threshold symbol_error off", NULL, ";;" },
	{ "threshold symbol_error 5/1m\nthreshold symbol_error off 'mlx5_0'", NULL, "; 5;" },
	{ "threshold symbol_error 5/1m", "symbol_error 7/1m mlx5_1", " 5; 7;" },
};
/* clang-format on */

START_TEST(a_file_as_people_type_it_means_the_same)
{
	ck_assert_msg(load(spellings[_i], NULL, NULL), "%s", error.text);
	ck_assert_int_eq(settings->link_interval, 1500);
}
END_TEST

START_TEST(a_mistake_is_named)
{
	ck_assert(!load(mistakes[_i].text, NULL, NULL));
	ck_assert_msg(strstr(error.text, mistakes[_i].message), "%s", error.text);
}
END_TEST

START_TEST(a_threshold_replaces_what_is_below_it_on_its_ports)
{
	const char *flag = threshold_cases[_i].flag;
	char limits[64] = "";

	ck_assert_msg(load(threshold_cases[_i].file, flag ? "threshold" : NULL, flag), "%s",
		      error.text);
	for (int port = 0; port < 2; port++) {
		const struct thresholds *all = &settings->thresholds;

		for (const struct threshold *rule = all->rules; rule < all->rules + all->count;
		     rule++)
			if (text_equal(rule->counter, "symbol_error") &&
			    threshold_applies(all, rule, port ? "mlx5_1/1" : "mlx5_0/1"))
				TEXT_APPEND(limits, " %u", (unsigned)rule->limit.count);
		TEXT_APPEND(limits, ";");
	}
	ck_assert_str_eq(limits, threshold_cases[_i].limits);
}
END_TEST

START_TEST(patterns_add_up_and_a_flag_replaces_them)
{
	ck_assert(load("device-include ^a\ndevice-include ^b\ndevice-exclude 1", "device-exclude",
		       "2#"));
	ck_assert(filter_passes(&settings->devices, "a1"));
	ck_assert(filter_passes(&settings->devices, "b"));
	ck_assert(!filter_passes(&settings->devices, "b2#"));
	ck_assert(!filter_passes(&settings->devices, "c"));
}
END_TEST

START_TEST(a_runaway_pattern_gives_up)
{
	/* Both names would match in the end, and within PCRE2's own limit. */
	ck_assert(load("ignore-ports ^(a|a?)+$|/1", NULL, NULL));
	ck_assert(pattern_matches(settings->ignore_ports, "aaaa/1"));
	ck_assert(!pattern_matches(settings->ignore_ports, "aaaaaaaaaaaaaaaaaa/1"));
}
END_TEST

START_TEST(a_named_port_has_its_own_speed)
{
	ck_assert(load("expect-speed 2.5 Gb/s bond\nexpect-speed 400G", NULL, NULL));
	ck_assert_uint_eq(settings_expected_speed(settings, "mlx5_bond_0/1"), 2500);
	ck_assert_uint_eq(settings_expected_speed(settings, "mlx5_0/1"), 400000);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_checked_fixture(tests, NULL, release);
	tcase_add_loop_test(tests, a_file_as_people_type_it_means_the_same, 0, COUNT_OF(spellings));
	tcase_add_loop_test(tests, a_mistake_is_named, 0, COUNT_OF(mistakes));
	tcase_add_loop_test(tests, a_threshold_replaces_what_is_below_it_on_its_ports, 0,
			    COUNT_OF(threshold_cases));
	tcase_add_test(tests, patterns_add_up_and_a_flag_replaces_them);
	tcase_add_test(tests, a_runaway_pattern_gives_up);
	tcase_add_test(tests, a_named_port_has_its_own_speed);
}
