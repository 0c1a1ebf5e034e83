#include "sysfs/netlink.h"

#include <errno.h>
#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>
#include <rdma/rdma_netlink.h>
#include <stdalign.h>
#include <unistd.h>

#include "base/text.h"
#include "model/device.h"

#define BUFFER_SIZE 32768
#define KERNEL_UEVENTS 1
/* A storm of messages must not keep the monitor from its other work. */
#define MESSAGES_AT_ONCE 256

static int subscribe(int protocol, uint32_t groups)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = groups };
	int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, protocol);

	if (fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof(address))) {
		close(fd);
		return -1;
	}
	return fd;
}

int netlink_open_uevents(void)
{
	return subscribe(NETLINK_KOBJECT_UEVENT, KERNEL_UEVENTS);
}

int netlink_open_links(void)
{
	return subscribe(NETLINK_ROUTE, RTMGRP_LINK);
}

static void drain(int socket, void (*take)(const char *, size_t, struct kernel_events *),
		  struct kernel_events *events)
{
	alignas(struct nlmsghdr) char message[BUFFER_SIZE];

	for (int i = 0; i < MESSAGES_AT_ONCE; i++) {
		ssize_t size = recv(socket, message, sizeof(message) - 1, 0);

		if (size >= 0) {
			message[size] = '\0';
			take(message, (size_t)size, events);
		} else if (errno == ENOBUFS) {
			events->overflowed = true;
		} else {
			return;
		}
	}
}

/* "ACTION@DEVPATH", then "KEY=value" strings. */
static void take_uevent(const char *message, size_t size, struct kernel_events *events)
{
	for (const char *field = message; field < message + size; field += strlen(field) + 1) {
		events->devices |= text_equal(field, "SUBSYSTEM=infiniband");
		/* A container host makes virtual netdevs all day, and they are no card's. */
		events->netdevs |= text_equal(field, "SUBSYSTEM=net") &&
				   !strstr(message, "@/devices/virtual/");
	}
}

static int take_link(const struct nlmsghdr *header, void *context)
{
	struct kernel_events *events = context;
	const struct ifinfomsg *link = mnl_nlmsg_get_payload(header);

	if (events->interface_count == MAX_CHANGED_INTERFACES)
		events->overflowed = true;
	else if (mnl_nlmsg_get_payload_len(header) >= sizeof(*link))
		events->interfaces[events->interface_count++] = (uint32_t)link->ifi_index;
	return MNL_CB_OK;
}

static void take_links(const char *message, size_t size, struct kernel_events *events)
{
	mnl_cb_run(message, size, 0, 0, take_link, events);
}

void netlink_read_uevents(int socket, struct kernel_events *events)
{
	drain(socket, take_uevent, events);
}

void netlink_read_links(int socket, struct kernel_events *events)
{
	drain(socket, take_links, events);
}

struct query {
	const char *device;
	bool found;
	uint32_t device_index;
	char *interface;
};

static int take_attribute(const struct nlattr *attribute, void *context)
{
	struct query *query = context;
	uint16_t type = mnl_attr_get_type(attribute);
	bool is_text = !mnl_attr_validate(attribute, MNL_TYPE_NUL_STRING);

	/* The kernel gives each device's index before its name. */
	if (type == RDMA_NLDEV_ATTR_DEV_INDEX && !query->found &&
	    !mnl_attr_validate(attribute, MNL_TYPE_U32))
		query->device_index = mnl_attr_get_u32(attribute);
	else if (type == RDMA_NLDEV_ATTR_DEV_NAME && is_text)
		query->found |= text_equal(mnl_attr_get_str(attribute), query->device);
	else if (type == RDMA_NLDEV_ATTR_NDEV_NAME && is_text)
		text_copy(query->interface, NAME_SIZE, mnl_attr_get_str(attribute));
	return MNL_CB_OK;
}

static int take_answer(const struct nlmsghdr *header, void *query)
{
	return mnl_attr_parse(header, 0, take_attribute, query);
}

/* Lists the devices until ours is found; after that, asks about its port. */
static void ask(int socket, uint32_t port, struct query *query)
{
	alignas(struct nlmsghdr) char buffer[BUFFER_SIZE];
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
	ssize_t size;

	request->nlmsg_type = RDMA_NL_GET_TYPE(
		RDMA_NL_NLDEV, (query->found ? RDMA_NLDEV_CMD_PORT_GET : RDMA_NLDEV_CMD_GET));
	request->nlmsg_flags = NLM_F_REQUEST | (query->found ? NLM_F_ACK : NLM_F_DUMP);
	if (query->found) {
		mnl_attr_put_u32(request, RDMA_NLDEV_ATTR_DEV_INDEX, query->device_index);
		mnl_attr_put_u32(request, RDMA_NLDEV_ATTR_PORT_INDEX, port);
	}
	if (send(socket, request, request->nlmsg_len, 0) < 0)
		return;
	do
		size = recv(socket, buffer, sizeof(buffer), 0);
	while (size > 0 && mnl_cb_run(buffer, (size_t)size, 0, 0, take_answer, query) == MNL_CB_OK);
}

bool netlink_port_interface(const char *device, uint32_t port, char *interface)
{
	struct query query = { .device = device, .interface = interface };
	/* The kernel queues its answer during send(), so a non-blocking socket will do. */
	int fd = subscribe(NETLINK_RDMA, 0);

	*interface = '\0';
	if (fd < 0)
		return false;
	ask(fd, port, &query);
	if (query.found)
		ask(fd, port, &query);
	close(fd);
	return *interface;
}
