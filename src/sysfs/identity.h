/* What rarely changes about a device and its ports. */
#pragma once

#include "sysfs/drivers.h"
#include "sysfs/probe.h"

struct identity {
	const char *name; /* as in class/infiniband */
	/* Set by identity_read(). */
	const struct driver *driver;
	const char *pci_folder;
};

void identity_read(struct identity *identity, struct probe *probe, const char *first_port,
		   struct device_info *info);

/* `shares_device`: the device has other ports, so not all of its netdevs are this one's. */
void identity_read_port(const struct identity *identity, struct probe *probe, const char *folder,
			bool shares_device, struct port_reading *port);

/*
 * Whether `rate` gave the driver's placeholder. A bond stays active without its first member, which
 * is the one whose rate it reports.
 */
bool identity_speed_is_made_up(const struct identity *identity, struct probe *probe,
			       const struct port_info *info, uint32_t speed);
