/* The rules of one port on its netdevs: pause, ber, and thresholds on the driver's own counters. */
#pragma once

#include "health/ethernet/netdev.h"
#include "health/ports/view.h"

struct ethernet_rules;

/* The netdevs of a port: its own, or the members of its bond. */
struct netdev_set {
	struct watched_netdev **netdevs;
	size_t count;
};

/*
 * Takes in the readings that are new, and raises or clears. `*rules` is NULL at first, and stays so
 * on a port that needs none.
 */
void ethernet_check(struct ethernet_rules **rules, struct netdev_set set,
		    const struct port_view *port, struct check *check);
/* Forgets what was seen, and ends the alarms: each of them only waits out its window. */
void ethernet_repaired(struct ethernet_rules *rules, struct netdev_set set, struct check *check);
/* The settings have changed. */
void ethernet_rules_outdate(struct ethernet_rules *rules);
void ethernet_rules_free(struct ethernet_rules *rules);

/* Whether a threshold on this name tunes one of these rules, such as raw_ber_ppb. */
bool ethernet_rule_exists(const char *name);
