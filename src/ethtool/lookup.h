#pragma once

#include <stdbool.h>

/*
 * Whether a netdev of the RDMA device in that folder has a counter of that name, for a check of the
 * settings. It asks the driver, so it can hang.
 */
bool ethtool_device_has_counter(const char *sysfs, const char *device_folder, const char *name);
