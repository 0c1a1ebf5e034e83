/* Takes readings in. The rules judge them afterwards, in host_check(). */
#include "health/ports/internal.h"

static void mark_unknown(struct host *host, struct watched_port *port, bool restarts, msec_t now)
{
	link_observe(host, port, &unknown_link, now);
	columns_suspend(&port->columns, restarts);
}

/* A device that is back from a reload or a firmware recovery needs time to bring its link up. */
static void restart_hold_down(struct watched_port *port, msec_t now)
{
	port->hold_down_from = now;
	port->link_was_fine = port->speed_was_fine = port->was_active = port->errors_count = false;
	port->waiting_since = 0;
}

/* From these a device comes back with its counters at zero and its link down. */
static bool means_restart(enum device_status status)
{
	return status == DEVICE_GONE || status == DEVICE_UNREADABLE;
}

void observe_status(struct host *host, struct watched_device *device, enum device_status status,
		    msec_t now)
{
	bool restarts = means_restart(status), restarted = means_restart(device->status);

	device->observed = now;
	device->unchecked = true;
	if (status == device->status)
		return;
	device->status = status;
	device->status_since = now;
	host->report_revision++;
	for (size_t i = 0; i < device->port_count; i++) {
		if (status != DEVICE_PRESENT)
			mark_unknown(host, device->ports[i], restarts, now);
		if (restarted)
			restart_hold_down(device->ports[i], now);
	}
	if (status != DEVICE_PRESENT) {
		tracker_suspend(&device->tracker, restarts);
		device->sampled = 0;
	}
}

void host_observe_stuck(struct host *host, uint32_t index, struct moment now)
{
	observe_status(host, inventory_device(host, index), DEVICE_STUCK, now.monotonic);
}

static void observe_port(struct host *host, struct watched_port *port,
			 const struct port_reading *reading, enum read_level level, msec_t interval,
			 msec_t now)
{
	if (port->missing)
		restart_hold_down(port, now);
	port->missing = false;
	if (level == READ_IDENTITY) {
		port->info = reading->info;
		inventory_label_port(port);
	}
	link_observe(host, port, &reading->link, now);
	port->was_read = true;
	if (level < READ_SAMPLE)
		return;
	columns_sample(&port->columns, &reading->counters, interval, now);
	if (port->errors_count)
		thresholds_observe(&port->thresholds, &port->columns.tracker, &port->columns);
	link_observe_counter(host, port);
	port->errors_count = port->link_was_fine;
}

static bool has_port(const struct device_reading *reading, const struct watched_port *port)
{
	for (size_t i = 0; i < reading->port_count; i++)
		if (reading->ports[i]->number == port->index % PORTS_PER_INDEX)
			return true;
	return false;
}

static void observe_missing_ports(struct host *host, struct watched_device *device,
				  const struct device_reading *reading, struct moment now)
{
	for (size_t position = device->port_count; position--;) {
		struct watched_port *port = device->ports[position];

		if (has_port(reading, port))
			continue;
		port->missing = true;
		mark_unknown(host, port, true, now.monotonic);
		if (!port_is_in_use(port))
			inventory_drop_port(host, device, position, now);
	}
}

void host_observe(struct host *host, uint32_t index, const struct device_reading *reading,
		  bool periodic, struct moment now)
{
	struct watched_device *device = inventory_device(host, index);
	msec_t interval = periodic ? host->settings->sample_interval : 0;

	device->error = reading->error;
	observe_status(host, device, reading->status, now.monotonic);
	if (reading->status != DEVICE_PRESENT)
		return;
	if (reading->level == READ_IDENTITY) {
		/* A virtual function that is being removed loses its physfn link first. */
		bool was_virtual = device->info.virtual_function;

		device->info = reading->info;
		device->info.virtual_function |= was_virtual;
		host->saved_revision += device->info.virtual_function != was_virtual;
	}
	for (size_t i = 0; i < reading->port_count; i++)
		observe_port(host,
			     inventory_port(host, device, reading->ports[i]->number, now.monotonic),
			     reading->ports[i], reading->level, interval, now.monotonic);
	if (device->port_count > reading->port_count)
		observe_missing_ports(host, device, reading, now);
	if (reading->level >= READ_SAMPLE) {
		tracker_sample(&device->tracker, &reading->counters, NULL);
		thresholds_observe(&device->thresholds, &device->tracker, NULL);
		device->sampled = now.monotonic;
	}
}
