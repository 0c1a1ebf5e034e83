/* The netdevs that ethtool is asked about, port by port, kept in step with the host. */
#pragma once

#include "health/ethernet/rules.h"

struct polled_netdev {
	struct watched_netdev watched; /* must be first: we cast from it */
	struct netdev_link link;
	msec_t due;	   /* of its next reading */
	msec_t last_asked; /* when the round of its last reading began */
	bool awaits_down_reason;
	msec_t down_reason_due; /* a link that keeps falling is asked no more often than this */
	const char *down_reason;
	const void *hangs_in; /* the round whose call on it hangs, or NULL */
};

struct polled_port {
	uint32_t index;
	bool is_present, is_ethernet;
	bool is_down, was_down;	  /* ethtool_source.c sets `was_down`, to notice a change */
	struct netdev_id *listed; /* the port's netdevs according to sysfs */
	size_t listed_count;
	struct netdev_set set; /* those of them that this kernel has, by index */
	struct ethernet_rules *rules;
};

struct netdev_list {
	struct polled_port *ports; /* by index */
	size_t count;
};

/* With `retry`, it also looks again for the netdevs that this kernel did not have. */
void netdev_list_update(struct netdev_list *list, const struct host *host, bool retry);

/* Each gives NULL if there is none. */
struct polled_port *netdev_list_port(const struct netdev_list *list, uint32_t index);
struct polled_netdev *polled_port_find(const struct polled_port *port, const struct netdev_id *id);

static inline struct polled_netdev *polled_netdev_at(const struct polled_port *port, size_t at)
{
	return (struct polled_netdev *)port->set.netdevs[at];
}
