/* The bond below a RoCE port, from class/net. */
#pragma once

#include "model/reading.h"
#include "sysfs/netdevs.h"

/*
 * The name of the bond whose members are this port's cables; empty if there is none. Where each
 * member has an RDMA port of its own, those ports are the cables, and none stands for the bond.
 */
struct netdev_text bonding_find(struct probe *probe, const struct device_reading *device,
				const struct port_info *port);

/* NULL if that netdev is no bond, or has no members. The caller frees it. */
struct bond *bonding_read(struct probe *probe, const char *name);
