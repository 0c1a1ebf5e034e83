/* Devices come, go and are forgotten, and each keeps its index for life. */
#include "base/alloc.h"
#include "base/text.h"
#include "health/ports/internal.h"

static const char *key_of(const struct attachment *attachment)
{
	return attachment->info ? attachment->info->key : "";
}

/* A virtual function's GUID is given out anew, and a software device's follows its netdev. */
static const char *card_guid_of(const struct device_info *info)
{
	bool is_card = info && *info->pci_address && !info->virtual_function;

	return is_card && guid_is_set(info->node_guid) ? info->node_guid : "";
}

static bool same_key(const struct watched_device *device, const struct attachment *attachment)
{
	return *device->key && text_equal(device->key, key_of(attachment));
}

/* The device for a card's planes has that card's slot and GUID. */
static bool same_planes_role(const struct watched_device *device, const struct device_info *info)
{
	return (device->info.role == DEVICE_PLANES) == (info->role == DEVICE_PLANES);
}

static bool same_slot(const struct watched_device *device, const struct attachment *attachment)
{
	return same_key(device, attachment) && same_planes_role(device, attachment->info);
}

static bool same_card(const struct watched_device *device, const struct attachment *attachment)
{
	return *device->guid && text_equal(device->guid, card_guid_of(attachment->info)) &&
	       same_planes_role(device, attachment->info);
}

/* Some cards give all of their functions one GUID. */
static bool same_card_and_slot(const struct watched_device *device,
			       const struct attachment *attachment)
{
	return same_card(device, attachment) && same_key(device, attachment);
}

/* A GUID may change under a name, as rxe's does with its netdev. Another slot is another card. */
static bool same_name(const struct watched_device *device, const struct attachment *attachment)
{
	return text_equal(device->info.name, attachment->name) &&
	       !(text_starts(device->key, PCI_KEY) && text_starts(key_of(attachment), PCI_KEY));
}

/* Two devices can share a key, such as two software devices on one MAC address. */
static bool same_key_and_name(const struct watched_device *device,
			      const struct attachment *attachment)
{
	return same_key(device, attachment) && text_equal(device->info.name, attachment->name);
}

/*
 * An attached device stays a virtual function or an accelerator whatever `info` says: when a PCI
 * function is removed, the symlinks that show this vanish before the device does.
 */
void attach_identity(struct host *host, struct watched_device *device,
		     const struct device_info *info)
{
	const struct device_info old = device->info;
	const char *guid = card_guid_of(info);

	device->info = *info;
	if (device->attached && old.virtual_function)
		device->info.virtual_function = true;
	if (device->attached && old.role == DEVICE_ACCELERATOR)
		device->info.role = old.role;
	host->saved_revision += device->info.virtual_function != old.virtual_function ||
				device->info.role != old.role ||
				(*guid && !text_equal(device->guid, guid));
	if (*guid && !text_equal(device->guid, guid)) {
		TEXT_COPY(device->guid, guid);
		device->guid_is_new = true;
	}
	if (*guid)
		origin_note_card(host, !device->guid_is_new);
}

static void attach(struct host *host, struct watched_device *device, struct attachment *attachment)
{
	const char *key = key_of(attachment);

	host->saved_revision += !device->has_rows ||
				!text_equal(device->info.name, attachment->name) ||
				(*key && !same_key(device, attachment));
	if (*key)
		TEXT_COPY(device->key, key);
	if (attachment->info)
		attach_identity(host, device, attachment->info);
	TEXT_COPY(device->info.name, attachment->name);
	device->identified |= attachment->info != NULL;
	device->attached = device->has_rows = true;
	device->absence = ABSENCE_UNCHECKED;
	attachment->index = device->index;
	inventory_apply_settings(host, device);
}

void host_attach(struct host *host, struct attachment *attachments, size_t count, struct moment now)
{
	static bool (*const tests[])(const struct watched_device *, const struct attachment *) = {
		same_card_and_slot, same_card, same_key_and_name, same_slot, same_name,
	};

	/* Run each test on all names before the next, so that the surest match wins an index. */
	for (size_t test = 0; test < COUNT_OF(tests); test++)
		FOR_EACH (at, attachments, count)
			for (size_t i = 0; i < host->device_count && !at->index; i++)
				if (!host->devices[i].attached &&
				    tests[test](&host->devices[i], at))
					attach(host, &host->devices[i], at);
	FOR_EACH (at, attachments, count)
		if (!at->index && inventory_make_room(host))
			attach(host,
			       inventory_add_device(host, ++host->last_device_index, now.monotonic),
			       at);
}

bool host_recognizes(const struct host *host, uint32_t index, const struct device_info *info)
{
	const struct watched_device *device = inventory_device(host, index);

	return device->identified && (!*info->key || text_equal(device->key, info->key));
}

void host_detach(struct host *host, uint32_t index)
{
	inventory_device(host, index)->attached = false;
}

static void forget_port(struct host *host, struct watched_device *device, size_t position,
			struct moment now)
{
	struct watched_port *port = &device->ports[position];

	if (port->missing || device->status == DEVICE_GONE || device->status == DEVICE_AWAY) {
		inventory_drop_port(host, device, position, now);
		return;
	}
	port->seen_active = link_is_active(&port->link);
	port->best_speed = port->seen_active ? port->link.speed : 0;
}

void forget_device(struct host *host, struct watched_device *device, struct moment now)
{
	for (size_t position = device->port_count; position--;)
		forget_port(host, device, position, now);
	device->has_rows = device->attached;
	device->unchecked = true;
}

bool host_forget(struct host *host, const char *name, struct moment now)
{
	bool found = false, gone_device_has_name = false;

	/* When a card dies, the next one may get its name. Then the dead one is meant. */
	FOR_EACH (device, host->devices, host->device_count)
		gone_device_has_name |= device->has_rows && !device->attached &&
					text_equal(device->info.name, name);
	FOR_EACH (device, host->devices, host->device_count) {
		if (!device->has_rows || (gone_device_has_name && device->attached))
			continue;
		if (text_equal(device->info.name, name)) {
			forget_device(host, device, now);
			found = true;
		}
		for (size_t position = device->port_count; position--;) {
			if (text_equal(device->ports[position].name, name)) {
				forget_port(host, device, position, now);
				found = device->unchecked = true;
			}
		}
	}
	host->saved_revision += found;
	return found;
}
