/*
 * Single questions to a netdev's driver. Those named ethtool_* take the host's rtnl lock and
 * can hang, so call them from a pool.
 */
#pragma once

#include "model/ethernet.h"

/*
 * Whether `rdma-snmpctl capture` made the tree. The nodes of a cluster have the same names and
 * indexes, so its netdevs would pass for this machine's.
 */
bool tree_is_capture(const char *sysfs);

/* Whether this kernel has that name at that index. If not, the tree is some other machine's. */
bool netdev_is_local(const struct netdev_id *netdev);

/* The number in a file of the tree's class/net/NAME; 0 if there is none. */
uint64_t netdev_file_number(const char *sysfs, const char *name, const char *file);

/* `command` is a structure of linux/ethtool.h. Returns 0 or an errno value. */
int ethtool_ioctl(const struct netdev_id *netdev, void *command);

/* False also if the driver doesn't say. */
bool ethtool_lacks_carrier(const struct netdev_id *netdev);

struct fec_counters {
	struct optional_u64 corrected_bits, uncorrectable_blocks;
};

struct fec_counters ethtool_fec_counters(const struct netdev_id *netdev);

/* Why the link is down and what to do, as a constant text; NULL if the driver doesn't say. */
const char *ethtool_down_reason(const struct netdev_id *netdev);
