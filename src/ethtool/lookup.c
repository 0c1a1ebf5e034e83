#include "ethtool/lookup.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/listing.h"
#include "base/text.h"
#include "ethtool/requests.h"

static bool netdev_has_counter(const char *sysfs, const char *netdev_name, const char *name)
{
	struct counter_file counter = { .name = name, .folder = FOLDER_DRIVER };
	struct netdev_reading reading = { .counters = { .files = &counter, .file_count = 1 } };
	struct netdev_id netdev = { .if_index = (uint32_t)netdev_file_number(sysfs, netdev_name,
									     "ifindex") };

	TEXT_COPY(netdev.name, netdev_name);
	if (tree_is_capture(sysfs) || !netdev_is_local(&netdev))
		return false;
	if (text_equal(name, FEC_CORRECTED_BITS) || text_equal(name, FEC_UNCORRECTABLE_BLOCKS))
		return true;
	return !ethtool_read_counters(&netdev, &reading) && counter.read_at;
}

bool ethtool_device_has_counter(const char *sysfs, const char *device_folder, const char *name)
{
	char *net = xasprintf("%s/device/net", device_folder);
	struct listing netdevs = { 0 };
	bool found = false;

	listing_read(&netdevs, net);
	for (size_t i = 0; i < netdevs.count && !found; i++)
		found = netdev_has_counter(sysfs, netdevs.names[i], name);
	/* A device in software has no PCI function, and names its netdev in this file. */
	if (!found) {
		struct short_text parent = file_short_text("%s/parent", device_folder);

		found = *parent.text && netdev_has_counter(sysfs, parent.text, name);
	}
	listing_clear(&netdevs);
	free(net);
	return found;
}
