/* The kernel's netlink events, which only prompt an earlier read of sysfs, and one RDMA query. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_CHANGED_INTERFACES 32

struct kernel_events {
	bool devices;				     /* an RDMA device came, went or was renamed */
	bool netdevs;				     /* the same for a card's netdev */
	bool overflowed;			     /* anything may have happened */
	uint32_t interfaces[MAX_CHANGED_INTERFACES]; /* the ifindexes of netdevs that changed */
	size_t interface_count;
};

/* Each returns a non-blocking socket, or -1. */
int netlink_open_uevents(void);
int netlink_open_links(void);

/* Each drains its socket into `events`. */
void netlink_read_uevents(int socket, struct kernel_events *events);
void netlink_read_links(int socket, struct kernel_events *events);

/*
 * Asks RDMA netlink for the port's netdev, which siw doesn't show in sysfs. `interface` has
 * NAME_SIZE bytes. It can block, like a read of sysfs.
 */
bool netlink_port_interface(const char *device, uint32_t port, char *interface);
