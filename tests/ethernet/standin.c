/*
 * Preloaded, it plays the drivers of the netdevs in the folder $ETHTOOL_STANDIN. Each has a file
 * named by its ifindex, which tests/harness/ethtool_standin.py writes. Its lines are:
 *
 *   name NAME
 *   counter BASE RISE-A-SECOND SINCE NAME      SINCE is in seconds of CLOCK_MONOTONIC
 *   fec CORRECTED-BITS UNCORRECTABLE-BLOCKS
 *   down REASON                                no carrier; REASON is an extended link state, or -1
 *   delay MILLISECONDS | hang | error ERRNO    of each ethtool call
 *   shuffle                                    the list keeps moving by one, even within a reading
 *
 * Each ethtool call appends "NAME COMMAND" to the file `calls`, and "NAME overlap" if another is
 * under way. The file `cpu` gets the nanoseconds that each answer took, for the benchmark.
 */
#include <dlfcn.h>
#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/ethtool.h>
#include <linux/genetlink.h>
#include <linux/sockios.h>
#include <linux/version.h>
#include <net/if.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "ethtool/protocol.h"

/* We share the agent's copy of the protocol's numbers, so hold that against the kernel's. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(5, 13, 0)
#include <linux/ethtool_netlink.h>
#define SAME(ours, theirs) _Static_assert((int)(ours) == (int)(theirs), #ours)
SAME(ETHNL_LINKSTATE_GET, ETHTOOL_MSG_LINKSTATE_GET);
SAME(ETHNL_FEC_GET, ETHTOOL_MSG_FEC_GET);
SAME(ETHNL_HEADER, ETHTOOL_A_FEC_HEADER);
SAME(ETHNL_HEADER, ETHTOOL_A_LINKSTATE_HEADER);
SAME(ETHNL_HEADER_DEV_INDEX, ETHTOOL_A_HEADER_DEV_INDEX);
SAME(ETHNL_HEADER_FLAGS, ETHTOOL_A_HEADER_FLAGS);
SAME(ETHNL_LINKSTATE_EXT_STATE, ETHTOOL_A_LINKSTATE_EXT_STATE);
SAME(ETHNL_FEC_STATS, ETHTOOL_A_FEC_STATS);
SAME(ETHNL_FEC_STAT_UNCORR, ETHTOOL_A_FEC_STAT_UNCORR);
SAME(ETHNL_FEC_STAT_CORR_BITS, ETHTOOL_A_FEC_STAT_CORR_BITS);
SAME(ETHNL_FLAG_COMPACT_BITSETS, ETHTOOL_FLAG_COMPACT_BITSETS);
SAME(ETHNL_FLAG_STATS, ETHTOOL_FLAG_STATS);
#endif

#define MAX_COUNTERS 1024
#define MAX_INDEX 64
#define FAMILY_ID 0x3f0

struct netdev {
	char name[IF_NAMESIZE];
	int error, delay_ms, reason;
	bool hangs, is_down, has_fec, shuffles;
	uint64_t corrected_bits, uncorrectable_blocks;
	uint32_t count;
	char names[MAX_COUNTERS][ETH_GSTRING_LEN + 1];
	uint64_t values[MAX_COUNTERS];
};

static atomic_uint calls_under_way, shift;

static FILE *open_file(const char *name, const char *mode)
{
	char path[4096];

	snprintf(path, sizeof(path), "%s/%s", getenv("ETHTOOL_STANDIN"), name);
	return fopen(path, mode);
}

static void take_counter(struct netdev *netdev, char *text)
{
	struct timespec now;
	uint64_t base = strtoull(text, &text, 10);
	double rise = strtod(text, &text), since = strtod(text, &text);

	clock_gettime(CLOCK_MONOTONIC, &now);
	netdev->values[netdev->count] =
		base + (uint64_t)(rise * ((double)now.tv_sec + (double)now.tv_nsec / 1e9 - since));
	memset(netdev->names[netdev->count], 0, sizeof(*netdev->names));
	snprintf(netdev->names[netdev->count++], sizeof(*netdev->names), "%.32s", text + 1);
}

static void take_line(struct netdev *netdev, const char *key, char *text)
{
	if (!strcmp(key, "counter") && netdev->count < MAX_COUNTERS) {
		take_counter(netdev, text);
		return;
	}
	if (!strcmp(key, "name"))
		snprintf(netdev->name, sizeof(netdev->name), "%.15s", text);
	long number = strtol(text, &text, 10);

	if (!strcmp(key, "fec")) {
		netdev->has_fec = true;
		netdev->corrected_bits = (uint64_t)number;
		netdev->uncorrectable_blocks = strtoull(text, NULL, 10);
	} else if (!strcmp(key, "down")) {
		netdev->is_down = true;
		netdev->reason = (int)number;
	} else if (!strcmp(key, "delay")) {
		netdev->delay_ms = (int)number;
	} else if (!strcmp(key, "error")) {
		netdev->error = (int)number;
	}
	netdev->hangs |= !strcmp(key, "hang");
	netdev->shuffles |= !strcmp(key, "shuffle");
}

/* The name is on the first line, so `whole` can be false if only that is wanted. */
static bool load(int index, bool whole, struct netdev *netdev)
{
	char line[256];

	snprintf(line, sizeof(line), "%d", index);
	FILE *file = open_file(line, "re");

	if (!file)
		return false;
	memset(netdev, 0, offsetof(struct netdev, names));
	while ((whole || !*netdev->name) && fgets(line, sizeof(line), file)) {
		char *rest = line;

		line[strcspn(line, "\n")] = '\0';
		const char *key = strsep(&rest, " ");

		take_line(netdev, key, rest ? rest : line);
	}
	fclose(file);
	return true;
}

static void log_call(const struct netdev *netdev, const char *command)
{
	FILE *file = open_file("calls", "ae");

	if (file) {
		fprintf(file, "%s %s\n", netdev->name, command);
		fclose(file);
	}
}

static long long cpu_ns(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec * 1000000000LL + used.tv_nsec;
}

static void log_cpu(long long since)
{
	FILE *file = open_file("cpu", "ae");

	if (file) {
		fprintf(file, "%lld\n", cpu_ns() - since);
		fclose(file);
	}
}

/* What every ethtool call begins with. Returns 0 or an errno value. */
static int enter(int index, const char *command, struct netdev *netdev)
{
	if (!load(index, true, netdev))
		return ENODEV;
	log_call(netdev, command);
	if (calls_under_way++)
		log_call(netdev, "overlap");
	if (netdev->delay_ms)
		usleep((useconds_t)netdev->delay_ms * 1000);
	while (netdev->hangs && load(index, true, netdev))
		usleep(20000);
	calls_under_way--;
	return netdev->error;
}

/* Like an older kernel, it ignores the lengths that it is given. */
static int answer_ioctl(int index, void *command)
{
	uint32_t number = *(uint32_t *)command;
	struct netdev netdev;
	int error = enter(index, number == ETHTOOL_GSTATS ? "values" : "ioctl", &netdev);

	if (error)
		return error;
	uint32_t first = netdev.shuffles ? shift : 0;

	if (number == ETHTOOL_GLINK) {
		((struct ethtool_value *)command)->data = !netdev.is_down;
	} else if (number == ETHTOOL_GSSET_INFO) {
		((struct ethtool_sset_info *)command)->data[0] = netdev.count;
	} else if (number == ETHTOOL_GSTRINGS) {
		struct ethtool_gstrings *names = command;

		for (names->len = 0; names->len < netdev.count; names->len++)
			memcpy(names->data + (size_t)names->len * ETH_GSTRING_LEN,
			       netdev.names[(first + names->len) % netdev.count], ETH_GSTRING_LEN);
	} else if (number == ETHTOOL_GSTATS) {
		struct ethtool_stats *values = command;

		/* Every other time, between the request for the names and this one. */
		static atomic_uint readings;

		if (netdev.shuffles && readings++ % 2)
			first = ++shift;
		for (values->n_stats = 0; values->n_stats < netdev.count; values->n_stats++)
			values->data[values->n_stats] =
				netdev.values[(first + values->n_stats) % netdev.count];
	} else {
		return EOPNOTSUPP;
	}
	return 0;
}

static int answer_interface(unsigned long command, struct ifreq *request)
{
	struct netdev netdev;

	if (command == SIOCGIFNAME) {
		if (!load(request->ifr_ifindex, false, &netdev))
			return ENODEV;
		memcpy(request->ifr_name, netdev.name, IF_NAMESIZE);
		return 0;
	}
	for (int index = 1; index < MAX_INDEX; index++)
		if (load(index, false, &netdev) && !strcmp(netdev.name, request->ifr_name))
			return answer_ioctl(index, request->ifr_data);
	return ENODEV;
}

int ioctl(int fd, unsigned long command, ...)
{
	va_list arguments;

	va_start(arguments, command);
	void *argument = va_arg(arguments, void *);

	va_end(arguments);
	if (command != SIOCGIFNAME && command != SIOCETHTOOL)
		return (int)syscall(SYS_ioctl, fd, command, argument);
	long long began = cpu_ns();
	int error = answer_interface(command, argument);

	log_cpu(began);
	errno = error;
	return error ? -1 : 0;
}

/* The answer that this thread's next mnl_socket_recvfrom() gets. */
static _Thread_local _Alignas(struct nlmsghdr) char reply[1024];
static _Thread_local size_t reply_size;

static void put_fec(struct nlmsghdr *message, const struct netdev *netdev)
{
	const uint64_t lanes[] = { netdev->corrected_bits, 1, 2 };
	struct nlattr *stats = mnl_attr_nest_start(message, ETHNL_FEC_STATS);

	mnl_attr_put(message, ETHNL_FEC_STAT_UNCORR, netdev->has_fec ? sizeof(uint64_t) : 0,
		     &netdev->uncorrectable_blocks);
	mnl_attr_put(message, ETHNL_FEC_STAT_CORR_BITS, netdev->has_fec ? sizeof(lanes) : 0, lanes);
	mnl_attr_nest_end(message, stats);
}

static int answer_netlink(const struct nlmsghdr *request, struct nlmsghdr *message)
{
	uint8_t command = ((const struct genlmsghdr *)mnl_nlmsg_get_payload(request))->cmd;
	/* The request's header, whose first attribute is the ifindex. */
	const struct nlattr *header = mnl_nlmsg_get_payload_offset(request, GENL_HDRLEN);
	struct netdev netdev;

	if (request->nlmsg_type == GENL_ID_CTRL) {
		mnl_attr_put_u16(message, CTRL_ATTR_FAMILY_ID, FAMILY_ID);
		return 0;
	}
	int error = enter((int)mnl_attr_get_u32(mnl_attr_get_payload(header)),
			  command == ETHNL_FEC_GET ? "fec" : "linkstate", &netdev);

	if (!error && command == ETHNL_FEC_GET)
		put_fec(message, &netdev);
	else if (!error && netdev.is_down && netdev.reason >= 0)
		mnl_attr_put_u8(message, ETHNL_LINKSTATE_EXT_STATE, (uint8_t)netdev.reason);
	return error;
}

static bool is_for_ethtool(const struct nlmsghdr *request)
{
	return request->nlmsg_type == FAMILY_ID ||
	       (request->nlmsg_type == GENL_ID_CTRL &&
		memmem(request, request->nlmsg_len, ETHNL_FAMILY, sizeof(ETHNL_FAMILY)));
}

ssize_t mnl_socket_sendto(const struct mnl_socket *socket, const void *request, size_t size)
{
	__typeof__(mnl_socket_sendto) *next = dlsym(RTLD_NEXT, "mnl_socket_sendto");

	if (!is_for_ethtool(request))
		return next(socket, request, size);
	struct nlmsghdr *message = mnl_nlmsg_put_header(reply);

	message->nlmsg_type = FAMILY_ID;
	mnl_nlmsg_put_extra_header(message, GENL_HDRLEN);
	long long began = cpu_ns();
	int error = answer_netlink(request, message);

	log_cpu(began);
	struct nlmsghdr *status = mnl_nlmsg_put_header(reply + (error ? 0 : message->nlmsg_len));

	status->nlmsg_type = NLMSG_ERROR;
	((struct nlmsgerr *)mnl_nlmsg_put_extra_header(status, sizeof(struct nlmsgerr)))->error =
		-error;
	reply_size = (size_t)((char *)status - reply) + status->nlmsg_len;
	return (ssize_t)size;
}

ssize_t mnl_socket_recvfrom(const struct mnl_socket *socket, void *buffer, size_t size)
{
	__typeof__(mnl_socket_recvfrom) *next = dlsym(RTLD_NEXT, "mnl_socket_recvfrom");

	if (!reply_size)
		return next(socket, buffer, size);
	size = reply_size;
	reply_size = 0;
	memcpy(buffer, reply, size);
	return (ssize_t)size;
}
