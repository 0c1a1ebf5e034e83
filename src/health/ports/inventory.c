/* The records of devices and ports: made, found, given their settings, and freed. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/intern.h"
#include "base/text.h"
#include "health/ports/internal.h"

static int compare_index(const void *index, const void *entry)
{
	uint32_t wanted = *(const uint32_t *)index;
	uint32_t other = (*(struct watched_device *const *)entry)->index;

	return (wanted > other) - (wanted < other);
}

struct watched_device *inventory_device(const struct host *host, uint32_t index)
{
	if (!host->device_count)
		return NULL;
	struct watched_device **found = bsearch(&index, host->devices, host->device_count,
						sizeof(*host->devices), compare_index);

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
	/* For a virtual function a match is not enough; expectations_match() decides. */
	if (!device->info.virtual_function || port->expected_up)
		port->expected_up = pattern_matches(settings->expect_up, port->name);
	port->expected_speed = settings_expected_speed(settings, port->name);
	thresholds_configure(&port->thresholds, settings, SCOPE_PORT, port->index, port->name);
}

void inventory_apply_settings(struct host *host, struct watched_device *device)
{
	thresholds_configure(&device->thresholds, host->settings, SCOPE_DEVICE, device->index,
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
	port->losses.counter = intern("link_downed");
	port->info = unknown_port;
	port->link = unknown_link;
	port->hold_down_from = port->losses.last = port->columns.discontinuity = now;
	port->verdict = NOT_CHECKED_YET;
	apply_port_settings(host, device, port);
	host->saved_revision++;
	return *ARRAY_INSERT(device->ports, device->port_count, position) = port;
}

static void free_port(struct watched_port *port)
{
	tracker_free(&port->columns.tracker);
	thresholds_free(&port->thresholds);
	window_clear(&port->losses.window);
	free(port->bond);
	free(port);
}

void inventory_drop_port(struct host *host, struct watched_device *device, size_t position,
			 struct moment now)
{
	struct watched_port *port = device->ports[position];

	alarms_sweep(&host->alarms, SCOPE_PORT, port->index, port->name, now);
	free_port(port);
	ARRAY_REMOVE(device->ports, device->port_count, position);
	host->saved_revision++;
}

struct watched_device *inventory_add_device(struct host *host, uint32_t index, msec_t now)
{
	struct watched_device *device = xcalloc(1, sizeof(*device));

	device->index = index;
	device->info = unknown_device;
	device->status = DEVICE_GONE;
	device->hold_down_from = device->status_since = now;
	device->verdict = NOT_CHECKED_YET;
	return *ARRAY_APPEND(host->devices, host->device_count) = device;
}

static void free_readings(struct watched_device *device)
{
	for (size_t i = 0; i < device->port_count; i++)
		free_port(device->ports[i]);
	free(device->ports);
	tracker_free(&device->tracker);
	device->ports = NULL;
	device->port_count = 0;
	device->tracker = (struct tracker){ 0 };
}

void inventory_shrink(struct host *host, struct watched_device *device)
{
	host->saved_revision += device->port_count > 0;
	free_readings(device);
}

static void free_device(struct watched_device *device)
{
	free_readings(device);
	thresholds_free(&device->thresholds);
	free(device->baselines);
	free(device);
}

bool inventory_make_room(struct host *host)
{
	for (size_t i = 0; i < host->device_count && host->device_count >= MAX_DEVICES; i++) {
		if (!host->devices[i]->has_rows && !host->devices[i]->unchecked) {
			free_device(host->devices[i]);
			ARRAY_REMOVE(host->devices, host->device_count, i);
		}
	}
	return host->device_count < MAX_DEVICES && host->last_device_index < MAX_DEVICE_INDEX;
}

void inventory_free(struct host *host)
{
	for (size_t i = 0; i < host->device_count; i++)
		free_device(host->devices[i]);
	free(host->devices);
}
