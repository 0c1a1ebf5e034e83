/* The records of devices and ports: made, found, given their settings, and freed. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/intern.h"
#include "base/text.h"
#include "health/ports/internal.h"

struct watched_device *inventory_device(const struct host *host, uint32_t index)
{
	return ARRAY_FIND(&index, host->devices, host->device_count, compare_u32);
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
	FOR_EACH (port, device->ports, device->port_count)
		apply_port_settings(host, device, port);
	device->unchecked = true;
	host->report_revision++;
}

struct watched_port *inventory_port(struct host *host, struct watched_device *device,
				    uint32_t number, msec_t now)
{
	uint32_t index = device->index * PORTS_PER_INDEX + number;
	size_t position = 0;

	while (position < device->port_count && device->ports[position].index < index)
		position++;
	if (position < device->port_count && device->ports[position].index == index)
		return &device->ports[position];

	struct watched_port *port = ARRAY_INSERT(device->ports, device->port_count, position);

	port->index = index;
	port->losses.counter = intern("link_downed");
	port->info = unknown_port;
	port->link = unknown_link;
	port->hold_down_from = port->losses.last = port->columns.discontinuity = now;
	port->verdict = NOT_CHECKED_YET;
	apply_port_settings(host, device, port);
	host->saved_revision++;
	return port;
}

static void free_port(struct watched_port *port)
{
	tracker_free(&port->columns.tracker);
	thresholds_free(&port->thresholds);
	window_clear(&port->losses.window);
	free(port->bond);
}

void inventory_drop_port(struct host *host, struct watched_device *device, size_t position,
			 struct moment now)
{
	struct watched_port *port = &device->ports[position];

	alarms_sweep(&host->alarms, SCOPE_PORT, port->index, port->name, now);
	free_port(port);
	ARRAY_REMOVE(device->ports, device->port_count, position);
	host->saved_revision++;
}

struct watched_device *inventory_add_device(struct host *host, uint32_t index, msec_t now)
{
	struct watched_device *device = ARRAY_APPEND(host->devices, host->device_count);

	device->index = index;
	device->info = unknown_device;
	device->status = DEVICE_GONE;
	device->hold_down_from = device->status_since = now;
	device->verdict = NOT_CHECKED_YET;
	return device;
}

static void free_readings(struct watched_device *device)
{
	FOR_EACH (port, device->ports, device->port_count)
		free_port(port);
	free(device->ports);
	tracker_free(&device->tracker);
	device->ports = NULL;
	device->port_count = 0;
}

void inventory_free_readings(struct host *host, struct watched_device *device)
{
	host->saved_revision += device->port_count > 0;
	free_readings(device);
}

static void free_device(struct watched_device *device)
{
	free_readings(device);
	thresholds_free(&device->thresholds);
	free(device->baselines);
}

bool inventory_make_room(struct host *host)
{
	for (size_t i = 0; i < host->device_count && host->device_count >= MAX_DEVICES; i++) {
		if (!host->devices[i].has_rows && !host->devices[i].unchecked) {
			free_device(&host->devices[i]);
			ARRAY_REMOVE(host->devices, host->device_count, i);
		}
	}
	return host->device_count < MAX_DEVICES && host->last_device_index < MAX_DEVICE_INDEX;
}

void inventory_free(struct host *host)
{
	FOR_EACH (device, host->devices, host->device_count)
		free_device(device);
	free(host->devices);
}
