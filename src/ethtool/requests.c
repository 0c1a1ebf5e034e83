#include "ethtool/requests.h"

#include <errno.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/ioctl.h>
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
	char *path = xasprintf("%s/class/net/%s/%s", sysfs, name, file), *text;
	uint64_t number = 0;
	size_t size;

	if (!file_read(path, NAME_SIZE, &text, &size)) {
		scan_unsigned(text, 10, &number);
		free(text);
	}
	free(path);
	return number;
}

int ethtool_ioctl(const struct netdev_id *netdev, void *command)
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
static struct optional_u64 total_of(const struct nlattr *array)
{
	if (!array || mnl_attr_get_payload_len(array) < sizeof(uint64_t))
		return (struct optional_u64){ 0 };
	return (struct optional_u64){ mnl_attr_get_u64(array), true };
}

static void take_fec(const struct nlmsghdr *answer, void *context)
{
	struct fec_counters *counters = ((struct query *)context)->result;
	const struct nlattr *found[ETHNL_FEC_STATS + 1], *stats[ETHNL_FEC_STAT_CORR_BITS + 1];

	genetlink_parse(answer, found, COUNT_OF(found));
	genetlink_parse_nested(found[ETHNL_FEC_STATS], stats, COUNT_OF(stats));
	counters->corrected_bits = total_of(stats[ETHNL_FEC_STAT_CORR_BITS]);
	counters->uncorrectable_blocks = total_of(stats[ETHNL_FEC_STAT_UNCORR]);
}

struct fec_counters ethtool_fec_counters(const struct netdev_id *netdev)
{
	struct fec_counters counters = { 0 };

	ask(ETHNL_FEC_GET, take_fec,
	    (struct query){ netdev, ETHNL_FLAG_STATS | ETHNL_FLAG_COMPACT_BITSETS, &counters });
	return counters;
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
