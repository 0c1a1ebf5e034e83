#include "sysfs/bonding.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"

#define LOWER "lower_"
/* A VLAN on a VLAN on the bond is the deepest stack in use. */
#define MAX_STACKED 3
#define MEMBER_LIST_SIZE 1024

/* A bond with its members' names only; NULL if there are none. */
static struct bond *list_members(struct probe *probe, const char *name)
{
	char folder[FOLDER_SIZE], list[MEMBER_LIST_SIZE];
	size_t count = 1;

	TEXT_FORMAT(folder, "/class/net/%s/bonding", name);
	probe_optional_text(probe, folder, "slaves", list, sizeof(list));
	if (!*list || strchr(list, '/'))
		return NULL;
	for (const char *c = list; *c; c++)
		count += *c == ' ';
	struct bond *bond = bond_create(count);
	char *rest = list;

	TEXT_COPY(bond->name, name);
	for (size_t i = 0; i < count; i++)
		TEXT_COPY(bond->members[i].name, strsep(&rest, " "));
	return bond;
}

/* The one netdev that this is stacked on, as a VLAN is; else empty. */
static struct netdev_text lower_of(struct probe *probe, const char *netdev)
{
	struct listing files = { 0 };
	struct netdev_text lower = { "" };
	char folder[FOLDER_SIZE];
	size_t count = 0;

	TEXT_FORMAT(folder, "/class/net/%s", netdev);
	probe_list(probe, folder, &files);
	for (size_t i = 0; i < files.count; i++)
		if (text_starts(files.names[i], LOWER))
			TEXT_COPY(lower.text, count++ ? "" : files.names[i] + strlen(LOWER));
	listing_clear(&files);
	return lower;
}

static struct bond *bond_at_or_below(struct probe *probe, struct netdev_text netdev)
{
	struct bond *bond = NULL;

	for (int depth = 0; depth < MAX_STACKED && *netdev.text; depth++) {
		if ((bond = list_members(probe, netdev.text)))
			break;
		netdev = lower_of(probe, netdev.text);
	}
	return bond;
}

/*
 * Whether the member is on another card, or has an RDMA device of its own. Another function of this
 * card with no RDMA device counts as ours: a card that bonds in hardware has one for all functions.
 */
static bool is_on_another_device(struct probe *probe, const struct device_info *device,
				 const char *member)
{
	struct netdev_text function = netdev_link(probe, member, "device");
	struct listing devices = { 0 };
	char folder[FOLDER_SIZE];

	if (!is_pci_address(function.text) || text_equal(function.text, device->pci_address))
		return false;
	TEXT_FORMAT(folder, "/class/net/%s/device/infiniband", member);
	probe_list(probe, folder, &devices);
	bool has_own_device = devices.count > 0;

	listing_clear(&devices);
	return has_own_device ||
	       strncmp(function.text, device->pci_address, strcspn(function.text, ".")) != 0;
}

static size_t count_physical_ports(const struct device_reading *device)
{
	size_t count = 0;

	for (size_t i = 0; i < device->port_count; i++)
		count += !role_is_duplicate(device->ports[i]->info.role);
	return count;
}

struct netdev_text bonding_find(struct probe *probe, const struct device_reading *device,
				const struct port_info *port)
{
	struct netdev_text netdev = netdev_of_port(port), name = { "" };
	bool is_card = *device->info.pci_address;

	if (port->layer != LAYER_ETHERNET || port->role != ROLE_PHYSICAL || !*netdev.text ||
	    count_physical_ports(device) > 1)
		return name;
	struct bond *bond = bond_at_or_below(probe, netdev);

	/* A software device on a member uses that member alone. */
	if (!bond && is_card) {
		netdev = netdev_link(probe, netdev.text, "master");
		bond = *netdev.text ? list_members(probe, netdev.text) : NULL;
	}
	if (bond)
		TEXT_COPY(name.text, bond->name);
	for (size_t i = 0; bond && is_card && i < bond->member_count; i++)
		if (is_on_another_device(probe, &device->info, bond->members[i].name))
			*name.text = '\0';
	free(bond);
	return name;
}

/* `aggregator` is the bond's active one, or 0 if it doesn't say. */
static enum member_state read_state(struct probe *probe, const char *member, bool lacp,
				    uint32_t aggregator)
{
	struct netdev_text link = netdev_text(probe, member, "bonding_slave/mii_status");

	if (!*link.text)
		return MEMBER_UNKNOWN;
	/* Without miimon a bond believes that every member is up. */
	if (!text_equal(link.text, "up") ||
	    strstr(netdev_text(probe, member, "operstate").text, "down"))
		return MEMBER_DOWN;
	if (text_equal(netdev_text(probe, member, "bonding_slave/state").text, "backup"))
		return lacp ? MEMBER_NOT_AGGREGATED : MEMBER_STANDBY;
	uint32_t own =
		aggregator ? netdev_number(probe, member, "bonding_slave/ad_aggregator_id") : 0;

	return own && own != aggregator ? MEMBER_NOT_AGGREGATED : MEMBER_ACTIVE;
}

/* `repeats`: each member carries every packet. */
static uint32_t capacity_of(const struct bond *bond, bool repeats)
{
	uint64_t sum = 0, slowest = UINT32_MAX;

	FOR_EACH (at, bond->members, bond->member_count) {
		if (at->state == MEMBER_UNKNOWN || (at->state == MEMBER_ACTIVE && !at->speed))
			return 0;
		if (at->state == MEMBER_ACTIVE) {
			sum += at->speed;
			slowest = MIN(slowest, at->speed);
		}
	}
	return (uint32_t)MIN(sum, repeats ? slowest : UINT32_MAX);
}

struct bond *bonding_read(struct probe *probe, const char *name)
{
	struct bond *bond = list_members(probe, name);

	if (!bond)
		return NULL;
	struct netdev_text mode = netdev_text(probe, name, "bonding/mode");
	bool lacp = text_starts(mode.text, "802.3ad");
	uint32_t aggregator = lacp ? netdev_number(probe, name, "bonding/ad_aggregator") : 0;

	FOR_EACH (at, bond->members, bond->member_count) {
		at->if_index = netdev_number(probe, at->name, "ifindex");
		at->state = read_state(probe, at->name, lacp, aggregator);
		if (at->state != MEMBER_DOWN)
			at->speed = netdev_number(probe, at->name, "speed");
	}
	bond->speed = capacity_of(bond, text_starts(mode.text, "broadcast"));
	return bond;
}
