#include <errno.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cli/ctl/commands.h"
#include "cli/ctl/output.h"

static const struct command {
	const char *name;
	const char *usage; /* of its arguments */
	size_t min_arguments, max_arguments;
	int (*run)(const struct options *options);
	const char *help;
} commands[] = {
	/* clang-format off */
	{ "status",    "[NAME]", 0, 1, run_status,    "health and alarms, or all about a port, device or GPU" },
	{ "top",       "",       0, 0, run_top,       "live traffic, waits, retries, pause and errors" },
	{ "check",     "",       0, 0, run_check,     "whether the host is fit for a job, as exit status 0 to 3" },
	{ "alarms",    "",       0, 0, run_alarms,    "active alarms and recent events" },
	{ "silence",   "DURATION [PATTERN]", 1, 2, run_silence, "hold back raises, as for maintenance" },
	{ "unsilence", "[SILENCE]", 0, 1, run_unsilence, "end a silence by its id or pattern, or all" },
	{ "baseline",  "",       0, 0, run_baseline,  "print the expect-* settings that describe this host" },
	{ "doctor",    "",       0, 0, run_doctor,    "find out why a walk is empty or traps don't come" },
	{ "test-trap", "",       0, 0, run_test_trap, "send rdmaTestNotification to the NOC" },
	{ "clear",     "ALARM",  1, 1, run_clear,     "end a latched alarm, by its id or its entity" },
	{ "repaired",  "NAME",   1, 1, run_repaired,  "end a port's, device's or GPU's alarms on past errors" },
	{ "forget",    "NAME",   1, 1, run_forget,    "drop a retired device or port, and its expectations" },
	{ "release-gpus", "[TIME]", 0, 1, run_release_gpus, "let go of the GPUs for a reset; default 5m" },
	{ "capture",   "[FILE]", 0, 1, run_capture,   "archive this host's RDMA sysfs for a bug report" },
	/* clang-format on */
};

static struct options options = { .interval = 1 * SECONDS };
static struct command_line line;

static struct program_flag flags[] = {
	/* clang-format off */
	{ "json",         "print JSON",                                  NULL,                .on = &options.json },
	{ "timeout",      "how long to wait for an answer; default 10s, check 4s", NULL,      .duration = &options.timeout },
	{ "ignore",       "kinds of alarm that don't count",             "check",             .text = &options.ignore, "KINDS" },
	{ "watch",        "keep it live",                                "status",            .on = &options.watch },
	{ "interval",     "how often it renews; default 1s",             "status, top",       .duration = &options.interval },
	{ "since",        "what rose since this earlier status --json",  "status",            .text = &options.since, "FILE" },
	{ "count",        "stop after so many reports",                  "top",               .text = &options.count, "NUMBER" },
	{ "all",          "every event in the log",                      "alarms",            .on = &options.all },
	{ "kind",         "only these kinds of alarm",                   "silence",           .text = &options.kinds, "KINDS" },
	{ "reason",       "why, for whoever sees it",                    "silence",           .text = &options.reason, "TEXT" },
	{ "snmpd-config", "snmpd's own settings",                        "doctor, test-trap", .text = &options.snmpd_config, "FILE" },
	{ "anonymize",    "replace GUIDs, addresses, host names",        "capture",           .on = &options.anonymize },
	{ "config",       "the daemon's settings; default " DEFAULT_SETTINGS_FILE, NULL,      .text = &line.source.file, "FILE" },
	/* clang-format on */
};

static void print_help(void)
{
	char usage[40];

	puts("Usage: rdma-snmpctl COMMAND [OPTION]...\n"
	     "Shows what rdma-snmpd sees, and why SNMP doesn't.\n");
	FOR_EACH (at, commands, COUNT_OF(commands)) {
		TEXT_FORMAT(usage, "%s %s", at->name, at->usage);
		if (strlen(usage) > 20)
			printf("  %s\n%23s%s\n", usage, "", at->help);
		else
			printf("  %-20s %s\n", usage, at->help);
	}
	putchar('\n');
	FOR_EACH (at, flags, COUNT_OF(flags)) {
		TEXT_FORMAT(usage, "--%s %s", at->name,
			    at->duration ? "DURATION"
			    : at->text	 ? at->text_name
					 : "");
		printf("  %-20s %s%s%s\n", usage, at->commands ? at->commands : "",
		       at->commands ? ": " : "", at->help);
	}
	puts("  --help, --version\n"
	     "\n"
	     "Every setting is also a flag, as for the daemon: --state-dir, --sysfs, --agentx\n"
	     "and the others in rdma-snmp.conf(5). See rdma-snmpctl(1).");
}

static const struct command *find_command(const char *word, struct error *error)
{
	const struct command *nearest = commands;

	FOR_EACH (at, commands, COUNT_OF(commands))
		if (text_distance(word, at->name) < text_distance(word, nearest->name))
			nearest = at;
	if (text_equal(word, nearest->name))
		return nearest;
	fail(error, "unknown command \"%.200s\"", word);
	if (text_distance(word, nearest->name) <= 2)
		TEXT_APPEND(error->text, "; did you mean \"%s\"?", nearest->name);
	return NULL;
}

static bool take_arguments(const struct command *command, struct error *error)
{
	for (size_t i = 1; i < line.word_count; i++) {
		if (i > command->max_arguments || !*line.words[i])
			return fail(error, "unexpected argument \"%.200s\"", line.words[i]);
		options.arguments[i - 1] = line.words[i];
	}
	return line.word_count > command->min_arguments ||
	       fail(error, "usage: rdma-snmpctl %s %s", command->name, command->usage);
}

static bool check_flags(const struct command *command, struct error *error)
{
	char list[TEXT_SIZE], name[NAME_SIZE];

	/* With its separators, so that one command's name can't match a part of another's. */
	TEXT_FORMAT(name, " %s,", command->name);
	FOR_EACH (at, flags, COUNT_OF(flags)) {
		if (!at->given || !at->commands)
			continue;
		TEXT_FORMAT(list, " %s,", at->commands);
		if (!strstr(list, name))
			return fail(error, "--%s is for %s only", at->name, at->commands);
	}
	if (options.snmpd_config && access(options.snmpd_config, F_OK) && errno == ENOENT)
		return fail(error, "--snmpd-config: %.200s: %s", options.snmpd_config,
			    strerror(ENOENT));
	return true;
}

/* NULL on a mistake. */
static const struct command *parse(int argc, char **argv, struct error *error)
{
	line = (struct command_line){ .flags = flags, .flag_count = COUNT_OF(flags) };
	if (!settings_parse_flags(&line, argc, argv, error))
		return NULL;
	if (!line.word_count) {
		fail(error, "a command is needed, such as status or doctor");
		return NULL;
	}
	const struct command *command = find_command(line.words[0], error);

	return command && take_arguments(command, error) && check_flags(command, error) ? command
											: NULL;
}

static bool load_settings(const struct settings_source *source, struct error *error)
{
	struct settings *settings = settings_load(source, error);

	if (!settings)
		return false;
	options.settings = settings;
	options.settings_file = settings_file(source);
	for (size_t i = 0; i < source->flag_count; i++)
		options.sysfs_given |= text_equal(source->flags[i].key, "sysfs");
	/* Otherwise a misspelt path would look like a host without ports. */
	if (options.sysfs_given && access(settings->sysfs, F_OK))
		return fail(error, "--sysfs: %.200s: %s", settings->sysfs, strerror(errno));
	return true;
}

/* Works without parsing, since check must exit with CHECK_UNKNOWN on a bad command line too. */
static bool is_check(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		FOR_EACH (at, commands, COUNT_OF(commands))
			if (text_equal(argv[i], at->name))
				return at->run == run_check;
	return false;
}

static int run(int argc, char **argv)
{
	struct error error;

	/* --help and --version work even if the rest of the command line is wrong. */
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
	bool checking = is_check(argc, argv);

	options.timeout = checking ? CHECK_TIMEOUT : 10 * SECONDS;
	const struct command *command = parse(argc, argv, &error);

	if (command && checking)
		check_start_timer(&options);
	if (command && load_settings(&line.source, &error))
		return command->run(&options);
	if (checking)
		return check_unknown(&options, error.text);
	print_error("%s", error.text);
	if (!command)
		fputs("See rdma-snmpctl --help.\n", stderr);
	return EXIT_BAD_INPUT;
}

int main(int argc, char **argv)
{
	int status = run(argc, argv);

	if (!fflush(stdout) && !ferror(stdout))
		return status;
	print_error("cannot write the output: %s", strerror(errno));
	return is_check(argc, argv) ? CHECK_UNKNOWN : EXIT_FAILED;
}
