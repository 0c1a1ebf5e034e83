#include "sysfs/roles.h"

#include <ctype.h>

#include "base/text.h"
#include "sysfs/netdevs.h"

static size_t count_names(struct probe *probe, const char *folder)
{
	struct listing listing = { 0 };

	probe_list(probe, folder, &listing);
	size_t count = listing.count;

	listing_clear(&listing);
	return count;
}

/* It has a port for each plane, no hw_counters, and its parent's PCI function. */
static bool manages_planes(struct probe *probe, const struct role_clues *clues,
			   const struct device_reading *reading)
{
	const char *prefix = clues->driver->plane_device_prefix;

	if (!prefix || reading->port_count < 2 || reading->ports[0]->info.layer == LAYER_ETHERNET)
		return false;
	/* The name still tells when the parent is in another namespace. */
	return !count_names(probe, "ports/1/hw_counters") &&
	       (text_starts(reading->info.name, prefix) ||
		count_names(probe, "device/infiniband") > 1);
}

/* A Hyper-V guest sees no physfn, but its synthetic interface is the function's master. */
static bool is_accelerator(struct probe *probe, const struct listing *netdevs)
{
	for (size_t i = 0; i < netdevs->count; i++)
		if (text_equal(netdev_link(probe, netdevs->names[i], "master/device/driver").text,
			       "hv_netvsc"))
			return true;
	return false;
}

/*
 * An e-switch numbers its ports as the function itself, its virtual functions and sub-functions,
 * and the uplink last; one device can hold several such runs. So a port that names no netdev is a
 * representor if an uplink follows it. Under a bond, the second function's run has no uplink of
 * its own, so where ports name their netdevs, all that name none are representors. Returns whether
 * there is any representor.
 */
static bool mark_representors(struct probe *probe, const struct role_clues *clues,
			      struct device_reading *reading)
{
	bool uplink_follows = false, uplink_is_named = false, found = false;

	for (size_t i = reading->port_count; reading->port_count > 1 && i--;) {
		struct port_info *info = &reading->ports[i]->info;
		struct netdev_text netdev = netdev_of_port(info), kind = { "" };

		if (info->layer != LAYER_ETHERNET)
			continue;
		if (*netdev.text)
			kind = netdev_text(probe, netdev.text, "phys_port_name");
		if (*netdev.text ? names_representor(kind.text) : uplink_follows) {
			info->role = ROLE_REPRESENTOR;
			found = true;
		} else {
			uplink_is_named |= kind.text[0] == 'p' && isdigit((uint8_t)kind.text[1]);
			uplink_follows |= clues->has_representors || uplink_is_named;
		}
	}
	for (size_t i = 0; i < reading->port_count && found && uplink_is_named; i++)
		if (!*reading->ports[i]->info.interfaces)
			reading->ports[i]->info.role = ROLE_REPRESENTOR;
	return found;
}

static void mark_all(struct device_reading *reading, enum port_role role)
{
	for (size_t i = 0; i < reading->port_count; i++)
		reading->ports[i]->info.role = role;
}

void roles_decide(struct probe *probe, const struct role_clues *clues,
		  struct device_reading *reading)
{
	if (reading->info.virtual_function) {
		mark_all(reading, ROLE_VIRTUAL_FUNCTION);
	} else if (manages_planes(probe, clues, reading)) {
		reading->info.role = DEVICE_PLANES;
		mark_all(reading, ROLE_PLANE);
	} else if (is_accelerator(probe, clues->netdevs)) {
		reading->info.role = DEVICE_ACCELERATOR;
		mark_all(reading, ROLE_ACCELERATOR);
	} else if (mark_representors(probe, clues, reading)) {
		reading->info.role = DEVICE_ESWITCH;
	}
}
