/* A port's link layer, GID and network interfaces. */
#include <sys/param.h>

#include "base/number.h"
#include "base/text.h"
#include "sysfs/identity.h"
#include "sysfs/netlink.h"

static bool is_listed(const char *list, const char *name)
{
	size_t length = strlen(name);

	for (const char *at = list; (at = strstr(at, name)); at++)
		if ((at == list || at[-1] == ',') && (at[length] == ',' || !at[length]))
			return true;
	return false;
}

static int32_t read_number(struct probe *probe, const char *parent, const char *interface,
			   const char *file)
{
	char folder[FOLDER_SIZE];
	int32_t number = 0;

	TEXT_FORMAT(folder, "%s/%s", parent, interface);
	probe_read(probe, folder, file, NULL, parse_small, &number);
	return MAX(number, 0);
}

/* Of a netdev of the card. `text` has NAME_SIZE bytes. */
static void read_text(struct probe *probe, const char *netdev, const char *file, char *text)
{
	char folder[FOLDER_SIZE];

	TEXT_FORMAT(folder, "device/net/%s", netdev);
	probe_optional_text(probe, folder, file, text, NAME_SIZE);
}

/* In switchdev mode a card also has a netdev for each of its functions: "pf0vf1", "c1pf0sf8". */
static bool is_representor(struct probe *probe, const struct listing *netdevs, size_t position)
{
	char role[NAME_SIZE] = "";

	if (netdevs->count > 1)
		read_text(probe, netdevs->names[position], "phys_port_name", role);
	return strstr(role, "pf");
}

static uint32_t read_if_index(struct probe *probe, const char *interface)
{
	int32_t index = read_number(probe, "/class/net", interface, "ifindex");

	return (uint32_t)(index ? index : read_number(probe, "device/net", interface, "ifindex"));
}

/* The first one added is the port's own, and gives the ifIndex. */
static void add_interface(struct probe *probe, const char *name, struct port_info *info)
{
	size_t used = strlen(info->interfaces);

	if (!*name || strchr(name, '/') || is_listed(info->interfaces, name) ||
	    used + 1 + strlen(name) >= sizeof(info->interfaces))
		return;
	if (!used)
		info->if_index = read_if_index(probe, name);
	TEXT_APPEND(info->interfaces, "%s%s", used ? "," : "", name);
}

static void read_interfaces(const struct identity *identity, struct probe *probe,
			    const char *folder, bool shares_device, struct port_reading *port)
{
	struct listing netdevs = { 0 };
	char name[NAME_SIZE], ndevs[FOLDER_SIZE];

	/* The first GID names a RoCE port's netdev, or its bond. Elsewhere that read fails. */
	if (port->info.layer == LAYER_ETHERNET) {
		TEXT_FORMAT(ndevs, "%s/gid_attrs/ndevs", folder);
		probe_optional_text(probe, ndevs, "0", name, sizeof(name));
		add_interface(probe, name, &port->info);
	}
	probe_text(probe, ".", "parent", name, sizeof(name));
	add_interface(probe, name, &port->info);

	probe_list(probe, "device/net", &netdevs);
	/* The first port of a card in switchdev mode is its uplink. */
	for (size_t i = 0; i < netdevs.count && port->number > 1 && !port->info.representor; i++)
		port->info.representor = is_representor(probe, &netdevs, i);
	for (size_t i = 0; i < netdevs.count && !port->info.representor; i++) {
		const char *netdev = netdevs.names[i];
		/* Old kernels number ports in dev_id, and leave dev_port out or at 0. */
		int32_t position =
			shares_device ? read_number(probe, "device/net", netdev, "dev_port") : 0;

		if (shares_device && !position)
			position = read_number(probe, "device/net", netdev, "dev_id");
		if ((!shares_device || (uint32_t)position + 1 == port->number) &&
		    !is_representor(probe, &netdevs, i))
			add_interface(probe, netdev, &port->info);
	}
	listing_clear(&netdevs);

	if (!*port->info.interfaces && probe->live && port->info.layer == LAYER_ETHERNET &&
	    netlink_port_interface(identity->name, port->number, name))
		add_interface(probe, name, &port->info);
}

void identity_read_port(const struct identity *identity, struct probe *probe, const char *folder,
			bool shares_device, struct port_reading *port)
{
	struct port_info *info = &port->info;
	char below[FOLDER_SIZE];

	*info = unknown_port;
	probe_read(probe, folder, "link_layer", NULL, parse_link_layer, &info->layer);
	if (identity->driver->omni_path)
		info->layer = LAYER_OMNI_PATH;
	TEXT_FORMAT(below, "%s/gids", folder);
	probe_text(probe, below, "0", info->gid, sizeof(info->gid));
	TEXT_FORMAT(below, "%s/hw_counters", folder);
	probe_read(probe, below, "lifespan", NULL, parse_small, &info->counter_lifespan);
	read_interfaces(identity, probe, folder, shares_device, port);
}

static bool denies_speed(struct probe *probe, const char *netdev, uint32_t speed)
{
	char text[NAME_SIZE];
	uint64_t own;

	/* It says -1 without a link, and can't be read while the interface is down. */
	read_text(probe, netdev, "speed", text);
	if (*text)
		return !parse_decimal(text, &own) || own != speed;
	read_text(probe, netdev, "operstate", text);
	return text_equal(text, "down");
}

bool identity_speed_is_made_up(const struct identity *identity, struct probe *probe,
			       const struct port_info *info, uint32_t speed)
{
	struct listing netdevs = { 0 };
	size_t own = 0;

	if (info->layer != LAYER_ETHERNET || speed != identity->driver->idle_speed)
		return false;
	probe_list(probe, "device/net", &netdevs);
	while (own < netdevs.count && is_representor(probe, &netdevs, own))
		own++;
	bool denied = own < netdevs.count && denies_speed(probe, netdevs.names[own], speed);

	listing_clear(&netdevs);
	return denied;
}
