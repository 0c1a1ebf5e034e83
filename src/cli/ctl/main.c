#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"
#include "cli/ctl/commands.h"
#include "cli/ctl/output.h"

#define FIELD(name) offsetof(struct options, name)

static const struct command {
	const char *name, *argument;
	bool argument_is_optional;
	int (*run)(const struct options *options);
	const char *help;
} commands[] = {
	/* clang-format off */
	{ "status",    NULL,    false, run_status,    "each port's state, speed, rates, errors and health" },
	{ "alarms",    NULL,    false, run_alarms,    "active alarms and recent events" },
	{ "doctor",    NULL,    false, run_doctor,    "find out why a walk is empty or traps don't come" },
	{ "test-trap", NULL,    false, run_test_trap, "send rdmaTestNotification through snmpd" },
	{ "clear",     "ALARM", false, run_clear,     "end a latched alarm, by its id or its entity" },
	{ "forget",    "NAME",  false, run_forget,    "drop a retired device or port, and its expectations" },
	{ "capture",   "FILE",  true,  run_capture,   "archive this host's RDMA sysfs for a bug report" },
	/* clang-format on */
};

enum option_type {
	SWITCH,
	DURATION,
	PATH,
};

static const char *const value_names[] = {
	[SWITCH] = "", [DURATION] = "DURATION", [PATH] = "FILE"
};

static const struct option {
	const char *name;
	enum option_type type;
	size_t field;
	const char *commands; /* that take it; NULL for all */
	const char *help;
} known_options[] = {
	/* clang-format off */
	{ "--json",         SWITCH,   FIELD(json),         NULL,                "print JSON" },
	{ "--timeout",      DURATION, FIELD(timeout),      NULL,                "how long to wait for an answer; default 10s" },
	{ "--watch",        SWITCH,   FIELD(watch),        "status",            "keep it live" },
	{ "--interval",     DURATION, FIELD(interval),     "status",            "how often --watch renews; default 1s" },
	{ "--all",          SWITCH,   FIELD(all),          "alarms",            "every event in the log" },
	{ "--snmpd-config", PATH,     FIELD(snmpd_config), "doctor, test-trap", "snmpd's own settings" },
	{ "--anonymize",    SWITCH,   FIELD(anonymize),    "capture",           "replace GUIDs, addresses, host names" },
	/* clang-format on */
};

struct arguments {
	const struct command *command;
	bool given[COUNT_OF(known_options)];
	struct options options;
	struct settings_source source;
};

static void print_help(void)
{
	char usage[40];

	puts("Usage: rdma-snmpctl COMMAND [OPTION]...\n"
	     "Shows what rdma-snmpd sees, and why SNMP doesn't.\n");
	for (const struct command *at = commands; at < commands + COUNT_OF(commands); at++) {
		TEXT_FORMAT(usage, at->argument_is_optional ? "%s [%s]" : "%s %s", at->name,
			    at->argument ? at->argument : "");
		printf("  %-20s %s\n", usage, at->help);
	}
	putchar('\n');
	for (size_t i = 0; i < COUNT_OF(known_options); i++) {
		const struct option *at = &known_options[i];

		TEXT_FORMAT(usage, "%s %s", at->name, value_names[at->type]);
		printf("  %-20s %s%s%s\n", usage, at->commands ? at->commands : "",
		       at->commands ? ": " : "", at->help);
	}
	puts("  --config FILE        the daemon's settings; default " DEFAULT_SETTINGS_FILE "\n"
	     "  --help, --version\n"
	     "\n"
	     "Every setting is also a flag, as for the daemon: --state-dir, --sysfs, --agentx\n"
	     "and the others in rdma-snmp.conf(5). See rdma-snmpctl(1).");
}

static bool set_option(const struct option *option, const char *value, struct options *options,
		       struct error *error)
{
	void *field = (char *)options + option->field;
	msec_t *duration = field;

	if ((option->type == SWITCH) != !value)
		return fail(error, value ? "%s takes no value" : "%s needs a value", option->name);
	if (option->type == SWITCH)
		*(bool *)field = true;
	else if (option->type == PATH && access(value, F_OK) && errno == ENOENT)
		return fail(error, "%s: %.200s: %s", option->name, value, strerror(ENOENT));
	else if (option->type == PATH)
		*(const char **)field = value;
	else if (!parse_duration(value, duration) || *duration < 10 || *duration > 24 * HOURS)
		return fail(error, "%s: \"%.200s\" is not a duration from 10ms to 24h",
			    option->name, value);
	return true;
}

static bool take_option(struct arguments *arguments, char **argv, int *next, struct error *error)
{
	const char *word = argv[*next];
	size_t length = strcspn(word, "=");

	for (size_t i = 0; i < COUNT_OF(known_options); i++) {
		const struct option *option = &known_options[i];
		const char *value = word[length] ? word + length + 1 : NULL;

		if (length != strlen(option->name) || !text_starts(word, option->name))
			continue;
		if (!value && option->type != SWITCH)
			value = argv[++*next];
		++*next;
		arguments->given[i] = true;
		return set_option(option, value, &arguments->options, error);
	}
	if (settings_take_flag(&arguments->source, argv, next, error))
		return true;
	for (size_t i = 0; i < COUNT_OF(known_options); i++)
		if (text_distance(word, known_options[i].name) <= 2)
			fail(error, "unknown option \"%s\"; did you mean \"%s\"?", word,
			     known_options[i].name);
	return false;
}

static bool take_word(struct arguments *arguments, const char *word, struct error *error)
{
	const struct command *nearest = commands;

	if (arguments->command) {
		if (!arguments->command->argument || arguments->options.argument || !*word)
			return fail(error, "unexpected argument \"%.200s\"", word);
		arguments->options.argument = word;
		return true;
	}
	for (const struct command *at = commands; at < commands + COUNT_OF(commands); at++)
		if (text_distance(word, at->name) < text_distance(word, nearest->name))
			nearest = at;
	arguments->command = nearest;
	if (text_equal(word, nearest->name))
		return true;
	fail(error, "unknown command \"%.200s\"", word);
	if (text_distance(word, nearest->name) <= 2)
		TEXT_APPEND(error->text, "; did you mean \"%s\"?", nearest->name);
	return false;
}

static bool parse(struct arguments *arguments, int argc, char **argv, struct error *error)
{
	for (int next = 1; next < argc;) {
		bool is_option = argv[next][0] == '-' && argv[next][1];

		if (!(is_option ? take_option(arguments, argv, &next, error)
				: take_word(arguments, argv[next++], error)))
			return false;
	}
	const struct command *command = arguments->command;

	if (!command)
		return fail(error, "a command is needed, such as status or doctor");
	if (command->argument && !command->argument_is_optional && !arguments->options.argument)
		return fail(error, "usage: rdma-snmpctl %s %s", command->name, command->argument);
	for (size_t i = 0; i < COUNT_OF(known_options); i++) {
		const struct option *option = &known_options[i];

		if (arguments->given[i] && option->commands &&
		    !strstr(option->commands, command->name))
			return fail(error, "%s is for %s only", option->name, option->commands);
	}
	return true;
}

static bool load_settings(const struct settings_source *source, struct options *options,
			  struct error *error)
{
	options->settings = settings_load(source, error);
	if (!options->settings)
		return false;
	options->settings_file = settings_file(source);
	for (size_t i = 0; i < source->flag_count; i++)
		options->sysfs_given |= text_equal(source->flags[i].key, "sysfs");
	/* A misspelt capture would pass for a host without ports. */
	if (options->sysfs_given && access(options->settings->sysfs, F_OK))
		return fail(error, "--sysfs: %.200s: %s", options->settings->sysfs,
			    strerror(errno));
	return true;
}

static int run(int argc, char **argv)
{
	static struct arguments arguments = {
		.options = { .timeout = 10 * SECONDS, .interval = 1 * SECONDS },
	};
	struct error error;

	for (int i = 1; i < argc; i++) {
		if (text_equal(argv[i], "--help") || text_equal(argv[i], "-h")) {
			print_help();
			return EXIT_FINE;
		}
		if (text_equal(argv[i], "--version")) {
			puts("rdma-snmpctl " PACKAGE_VERSION);
			return EXIT_FINE;
		}
	}
	if (!parse(&arguments, argc, argv, &error)) {
		print_error("%s", error.text);
		fputs("See rdma-snmpctl --help.\n", stderr);
		return EXIT_BAD_INPUT;
	}
	if (!load_settings(&arguments.source, &arguments.options, &error)) {
		print_error("%s", error.text);
		return EXIT_BAD_INPUT;
	}
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): fail() returns false */
	return arguments.command->run(&arguments.options);
}

int main(int argc, char **argv)
{
	int status = run(argc, argv);

	if (fflush(stdout) || ferror(stdout))
		return print_error("cannot write the output: %s", strerror(errno));
	return status;
}
