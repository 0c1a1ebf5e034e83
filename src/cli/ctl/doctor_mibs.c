/* Why snmpwalk on this host doesn't know the objects' names. */
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cli/ctl/doctor.h"

/* The build defines it; this is for tools that read the file alone. */
#ifndef MIB_DIR
#define MIB_DIR "/usr/share/snmp/mibs"
#endif
/* net-snmp's default search path. */
#define MIB_FOLDERS \
	"$HOME/.snmp/mibs:/usr/share/snmp/mibs:/usr/share/snmp/mibs/iana:/usr/share/snmp/mibs/ietf"

/* A list that begins with '+' or '-' adds to the one before it. */
static void apply_folders(char **folders, const char *list)
{
	char *old = *folders;

	*folders = *list == '+' || *list == '-' ? xasprintf("%s:%s", old, list + 1) : xstrdup(list);
	free(old);
}

static char *mib_folders(void)
{
	const char *chosen = getenv("MIBDIRS");
	char *folders = xstrdup(MIB_FOLDERS);
	struct snmpd_conf conf;

	snmpd_conf_read(&conf, "snmp", NULL);
	FOR_EACH (line, conf.lines, conf.count)
		if (!chosen && directive_is(line, "mibdirs"))
			apply_folders(&folders, snmp_word(line, 1));
	if (chosen)
		apply_folders(&folders, chosen);
	snmpd_conf_clear(&conf);
	return folders;
}

static bool has_module(const char *folders, const char *module)
{
	static const char *const suffixes[] = { "", ".txt", ".mib", ".my" };
	const char *home = getenv("HOME");
	char *copy = xstrdup(folders), *rest = copy;
	bool found = false;

	for (const char *folder; !found && (folder = strsep(&rest, ":"));) {
		bool at_home = home && text_starts(folder, "$HOME");

		for (size_t i = 0; i < COUNT_OF(suffixes) && !found; i++) {
			char *path = xasprintf("%s%s/%s%s", at_home ? home : "",
					       folder + (at_home ? strlen("$HOME") : 0), module,
					       suffixes[i]);

			found = !access(path, R_OK);
			free(path);
		}
	}
	free(copy);
	return found;
}

/* Neither snmpd nor the daemon needs a MIB file, so these are only notes. */
void check_mibs(struct doctor *doctor)
{
	static const char *const base[] = { "SNMPv2-SMI", "SNMPv2-TC", "SNMPv2-CONF",
					    "SNMP-FRAMEWORK-MIB" };
	char *folders = mib_folders(), missing[TEXT_SIZE] = "";
	bool has_ours = has_module(folders, "RDMA-PORT-MIB");

	for (size_t i = 0; i < COUNT_OF(base); i++)
		if (!has_module(folders, base[i]))
			TEXT_APPEND(missing, "%s%s", *missing ? ", " : "", base[i]);
	free(folders);
	if (*missing) {
		diagnose(
			doctor, VERDICT_NOTE, "base-mibs",
			"snmpwalk on this host takes numbers but no names, for lack of %s. Debian has them in non-free, RHEL in net-snmp-libs",
			missing);
		remedy(doctor, NULL, "apt install snmp-mibs-downloader");
	}
	if (!has_ours) {
		diagnose(doctor, VERDICT_NOTE, "mibs",
			 "RDMA-PORT-MIB is in no folder that snmpwalk on this host searches");
		remedy(doctor, "/etc/snmp/snmp.conf", "mibdirs +" MIB_DIR);
	}
	if (has_ours && !*missing)
		diagnose(doctor, VERDICT_OK, "mibs", "snmpwalk -m RDMA-PORT-MIB finds its modules");
}
