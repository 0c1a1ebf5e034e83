#include "sysfs/netdevs.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"
#include "sysfs/netlink.h"

#define OF_HOST "/class/net"
#define OF_FUNCTION "device/net"

static struct netdev_text text_in(struct probe *probe, const char *parent, const char *netdev,
				  const char *file)
{
	struct netdev_text out;
	char folder[FOLDER_SIZE];

	TEXT_FORMAT(folder, "%s/%s", parent, netdev);
	probe->in_netdev = true;
	probe_optional_text(probe, folder, file, out.text, sizeof(out.text));
	probe->in_netdev = false;
	return out;
}

static uint32_t number_in(struct probe *probe, const char *parent, const char *netdev,
			  const char *file)
{
	int32_t number = 0;

	parse_int32(text_in(probe, parent, netdev, file).text, &number);
	return (uint32_t)number;
}

struct netdev_text netdev_text(struct probe *probe, const char *netdev, const char *file)
{
	return text_in(probe, OF_HOST, netdev, file);
}

uint32_t netdev_number(struct probe *probe, const char *netdev, const char *file)
{
	return number_in(probe, OF_HOST, netdev, file);
}

struct netdev_text netdev_link(struct probe *probe, const char *netdev, const char *link)
{
	struct netdev_text out;
	char path[FOLDER_SIZE];

	TEXT_FORMAT(path, OF_HOST "/%s/%s", netdev, link);
	char *target = probe_link(probe, path);

	TEXT_COPY(out.text, target ? basename(target) : "");
	free(target);
	return out;
}

struct netdev_text netdev_of_port(const struct port_info *info)
{
	struct netdev_text out;

	TEXT_FORMAT(out.text, "%.*s", (int)strcspn(info->interfaces, ","), info->interfaces);
	return out;
}

struct netdev_text netdev_with_cable(struct probe *probe, const struct port_info *info)
{
	struct netdev_text out;

	for (const char *at = info->interfaces; *at; at += *at == ',') {
		int length = (int)strcspn(at, ",");

		TEXT_FORMAT(out.text, "%.*s", length, at);
		if (*netdev_link(probe, out.text, "device").text)
			return out;
		at += length;
	}
	return netdev_of_port(info);
}

bool netdevs_of_function(struct probe *probe, struct listing *netdevs)
{
	probe_list(probe, OF_FUNCTION, netdevs);
	size_t all = netdevs->count;

	/* A function that has representors has its uplink too. */
	for (size_t i = all; all > 1 && i--;) {
		if (names_representor(
			    text_in(probe, OF_FUNCTION, netdevs->names[i], "phys_port_name")
				    .text)) {
			free(netdevs->names[i]);
			ARRAY_REMOVE(netdevs->names, netdevs->count, i);
		}
	}
	return netdevs->count < all;
}

static bool is_listed(const char *list, const char *name)
{
	size_t length = strlen(name);

	for (const char *at = list; (at = strstr(at, name)); at++)
		if ((at == list || at[-1] == ',') && (at[length] == ',' || !at[length]))
			return true;
	return false;
}

/* The first one added is the port's own, and gives the ifIndex. */
static void add_interface(struct probe *probe, const char *name, struct port_info *info)
{
	size_t used = strlen(info->interfaces);

	if (!*name || strchr(name, '/') || is_listed(info->interfaces, name) ||
	    used + 1 + strlen(name) >= sizeof(info->interfaces))
		return;
	if (!used)
		info->if_index = netdev_number(probe, name, "ifindex");
	if (!used && !info->if_index)
		info->if_index = number_in(probe, OF_FUNCTION, name, "ifindex");
	TEXT_APPEND(info->interfaces, "%s%s", used ? "," : "", name);
}

void netdevs_add_named(struct probe *probe, const char *device, struct port_reading *port)
{
	bool ethernet = port->info.layer == LAYER_ETHERNET;
	char name[NAME_SIZE], ndevs[FOLDER_SIZE];

	/* The first GID names a RoCE port's netdev, or its bond. Elsewhere that read fails. */
	if (ethernet) {
		TEXT_FORMAT(ndevs, "ports/%u/gid_attrs/ndevs", port->number);
		probe_optional_text(probe, ndevs, "0", name, sizeof(name));
		add_interface(probe, name, &port->info);
	}
	probe_text(probe, ".", "parent", name, sizeof(name));
	add_interface(probe, name, &port->info);
	if (!*port->info.interfaces && probe->live && ethernet &&
	    netlink_port_interface(device, port->number, name))
		add_interface(probe, name, &port->info);
}

static uint32_t port_number_of(struct probe *probe, const char *netdev)
{
	uint32_t position = number_in(probe, OF_FUNCTION, netdev, "dev_port");

	/* Old kernels number ports in dev_id, and leave dev_port out or at 0. */
	return 1 + (position ? position : number_in(probe, OF_FUNCTION, netdev, "dev_id"));
}

void netdevs_add_of_function(struct probe *probe, const struct listing *netdevs,
			     bool match_dev_port, struct port_reading *port)
{
	for (size_t i = 0; i < netdevs->count; i++)
		if (!match_dev_port || port_number_of(probe, netdevs->names[i]) == port->number)
			add_interface(probe, netdevs->names[i], &port->info);
}

static bool contradicts(struct probe *probe, const char *netdev, uint32_t speed)
{
	/* It says -1 without a link, and can't be read while the interface is down. */
	struct netdev_text said = text_in(probe, OF_FUNCTION, netdev, "speed");
	uint64_t own;

	if (*said.text)
		return !parse_decimal(said.text, &own) || own != speed;
	return text_equal(text_in(probe, OF_FUNCTION, netdev, "operstate").text, "down");
}

bool netdevs_contradict_speed(struct probe *probe, uint32_t speed)
{
	struct listing netdevs = { 0 };

	netdevs_of_function(probe, &netdevs);
	bool contradicted = netdevs.count && contradicts(probe, netdevs.names[0], speed);

	listing_clear(&netdevs);
	return contradicted;
}
