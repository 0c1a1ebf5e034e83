/* Devices come, go and are forgotten, and each keeps its index for life. */
#include "base/alloc.h"
#include "base/text.h"
#include "health/ports/internal.h"

static const char *key_of(const struct attachment *attachment)
{
	return attachment->info ? attachment->info->key : "";
}

static bool same_key(const struct watched_device *device, const struct attachment *attachment)
{
	return *device->key && text_equal(device->key, key_of(attachment));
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

static void attach(struct host *host, struct watched_device *device, struct attachment *attachment)
{
	const char *key = key_of(attachment);

	host->saved_revision += !device->has_rows ||
				!text_equal(device->info.name, attachment->name) ||
				(*key && !same_key(device, attachment));
	if (*key)
		TEXT_COPY(device->key, key);
	if (attachment->info)
		device->info = *attachment->info;
	TEXT_COPY(device->info.name, attachment->name);
	device->identified |= attachment->info != NULL;
	device->attached = device->has_rows = true;
	attachment->index = device->index;
	inventory_apply_settings(host, device);
}

void host_attach(struct host *host, struct attachment *attachments, size_t count, struct moment now)
{
	static bool (*const tests[])(const struct watched_device *, const struct attachment *) = {
		same_key_and_name,
		same_key,
		same_name,
	};

	/* All take the surest test first, so that a weaker one can't steal an index. */
	for (size_t test = 0; test < COUNT_OF(tests); test++)
		for (struct attachment *at = attachments; at < attachments + count; at++)
			for (size_t i = 0; i < host->device_count && !at->index; i++)
				if (!host->devices[i]->attached &&
				    tests[test](host->devices[i], at))
					attach(host, host->devices[i], at);
	for (struct attachment *at = attachments; at < attachments + count; at++)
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

/* At boot udev renames devices, perhaps to an excluded name, and a bond replaces its members. */
static bool was_transient(const struct host *host, const struct watched_device *device, msec_t now)
{
	for (size_t i = 0; i < device->port_count; i++)
		if (port_is_in_use(device->ports[i]))
			return false;
	return device->status == DEVICE_PRESENT &&
	       now - device->hold_down_from < host->settings->hold_down;
}

void host_reconcile(struct host *host, struct moment now)
{
	host->reconciled = true;
	for (size_t i = 0; i < host->device_count; i++) {
		struct watched_device *device = host->devices[i];

		if (device->attached || !device->has_rows)
			continue;
		/* Nobody misses these: they leave without an alarm, and keep their index. */
		if (device->info.virtual_function || !device->identified ||
		    was_transient(host, device, now.monotonic) ||
		    !filter_passes(&host->settings->devices, device->info.name)) {
			device->has_rows = false;
			host->saved_revision++;
		}
		observe_status(host, device, DEVICE_GONE, now.monotonic);
	}
}

static void forget_port(struct host *host, struct watched_device *device, size_t position,
			struct moment now)
{
	struct watched_port *port = device->ports[position];

	if (port->missing || device->status == DEVICE_GONE) {
		inventory_drop_port(host, device, position, now);
		return;
	}
	port->seen_active = link_is_active(&port->link);
	port->best_speed = port->seen_active ? port->link.speed : 0;
}

bool host_forget(struct host *host, const char *name, struct moment now)
{
	bool found = false, gone_device_has_name = false;

	/* When a card dies, the next one may get its name. Then the dead one is meant. */
	for (size_t i = 0; i < host->device_count; i++)
		gone_device_has_name |= host->devices[i]->has_rows && !host->devices[i]->attached &&
					text_equal(host->devices[i]->info.name, name);
	for (size_t i = 0; i < host->device_count; i++) {
		struct watched_device *device = host->devices[i];
		bool whole = text_equal(device->info.name, name);

		if (!device->has_rows || (gone_device_has_name && device->attached))
			continue;
		for (size_t position = device->port_count; position--;) {
			if (whole || text_equal(device->ports[position]->name, name)) {
				forget_port(host, device, position, now);
				found = true;
			}
		}
		device->has_rows = !whole || device->attached;
		device->unchecked = true;
		found |= whole;
	}
	host->saved_revision += found;
	return found;
}
