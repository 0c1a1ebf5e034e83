/* Which devices and ports there are, and the index that each keeps for life. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "health/watched.h"

static int compare_index(const void *index, const void *entry)
{
	uint32_t wanted = *(const uint32_t *)index;
	uint32_t other = (*(struct watched_device *const *)entry)->index;

	return (wanted > other) - (wanted < other);
}

struct watched_device *inventory_device(const struct host *host, uint32_t index)
{
	struct watched_device **found = host->device_count
						? bsearch(&index, host->devices, host->device_count,
							  sizeof(*host->devices), compare_index)
						: NULL;

	return found ? *found : NULL;
}

void inventory_label_port(struct watched_port *port)
{
	const char *interfaces = port->info.interfaces;

	TEXT_COPY(port->label, port->name);
	if (*interfaces)
		TEXT_APPEND(port->label, " (%.*s)", (int)strcspn(interfaces, ","), interfaces);
}

static void apply_port_settings(const struct host *host, const struct watched_device *device,
				struct watched_port *port)
{
	const struct settings *settings = host->settings;

	TEXT_FORMAT(port->name, "%s/%u", device->info.name, port->index % PORTS_PER_INDEX);
	inventory_label_port(port);
	port->ignored = pattern_matches(settings->ignore_ports, port->name);
	port->expected_up = pattern_matches(settings->expect_up, port->name);
	port->expected_speed = settings_expected_speed(settings, port->name);
	watches_configure(&port->watches, settings, SCOPE_PORT, port->index, port->name);
}

void inventory_apply_settings(struct host *host, struct watched_device *device)
{
	watches_configure(&device->watches, host->settings, SCOPE_DEVICE, device->index,
			  device->info.name);
	for (size_t i = 0; i < device->port_count; i++)
		apply_port_settings(host, device, device->ports[i]);
	device->unchecked = true;
	host->report_revision++;
}

struct watched_port *inventory_port(struct host *host, struct watched_device *device,
				    uint32_t number, msec_t now)
{
	uint32_t index = device->index * PORTS_PER_INDEX + number;
	size_t position = 0;

	while (position < device->port_count && device->ports[position]->index < index)
		position++;
	if (position < device->port_count && device->ports[position]->index == index)
		return device->ports[position];

	struct watched_port *port = xcalloc(1, sizeof(*port));

	port->index = index;
	port->info = unknown_port;
	port->link = unknown_link;
	port->found = port->losses.last = port->columns.discontinuity = now;
	port->standing = (struct standing){ HEALTH_UNKNOWN, "not checked yet" };
	apply_port_settings(host, device, port);
	host->memory_revision++;
	return *ARRAY_INSERT(device->ports, device->port_count, position) = port;
}

static void free_port(struct watched_port *port)
{
	tracker_free(&port->columns.tracker);
	watches_free(&port->watches);
	window_clear(&port->losses.window);
	free(port);
}

void inventory_drop_port(struct host *host, struct watched_device *device, size_t position,
			 struct moment now)
{
	struct watched_port *port = device->ports[position];

	alarms_sweep(&host->alarms, SCOPE_PORT, port->index, port->name, now);
	free_port(port);
	ARRAY_REMOVE(device->ports, device->port_count, position);
	host->memory_revision++;
}

static struct watched_device *add_device(struct host *host, uint32_t index, msec_t now)
{
	struct watched_device *device = xcalloc(1, sizeof(*device));

	device->index = index;
	device->info = unknown_device;
	device->status = DEVICE_GONE;
	device->found = device->status_since = now;
	device->standing = (struct standing){ HEALTH_UNKNOWN, "not checked yet" };
	return *ARRAY_APPEND(host->devices, host->device_count) = device;
}

static void free_device(struct watched_device *device)
{
	for (size_t i = 0; i < device->port_count; i++)
		free_port(device->ports[i]);
	free(device->ports);
	tracker_free(&device->tracker);
	watches_free(&device->watches);
	free(device);
}

/* At the limit, the oldest index that is only remembered makes way. */
static bool make_room(struct host *host)
{
	for (size_t i = 0; i < host->device_count && host->device_count >= MAX_DEVICES; i++) {
		if (!host->devices[i]->expected && !host->devices[i]->unchecked) {
			free_device(host->devices[i]);
			ARRAY_REMOVE(host->devices, host->device_count, i);
		}
	}
	return host->device_count < MAX_DEVICES && host->last_device_index < MAX_DEVICE_INDEX;
}

static bool same_key(const struct watched_device *device, const struct device_info *info)
{
	return *info->key && text_equal(device->key, info->key);
}

/* A GUID may change under a name, as rxe's does with its netdev. Another slot is another card. */
static bool same_name(const struct watched_device *device, const struct device_info *info)
{
	return text_equal(device->info.name, info->name) &&
	       !(text_starts(device->key, "pci ") && text_starts(info->key, "pci "));
}

/* Two devices can share a key, such as two software devices on one MAC address. */
static bool same_key_and_name(const struct watched_device *device, const struct device_info *info)
{
	return same_key(device, info) && text_equal(device->info.name, info->name);
}

static void admit(struct host *host, struct watched_device *device, struct arrival *arrival)
{
	const struct device_info *info = arrival->info;

	host->memory_revision += !device->expected || !text_equal(device->info.name, info->name) ||
				 (*info->key && !same_key(device, info));
	if (*info->key)
		TEXT_COPY(device->key, info->key);
	if (arrival->identified)
		device->info = *info;
	TEXT_COPY(device->info.name, info->name);
	device->identified |= arrival->identified;
	device->admitted = device->expected = true;
	arrival->index = device->index;
	inventory_apply_settings(host, device);
}

void host_admit(struct host *host, struct arrival *arrivals, size_t count, struct moment now)
{
	static bool (*const tests[])(const struct watched_device *, const struct device_info *) = {
		same_key_and_name,
		same_key,
		same_name,
	};

	for (size_t test = 0; test < COUNT_OF(tests); test++)
		for (struct arrival *arrival = arrivals; arrival < arrivals + count; arrival++)
			for (size_t i = 0; i < host->device_count && !arrival->index; i++)
				if (!host->devices[i]->admitted &&
				    tests[test](host->devices[i], arrival->info))
					admit(host, host->devices[i], arrival);
	for (struct arrival *arrival = arrivals; arrival < arrivals + count; arrival++)
		if (!arrival->index && make_room(host))
			admit(host, add_device(host, ++host->last_device_index, now.monotonic),
			      arrival);
}

bool host_recognizes(const struct host *host, uint32_t index, const struct device_info *info)
{
	const struct watched_device *device = inventory_device(host, index);

	return device->identified && (!*info->key || same_key(device, info));
}

void host_release(struct host *host, uint32_t index)
{
	inventory_device(host, index)->admitted = false;
}

/* At boot udev renames devices, perhaps to an excluded name, and a bond replaces its members. */
static bool was_passing(const struct host *host, const struct watched_device *device, msec_t now)
{
	for (size_t i = 0; i < device->port_count; i++)
		if (port_is_in_use(device->ports[i]))
			return false;
	return device->status == DEVICE_PRESENT && now - device->found < host->settings->hold_down;
}

void host_settle(struct host *host, struct moment now)
{
	host->settled = true;
	for (size_t i = 0; i < host->device_count; i++) {
		struct watched_device *device = host->devices[i];

		if (device->admitted || !device->expected)
			continue;
		/* Nobody misses these: they leave without an alarm, and keep their index. */
		if (device->info.virtual_function || !device->identified ||
		    was_passing(host, device, now.monotonic) ||
		    !filter_passes(&host->settings->devices, device->info.name)) {
			device->expected = false;
			host->memory_revision++;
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
	bool found = false, retired_namesake = false;

	/* When a card dies, the next one may get its name. Then it is the dead one that is meant.
	 */
	for (size_t i = 0; i < host->device_count; i++)
		retired_namesake |= host->devices[i]->expected && !host->devices[i]->admitted &&
				    text_equal(host->devices[i]->info.name, name);
	for (size_t i = 0; i < host->device_count; i++) {
		struct watched_device *device = host->devices[i];
		bool whole = text_equal(device->info.name, name);

		if (!device->expected || (retired_namesake && device->admitted))
			continue;
		for (size_t position = device->port_count; position--;) {
			if (whole || text_equal(device->ports[position]->name, name)) {
				forget_port(host, device, position, now);
				found = true;
			}
		}
		device->expected = !whole || device->admitted;
		device->unchecked = true;
		found |= whole;
	}
	host->memory_revision += found;
	return found;
}

void inventory_recall(struct host *host, const struct memory *memory, msec_t now)
{
	host->last_device_index = memory->last_device_index;
	for (size_t i = 0; i < memory->device_count; i++) {
		const struct remembered_device *known = &memory->devices[i];
		struct watched_device *device = add_device(host, known->index, now);

		TEXT_COPY(device->key, known->key);
		TEXT_COPY(device->info.name, known->name);
		if (text_starts(known->key, "pci "))
			TEXT_FORMAT(device->info.pci_address, "%.*s",
				    (int)strcspn(known->key + 4, " "), known->key + 4);
		device->info.virtual_function = known->virtual_function;
		device->expected = known->expected;
		device->identified = true;
		inventory_apply_settings(host, device);
	}
	for (size_t i = 0; i < memory->port_count; i++) {
		const struct remembered_port *known = &memory->ports[i];
		struct watched_device *device =
			inventory_device(host, known->index / PORTS_PER_INDEX);
		struct watched_port *port =
			device ? inventory_port(host, device, known->index % PORTS_PER_INDEX, now)
			       : NULL;

		if (port) {
			port->seen_active = known->seen_active;
			port->best_speed = known->best_speed;
		}
	}
	host->memory_revision = 0;
}

void host_remember(const struct host *host, struct memory *memory)
{
	alarms_remember(&host->alarms, memory);
	memory->last_device_index = host->last_device_index;
	for (size_t i = 0; i < host->device_count; i++) {
		const struct watched_device *device = host->devices[i];
		struct remembered_device *known =
			ARRAY_APPEND(memory->devices, memory->device_count);

		known->index = device->index;
		TEXT_COPY(known->key, device->key);
		TEXT_COPY(known->name, device->info.name);
		known->virtual_function = device->info.virtual_function;
		known->expected = device->expected;
		for (size_t position = 0; position < device->port_count; position++) {
			const struct watched_port *port = device->ports[position];

			*ARRAY_APPEND(memory->ports, memory->port_count) =
				(struct remembered_port){ port->index, port->seen_active,
							  port->best_speed };
		}
	}
}

void inventory_free(struct host *host)
{
	for (size_t i = 0; i < host->device_count; i++)
		free_device(host->devices[i]);
	free(host->devices);
}
