#include <malloc.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/text.h"
#include "monitor.h"

static void print_help(void)
{
	puts("Usage: rdma-snmpd [--config FILE] [--KEY VALUE]...\n"
	     "Serves this host's RDMA ports through snmpd, and sends traps when they fail.\n"
	     "\n"
	     "  --config FILE                   settings; default " DEFAULT_SETTINGS_FILE "\n"
	     "  --check-config                  check the settings and exit\n"
	     "  --help, --version\n"
	     "\n"
	     "Every setting is also a flag, which wins over the file; see rdma-snmp.conf(5).");
	settings_print_flags(stdout);
}

int main(int argc, char **argv)
{
	static struct settings_source source;
	struct error error;
	bool check_only = false;

	for (int next = 1; next < argc;) {
		if (text_equal(argv[next], "--help") || text_equal(argv[next], "-h")) {
			print_help();
			return EXIT_FINE;
		}
		if (text_equal(argv[next], "--version")) {
			puts("rdma-snmpd " PACKAGE_VERSION);
			return EXIT_FINE;
		}
		if (text_equal(argv[next], "--check-config")) {
			check_only = true;
			next++;
		} else if (!settings_take_flag(&source, argv, &next, &error)) {
			log_error("rdma-snmpd: %s", error.text);
			log_error("See rdma-snmpd --help.");
			return EXIT_BAD_INPUT;
		}
	}
	struct settings *settings = settings_load(&source, &error);

	if (!settings) {
		log_error("%s", error.text);
		return EXIT_BAD_INPUT;
	}
	if (check_only) {
		settings_release(settings);
		puts("The settings are valid.");
		return EXIT_FINE;
	}
#ifdef M_ARENA_MAX
	/* Reader threads come and go, and each would leave an arena behind. */
	mallopt(M_ARENA_MAX, 1);
	/*
	 * A snapshot of a few hundred ports reuses the heap. Left to themselves these limits would
	 * rise further, and the memory of larger ones would never be given back.
	 */
	mallopt(M_MMAP_THRESHOLD, 512 * 1024);
	mallopt(M_TRIM_THRESHOLD, 1024 * 1024);
#endif
	return monitor_run(&source, settings);
}
