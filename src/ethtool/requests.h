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

/*
 * The counters of `ethtool -S`. The reading comes with the wanted names. It gets its `read_at`, and
 * so does each counter that the driver has, with its value. Returns 0, also for a driver without
 * counters, or an errno value.
 */
int ethtool_read_counters(const struct netdev_id *netdev, struct netdev_reading *reading);
/* The same for the two FEC counters. Call it after ethtool_read_counters(). */
void ethtool_read_fec(const struct netdev_id *netdev, struct netdev_reading *reading);

/* False also if the driver doesn't say. */
bool ethtool_lacks_carrier(const struct netdev_id *netdev);

/* Why the link is down and what to do, as a constant text; NULL if the driver doesn't say. */
const char *ethtool_down_reason(const struct netdev_id *netdev);
