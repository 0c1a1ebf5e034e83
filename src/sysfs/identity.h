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

/* Fills the info of the device, and of the ports that the reading has. */
void identity_read(struct identity *identity, struct probe *probe, struct device_reading *reading);
