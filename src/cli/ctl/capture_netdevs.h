/* The part of a capture that is about network interfaces. */
#pragma once

#include "cli/ctl/sysfs_copy.h"

/* Those of the PCI function of the device in that folder. */
void capture_function_netdevs(struct sysfs_copy *copy, const char *device_folder);
/* Those of a port in a status report, and its bond's. */
void capture_port_netdevs(struct sysfs_copy *copy, json_object *port, json_object *device);
