/* What a device and its ports really are. Without evidence, each is a card with cables. */
#pragma once

#include "model/reading.h"
#include "sysfs/drivers.h"
#include "sysfs/probe.h"

struct role_clues {
	const struct driver *driver;
	const struct listing *netdevs; /* of the PCI function, apart from representors */
	bool has_representors;
};

/* Sets the roles in a reading whose ports have their link layer and the netdevs that they name. */
void roles_decide(struct probe *probe, const struct role_clues *clues,
		  struct device_reading *reading);
