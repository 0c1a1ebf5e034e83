#include <malloc.h>
#include <signal.h>

#include "base/alloc.h"
#include "base/log.h"
#include "collect/settings_check.h"
#include "monitor.h"

static void print_help(void)
{
	puts("Usage: rdma-snmpd [--config FILE] [--KEY VALUE]...\n"
	     "Serves this host's RDMA ports over SNMP, and sends traps when they fail.\n"
	     "\n"
	     "  --config FILE                   settings; default " DEFAULT_SETTINGS_FILE "\n"
	     "  --check-config                  check them, show what patterns match, and exit\n"
	     "  --help, --version\n"
	     "\n"
	     "Every setting is also a flag, which wins over the file; see rdma-snmp.conf(5).");
	settings_print_flags(stdout);
}

/*
 * SIGHUP asks for a reload, but its default action ends the process. Blocked, it waits until the
 * monitor's signalfd takes it. SIGTERM is left alone, so that it can still end a start that hangs.
 */
static void block_sighup(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);
}

static void print_warning(void *context, const char *line)
{
	(void)context;
	fflush(stdout);
	log_warning("%s", line);
}

static void print_matches(void *context, const char *line)
{
	(void)context;
	puts(line);
}

static void review_snmp_config(const struct snmp_config *config)
{
	const struct snmp_line *dependent = snmp_config_dependent_sink(config);

	if (config->is_world_readable)
		log_warning("every user can read the secrets in %s; chmod o-r it", config->file);
	if (dependent)
		log_warning(DEPENDENT_SINK_WARNING, config->file, dependent->number);
}

int main(int argc, char **argv)
{
	static bool help, version, check_only;
	static struct command_line line;
	static struct program_flag flags[] = {
		{ "config", .text = &line.source.file },
		{ "check-config", .on = &check_only },
		{ "help", .on = &help },
		{ "version", .on = &version },
	};
	struct error error;

	block_sighup();
	line = (struct command_line){ .flags = flags, .flag_count = COUNT_OF(flags) };
	bool ok = settings_parse_flags(&line, argc, argv, &error);

	if (help) {
		print_help();
		return EXIT_FINE;
	}
	if (version) {
		puts("rdma-snmpd " PACKAGE_VERSION);
		return EXIT_FINE;
	}
	if (line.word_count)
		ok = fail(&error, "unexpected argument \"%.200s\"", line.words[0]);
	if (!ok) {
		log_error("rdma-snmpd: %s", error.text);
		log_error("See rdma-snmpd --help.");
		return EXIT_BAD_INPUT;
	}
	struct settings *settings = settings_load(&line.source, &error);
	struct snmp_config *snmp_config = NULL;

	if (settings && settings->listen)
		snmp_config = snmp_config_load(settings->snmp_config, &error);
	if (!settings || (settings->listen && !snmp_config)) {
		log_error("%s", error.text);
		settings_release(settings);
		return EXIT_BAD_INPUT;
	}
	if (snmp_config)
		review_snmp_config(snmp_config);
	if (check_only) {
		snmp_config_free(snmp_config);
		settings_check(settings,
			       (struct review){ .warn = print_warning, .matches = print_matches });
		settings_release(settings);
		puts("The settings are valid.");
		return EXIT_FINE;
	}
#ifdef M_ARENA_MAX
	/* Reader threads come and go, and glibc would keep a heap of its own for each. */
	mallopt(M_ARENA_MAX, 1);
#endif
	return monitor_run(&line.source, settings, snmp_config);
}
