/* Why the daemon is not connected to snmpd. These checks are skipped if it is. */
#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/ctl/doctor.h"

#define DEFAULT_SOCKET "/var/agentx/master"
#define DEFAULT_PORT "705"
#define MAX_GROUPS 256
/* The daemon tries each second, and snmpd may just have been restarted. */
#define RECONNECT_WITHIN (3 * SECONDS)

struct account {
	uid_t user;
	gid_t groups[MAX_GROUPS]; /* its own comes first */
	int group_count;
};

/* The running daemon's user and groups, or else the service's. False if neither is known. */
static bool find_account(const struct doctor *doctor, struct account *account)
{
	const struct passwd *service = getpwnam(SERVICE_USER);
	json_object *group;

	if (!doctor->daemon) {
		account->user = service ? service->pw_uid : 0;
		account->group_count = MAX_GROUPS;
		return service && getgrouplist(SERVICE_USER, service->pw_gid, account->groups,
					       &account->group_count) > 0;
	}
	account->user = (uid_t)number_of(doctor->daemon, "uid");
	account->group_count = 0;
	FOR_EACH_ROW (group, doctor->daemon, "gids")
		if (account->group_count < MAX_GROUPS)
			account->groups[account->group_count++] =
				(gid_t)json_object_get_int64(group);
	return account->group_count > 0;
}

/* `access` is one of the bits for others, such as S_IXOTH. */
static bool is_denied(const struct account *account, const char *path, mode_t access)
{
	struct stat file;

	if (!account->user || stat(path, &file))
		return false;
	if (file.st_uid == account->user)
		return !(file.st_mode & access << 6);
	for (int i = 0; i < account->group_count; i++)
		if (file.st_gid == account->groups[i])
			return !(file.st_mode & access << 3);
	return !(file.st_mode & access);
}

static void check_folders(struct doctor *doctor, const struct account *account, const char *path)
{
	char folder[PATH_MAX];

	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		TEXT_FORMAT(folder, "%.*s", (int)(slash - path), path);
		if (!is_denied(account, folder, S_IXOTH))
			continue;
		diagnose(
			doctor, VERDICT_PROBLEM, "agentx-folder",
			"rdma-snmpd's user may not enter %s, and agentXPerms doesn't change a folder that exists",
			folder);
		remedy(doctor, NULL, "chmod go+x %s", folder);
	}
}

static void check_socket_mode(struct doctor *doctor, const struct account *account,
			      const char *path)
{
	const struct snmp_line *perms = snmpd_conf_find(&doctor->conf, "agentXPerms");
	const struct group *entry = getgrgid(account->groups[0]);
	char group[NAME_SIZE];

	if (!is_denied(account, path, S_IWOTH))
		return;
	TEXT_FORMAT(group, "%u", account->groups[0]);
	if (entry)
		TEXT_COPY(group, entry->gr_name);
	diagnose(doctor, VERDICT_PROBLEM, "agentx-permissions",
		 "rdma-snmpd's user may not write to snmpd's socket %s", path);
	if (!access(doctor->drop_in, F_OK) && doctor->conf.complete &&
	    !snmpd_conf_has_read(&doctor->conf, doctor->drop_in) && text_equal(group, SERVICE_USER))
		remedy(doctor, doctor->conf.main_file, "includeFile %s", doctor->drop_in);
	else if (!perms || !text_equal(snmp_word(perms, 4), group) ||
		 !(strtoul(snmp_word(perms, 1), NULL, 8) & S_IWGRP))
		remedy(doctor, perms ? perms->file : doctor_snmpd_file(doctor),
		       "agentXPerms 0660 0755 -1 %s", group);
	remedy(doctor, NULL, RESTART_SNMPD);
}

/* NULL for an address on the network. */
static const char *socket_path(const char *address)
{
	if (!strncasecmp(address, "unix:", strlen("unix:")))
		return address + strlen("unix:");
	return *address == '/' ? address : NULL;
}

static const char *port_of(const char *address)
{
	const char *colon = strrchr(address, ':'), *port = colon ? colon + 1 : address;

	return port[strspn(port, "0123456789")] ? DEFAULT_PORT : port;
}

/* A host has many names, so of an address on the network only the port is compared. */
static bool is_same_address(const char *a, const char *b)
{
	const char *path_a = socket_path(a), *path_b = socket_path(b);

	if (!path_a || !path_b)
		return path_a == path_b && text_equal(port_of(a), port_of(b));
	return text_equal(path_a, path_b) || is_same_file(path_a, path_b);
}

/* Without one of these prefixes, snmpd takes even "localhost:705" for a relative path. */
static bool is_full_address(const char *address)
{
	return word_matches(address, "(/|unix:|tcp(6|v6|ipv6)?:).*");
}

static bool lists_address(const char *list, const char *address)
{
	char *copy = xstrdup(list), *rest = copy;
	bool found = false;

	for (const char *one; !found && (one = strsep(&rest, ","));)
		found = is_full_address(one) && is_same_address(one, address);
	free(copy);
	return found;
}

static void check_address(struct doctor *doctor, const char *address)
{
	const struct snmp_line *sockets = snmpd_conf_find(&doctor->conf, "agentXSocket");
	const char *list = sockets ? snmp_word(sockets, 1) : DEFAULT_SOCKET;

	if (lists_address(list, address))
		return;
	if (sockets && !is_full_address(list)) {
		diagnose(
			doctor, VERDICT_PROBLEM, "agentx-address",
			"rdma-snmpd looks for snmpd at %s, but snmpd's AgentX socket, %s, lacks a leading \"/\" or \"tcp:\"; replace line %u of %s",
			address, list, sockets->number, sockets->file);
		remedy(doctor, sockets->file, "agentXSocket %s", address);
		remedy(doctor, NULL, RESTART_SNMPD);
		return;
	}
	diagnose(doctor, VERDICT_PROBLEM, "agentx-address",
		 "rdma-snmpd looks for snmpd at %s, but snmpd's AgentX socket is %s", address,
		 list);
	remedy(doctor, doctor->options->settings_file, "agentx %.*s", (int)strcspn(list, ","),
	       list);
	remedy(doctor, NULL, RESTART_DAEMON);
}

static void check_master(struct doctor *doctor)
{
	const struct snmp_line *master = snmpd_conf_find(&doctor->conf, "master");

	if (master && text_has_match(snmp_word(master, 1), "^(agentx|all|yes|on)$"))
		return;
	diagnose(doctor, VERDICT_PROBLEM, "master", "snmpd is not set to take subagents");
	remedy(doctor, master ? master->file : doctor->conf.main_file, "master agentx");
	remedy(doctor, NULL, RESTART_SNMPD);
}

/* 0 if something listens there, or an errno value. */
static int try_connect(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0)
		return errno;
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	int error = connect(fd, (struct sockaddr *)&address, sizeof(address)) ? errno : 0;

	close(fd);
	return error == EAGAIN ? 0 : error;
}

static void explain_no_connection(struct doctor *doctor, const char *address)
{
	const char *path = socket_path(address);
	int error = path ? try_connect(path) : ENOTSUP;
	unsigned problems = doctor->counts[VERDICT_PROBLEM];
	struct account account;

	/* If snmpd does listen there, its files don't matter: its flags may have set that up. */
	if (error && doctor->conf.complete) {
		check_master(doctor);
		check_address(doctor, address);
	}
	bool misconfigured = doctor->counts[VERDICT_PROBLEM] > problems;

	if (!misconfigured && (error == ENOENT || error == ECONNREFUSED)) {
		diagnose(
			doctor, VERDICT_PROBLEM, "snmpd",
			"nothing listens on %s: snmpd is not running, or was not restarted after a change",
			path);
		remedy(doctor, NULL, RESTART_SNMPD);
	}
	if (!path || !*path || !find_account(doctor, &account))
		return;
	check_folders(doctor, &account, path);
	if (error != ECONNREFUSED)
		check_socket_mode(doctor, &account, path);
}

static bool connects_soon(const struct doctor *doctor)
{
	msec_t deadline = clock_now() + MIN(RECONNECT_WITHIN, doctor->options->timeout);
	bool connected = false;
	struct no_reply why;

	while (!connected && clock_now() < deadline) {
		usleep(100000);
		/* The cheapest request whose reply describes the daemon. */
		json_object *reply = ask_daemon(doctor->options, "delivery", "0", &why);

		connected = flag_of(member_of(reply, "daemon"), "connected");
		json_object_put(reply);
	}
	return connected;
}

void check_agentx(struct doctor *doctor)
{
	const char *address = doctor->daemon ? text_of(doctor->daemon, "agentx")
					     : doctor->options->settings->agentx;
	unsigned problems = doctor->counts[VERDICT_PROBLEM];
	bool connected = flag_of(doctor->daemon, "connected");

	if (!connected)
		explain_no_connection(doctor, address);
	if (!doctor->daemon || doctor->counts[VERDICT_PROBLEM] > problems)
		return;
	if (connected || connects_soon(doctor)) {
		diagnose(doctor, VERDICT_OK, "agentx", "it is connected to snmpd at %s", address);
		return;
	}
	diagnose(
		doctor, VERDICT_PROBLEM, "agentx",
		"rdma-snmpd is not connected to snmpd at %s, though the settings look right; snmpd may be down or hung, or SELinux, AppArmor or the unit's sandbox may be in the way",
		address);
	remedy(doctor, NULL, RESTART_SNMPD);
	remedy(doctor, NULL, "journalctl -u snmpd -u rdma-snmpd -n 20");
}
