#include "ethtool/requests.h"

#include <errno.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/genetlink.h"
#include "base/number.h"
#include "base/text.h"
#include "ethtool/protocol.h"
#include "model/capture.h"

static int interface_ioctl(unsigned long command, struct ifreq *request)
{
	/* A socket of any family passes these on to the netdev. */
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return errno;
	int error = ioctl(fd, command, request) < 0 ? errno : 0;

	close(fd);
	return error;
}

bool tree_is_capture(const char *sysfs)
{
	char *manifest = xasprintf("%s/" CAPTURE_MANIFEST, sysfs);
	bool found = !access(manifest, F_OK);

	free(manifest);
	return found;
}

bool netdev_is_local(const struct netdev_id *netdev)
{
	/* By index: a name that it doesn't know makes the kernel look for a module to load. */
	struct ifreq request = { .ifr_ifindex = (int)netdev->if_index };

	return !interface_ioctl(SIOCGIFNAME, &request) &&
	       text_equal(request.ifr_name, netdev->name);
}

uint64_t netdev_file_number(const char *sysfs, const char *name, const char *file)
{
	uint64_t number = 0;

	scan_unsigned(file_short_text("%s/class/net/%s/%s", sysfs, name, file).text, 10, &number);
	return number;
}

/* `command` is a structure of linux/ethtool.h. Returns 0 or an errno value. */
static int ethtool_ioctl(const struct netdev_id *netdev, void *command)
{
	struct ifreq request = { .ifr_data = command };

	memcpy(request.ifr_name, netdev->name, sizeof(request.ifr_name));
	return interface_ioctl(SIOCETHTOOL, &request);
}

bool ethtool_lacks_carrier(const struct netdev_id *netdev)
{
	struct ethtool_value link = { .cmd = ETHTOOL_GLINK };

	return !ethtool_ioctl(netdev, &link) && !link.data;
}

/*
 * The list can grow between two requests, and an older kernel then writes past the length that it
 * was given. So the buffers are far longer than any driver's list; unused pages cost nothing.
 */
#define CAPACITY ((size_t)1 << 17)
#define NAMES_SIZE (sizeof(struct ethtool_gstrings) + CAPACITY * ETH_GSTRING_LEN)
#define VALUES_SIZE (sizeof(struct ethtool_stats) + CAPACITY * sizeof(uint64_t))
#define BUFFERS_SIZE (VALUES_SIZE + 2 * NAMES_SIZE)

struct buffers {
	struct ethtool_stats *values;
	struct ethtool_gstrings *names, *names_after;
};

static int count_names(const struct netdev_id *netdev, uint32_t *count)
{
	union {
		struct ethtool_sset_info info;
		char room[sizeof(struct ethtool_sset_info) + sizeof(uint32_t)];
	} sets = { .room = { 0 } };

	sets.info.cmd = ETHTOOL_GSSET_INFO;
	sets.info.sset_mask = 1U << ETH_SS_STATS;
	int error = ethtool_ioctl(netdev, &sets);

	*count = !error && sets.info.sset_mask ? sets.info.data[0] : 0;
	return error == EOPNOTSUPP ? 0 : error;
}

static int read_names(const struct netdev_id *netdev, struct ethtool_gstrings *names,
		      uint32_t count)
{
	*names = (struct ethtool_gstrings){ ETHTOOL_GSTRINGS, ETH_SS_STATS, count };
	return ethtool_ioctl(netdev, names);
}

/*
 * Names and values come from separate requests, and the list can change without changing its
 * length. So the names are read on both sides of the values. EAGAIN if they differ.
 */
static int read_list(const struct netdev_id *netdev, struct buffers buffers, msec_t *read_at)
{
	uint32_t count;
	int error = count_names(netdev, &count);

	*buffers.values = (struct ethtool_stats){ ETHTOOL_GSTATS, count };
	*read_at = clock_now();
	if (error || !count)
		return error;
	if (count > CAPACITY / 2)
		return E2BIG;
	error = read_names(netdev, buffers.names, count);
	error = error ? error : ethtool_ioctl(netdev, buffers.values);
	*read_at = clock_now();
	error = error ? error : read_names(netdev, buffers.names_after, count);
	if (error)
		return error;
	if (buffers.values->n_stats != count || buffers.names->len != count ||
	    buffers.names_after->len != count ||
	    memcmp(buffers.names->data, buffers.names_after->data,
		   (size_t)count * ETH_GSTRING_LEN) != 0)
		return EAGAIN;
	return 0;
}

/* Gives the counter of that name its value, if it is wanted. */
static void set_counter(struct netdev_reading *reading, const char *name, uint64_t value)
{
	const struct counter_reading *counters = &reading->counters;
	const struct counter_file key = { .name = name, .folder = FOLDER_DRIVER };
	struct counter_file *file =
		ARRAY_FIND(&key, counters->files, counters->file_count, counter_file_compare);

	if (file && !file->read_at) {
		file->value = value;
		file->read_at = reading->read_at;
	}
}

static void take_values(struct buffers buffers, struct netdev_reading *reading)
{
	for (size_t i = 0; i < buffers.values->n_stats; i++) {
		/* A name of the full length has no NUL, and one of mlx5's ends with a space. */
		char name[ETH_GSTRING_LEN + 1] = "";

		memcpy(name, buffers.names->data + i * ETH_GSTRING_LEN, ETH_GSTRING_LEN);
		set_counter(reading, text_trim(name), buffers.values->data[i]);
	}
}

int ethtool_read_counters(const struct netdev_id *netdev, struct netdev_reading *reading)
{
	char *memory = mmap(NULL, BUFFERS_SIZE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED)
		return errno;
	/* Without this, the first byte that is written could cost a huge page. */
	madvise(memory, BUFFERS_SIZE, MADV_NOHUGEPAGE);

	const struct buffers buffers = { (void *)memory, (void *)(memory + VALUES_SIZE),
					 (void *)(memory + VALUES_SIZE + NAMES_SIZE) };
	int error = read_list(netdev, buffers, &reading->read_at);

	if (error == EAGAIN)
		error = read_list(netdev, buffers, &reading->read_at);
	if (!error)
		take_values(buffers, reading);
	munmap(memory, BUFFERS_SIZE);
	return error;
}

struct query {
	const struct netdev_id *netdev;
	uint32_t flags;
	void *result;
};

static void put_header(struct nlmsghdr *request, void *context)
{
	const struct query *query = context;
	struct nlattr *header = mnl_attr_nest_start(request, ETHNL_HEADER);

	mnl_attr_put_u32(request, ETHNL_HEADER_DEV_INDEX, query->netdev->if_index);
	mnl_attr_put_u32(request, ETHNL_HEADER_FLAGS, query->flags);
	mnl_attr_nest_end(request, header);
}

/* A kernel or driver that lacks the command gives no answer, which leaves the result as it is. */
static void ask(uint8_t command, void (*take)(const struct nlmsghdr *, void *), struct query query)
{
	const struct genetlink_request request = { .family = ETHNL_FAMILY,
						   .version = ETHNL_VERSION,
						   .command = command,
						   .put = put_header,
						   .take = take,
						   .context = &query };
	/* The family is never a module, but a kernel without it runs modprobe at each request. */
	static atomic_bool lacks_family;

	if (!lacks_family && genetlink_ask(&request) == EPROTONOSUPPORT)
		lacks_family = true;
}

/* An array of the total and then each lane; it is empty if the driver doesn't count this. */
static void set_total(struct netdev_reading *reading, const char *name, const struct nlattr *array)
{
	if (array && mnl_attr_get_payload_len(array) >= sizeof(uint64_t))
		set_counter(reading, name, mnl_attr_get_u64(array));
}

static void take_fec(const struct nlmsghdr *answer, void *context)
{
	struct netdev_reading *reading = ((struct query *)context)->result;
	const struct nlattr *found[ETHNL_FEC_STATS + 1], *stats[ETHNL_FEC_STAT_CORR_BITS + 1];

	genetlink_parse(answer, found, COUNT_OF(found));
	genetlink_parse_nested(found[ETHNL_FEC_STATS], stats, COUNT_OF(stats));
	set_total(reading, FEC_CORRECTED_BITS, stats[ETHNL_FEC_STAT_CORR_BITS]);
	set_total(reading, FEC_UNCORRECTABLE_BLOCKS, stats[ETHNL_FEC_STAT_UNCORR]);
}

void ethtool_read_fec(const struct netdev_id *netdev, struct netdev_reading *reading)
{
	ask(ETHNL_FEC_GET, take_fec,
	    (struct query){ netdev, ETHNL_FLAG_STATS | ETHNL_FLAG_COMPACT_BITSETS, reading });
}

/* In the order of the kernel's enum ethtool_link_ext_state. */
/* clang-format off */
static const char *const down_reasons[] = {
	"that autonegotiation finds no partner or no common mode; check that the switch port is on, and its speed",
	"that link training failed; check the cable and the switch port",
	"a logical mismatch; give both ends the same FEC and speed",
	"bad signal integrity; clean, reseat or replace the cable",
	"no cable; plug it in",
	"a cable that is faulty or unsupported; replace it",
	"that the module's EEPROM can't be read; reseat or replace the module",
	"that calibration failed; reseat the cable, and check the kernel log",
	"that the module needs more power than the card can give; check the module and the slot",
	"an overheated module; check the cooling",
};
/* clang-format on */

static void take_link_state(const struct nlmsghdr *answer, void *context)
{
	const char **reason = ((struct query *)context)->result;
	const struct nlattr *found[ETHNL_LINKSTATE_EXT_STATE + 1];
	uint64_t state;

	genetlink_parse(answer, found, COUNT_OF(found));
	if (genetlink_number(found[ETHNL_LINKSTATE_EXT_STATE], &state) &&
	    state < COUNT_OF(down_reasons))
		*reason = down_reasons[state];
}

const char *ethtool_down_reason(const struct netdev_id *netdev)
{
	const char *reason = NULL;

	ask(ETHNL_LINKSTATE_GET, take_link_state, (struct query){ netdev, 0, &reason });
	return reason;
}
