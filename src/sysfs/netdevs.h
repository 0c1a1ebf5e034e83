/* The network interfaces of a device and its ports. */
#pragma once

#include <string.h>

#include "model/reading.h"
#include "sysfs/probe.h"

struct netdev_text {
	char text[NAME_SIZE];
};

/* A file below class/net/NETDEV. Empty if it is absent or fails, as many do while it is down. */
struct netdev_text netdev_text(struct probe *probe, const char *netdev, const char *file);
/* The same for a number; 0 if there is none, or it is negative. */
uint32_t netdev_number(struct probe *probe, const char *netdev, const char *file);
/* The last part of where a link below class/net/NETDEV leads; empty if there is none. */
struct netdev_text netdev_link(struct probe *probe, const char *netdev, const char *link);

/* The port's own netdev, which is the first of its interfaces; empty if it has none. */
struct netdev_text netdev_of_port(const struct port_info *info);
/* The first interface that is a card's, and so no bond or VLAN; else netdev_of_port(). */
struct netdev_text netdev_with_cable(struct probe *probe, const struct port_info *info);

/* Whether that phys_port_name is a representor's, such as "pf0vf1" or "c1pf0sf8". */
static inline bool names_representor(const char *phys_port_name)
{
	return strstr(phys_port_name, "pf");
}

/* The netdevs of the device's PCI function, apart from representors. True if it has those too. */
bool netdevs_of_function(struct probe *probe, struct listing *netdevs);

/* Adds the netdev that the port itself names, if any. `device` is its name in class/infiniband. */
void netdevs_add_named(struct probe *probe, const char *device, struct port_reading *port);
/* Adds the PCI function's `netdevs` to the port; with `match_dev_port`, only this port's. */
void netdevs_add_of_function(struct probe *probe, const struct listing *netdevs,
			     bool match_dev_port, struct port_reading *port);

/* Whether the function's netdev says that its link does not run at this speed. */
bool netdevs_contradict_speed(struct probe *probe, uint32_t speed);
