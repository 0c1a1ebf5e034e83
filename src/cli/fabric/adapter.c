#include <endian.h>
#include <infiniband/umad.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cli/fabric/live.h"

/* From PortInfo in the InfiniBand specification. */
enum {
	STATE_ACTIVE = 4,
	PHYSICAL_LINK_UP = 5,
	IS_SM_DISABLED = 1 << 10, /* it can't send subnet management, as a virtual function */
};

struct candidate {
	struct local_port port;
	uint64_t guid;
	uint16_t manager_lid;
	uint8_t manager_sl;
	bool active, link_up, can_manage;
};

struct candidates {
	struct candidate *ports;
	size_t count;
};

/* An Omni-Path port calls itself InfiniBand too, but speaks another management protocol. */
static bool is_infiniband(const umad_port_t *port)
{
	return (text_equal(port->link_layer, "InfiniBand") || text_equal(port->link_layer, "IB")) &&
	       !text_starts(port->ca_name, "hfi") && !text_starts(port->ca_name, "opa");
}

static void add_device(struct candidates *all, const char *name)
{
	umad_ca_t device;

	if (umad_get_ca(name, &device) < 0)
		return;
	for (size_t i = 0; i < COUNT_OF(device.ports); i++) {
		const umad_port_t *port = device.ports[i];

		if (!port || !is_infiniband(port))
			continue;
		struct candidate *added = ARRAY_APPEND(all->ports, all->count);

		*added = (struct candidate){
			.port.number = port->portnum,
			.guid = port->port_guid,
			.manager_lid = (uint16_t)port->sm_lid,
			.manager_sl = (uint8_t)port->sm_sl,
			.active = port->state == STATE_ACTIVE,
			.link_up = port->phys_state == PHYSICAL_LINK_UP,
			.can_manage = !(be32toh(port->capmask) & IS_SM_DISABLED),
		};
		TEXT_COPY(added->port.device, name);
	}
	umad_release_ca(&device);
}

/*
 * A multi-plane adapter has two devices with one port GUID, of which one can send subnet
 * management. Returns the one whose `can_manage` is as asked, or `port` if there is none.
 */
static const struct candidate *paired_port(const struct candidates *all,
					   const struct candidate *port, bool can_manage)
{
	for (size_t i = 0; port->can_manage != can_manage && i < all->count; i++) {
		const struct candidate *other = &all->ports[i];

		if (other->guid == port->guid && other->can_manage == can_manage && other->link_up)
			return other;
	}
	return port;
}

static int merit(const struct candidates *all, const struct candidate *port)
{
	return 4 * (port->link_up && paired_port(all, port, true)->can_manage) + 2 * port->active +
	       port->link_up;
}

/* Among equals the first by name wins, so that every run reads the same fabric. */
static bool is_better(const struct candidates *all, const struct candidate *port,
		      const struct candidate *best)
{
	int lead = merit(all, port) - merit(all, best);

	return lead ? lead > 0 : strcmp(port->port.device, best->port.device) < 0;
}

bool adapter_choose(const char *name, unsigned number, struct adapter *adapter, struct error *error)
{
	struct umad_device_node *devices = umad_get_ca_device_list();
	struct candidates all = { 0 };
	const struct candidate *best = NULL;

	for (const struct umad_device_node *device = devices; device; device = device->next)
		add_device(&all, device->ca_name);
	umad_free_ca_device_list(devices);
	for (size_t i = 0; i < all.count; i++) {
		const struct candidate *port = &all.ports[i];

		if ((!name || text_equal(name, port->port.device)) &&
		    (!number || (int)number == port->port.number) &&
		    (!best || is_better(&all, port, best)))
			best = port;
	}
	bool found = best != NULL;

	if (found) {
		const struct candidate *data = paired_port(&all, best, false);

		*adapter = (struct adapter){ paired_port(&all, best, true)->port, data->port,
					     data->manager_lid, data->manager_sl };
	}
	free(all.ports);
	return found ||
	       fail(error,
		    "cannot read the fabric; --live needs an InfiniBand port, and this host has none%s",
		    name || number ? " that fits --ca and --ca-port; see ibstat" : "");
}
