/* Takes readings in. The rules judge them afterwards, in host_check(). */
#include "base/alloc.h"
#include "health/ports/internal.h"

static void mark_unknown(struct host *host, struct watched_port *port, bool restarts, msec_t now)
{
	link_observe(host, port, &unknown_link, now);
	bond_observe(host, port, NULL, now);
	columns_suspend(&port->columns, restarts);
}

/* A device that is back from a reload or a firmware recovery needs time to bring its link up. */
static void restart_hold_down(struct watched_port *port, msec_t now)
{
	port->hold_down_from = now;
	port->link_was_fine = port->speed_was_fine = port->was_active = port->errors_are_counted =
		false;
	port->waiting_since = 0;
}

/* From these a device comes back with its counters at zero and its link down. */
static bool means_restart(enum device_status status)
{
	return status == DEVICE_GONE || status == DEVICE_AWAY || status == DEVICE_UNREADABLE;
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
	FOR_EACH (port, device->ports, device->port_count) {
		if (status != DEVICE_PRESENT)
			mark_unknown(host, port, restarts, now);
		if (restarted)
			restart_hold_down(port, now);
	}
	if (status != DEVICE_PRESENT) {
		tracker_suspend(&device->tracker, restarts);
		device->sampled = 0;
	}
}

void host_observe_stuck(struct host *host, uint32_t index, bool in_netdev, struct moment now)
{
	struct watched_device *device = inventory_device(host, index);

	device->stuck_in_netdev = in_netdev;
	observe_status(host, device, DEVICE_STUCK, now.monotonic);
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
	bond_observe(host, port, reading->bond, now);
	port->was_read = true;
	if (level < READ_SAMPLE)
		return;
	columns_sample(&port->columns, &reading->counters, interval, now);
	if (port->errors_are_counted)
		thresholds_observe(&port->thresholds, &port->columns.tracker, &port->columns);
	link_observe_counter(host, port);
	port->errors_are_counted = port->link_was_fine;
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
		struct watched_port *port = &device->ports[position];

		if (has_port(reading, port))
			continue;
		port->missing = true;
		mark_unknown(host, port, true, now.monotonic);
		/* The uplink's number changes with the card's mode, and with its functions. */
		if (device->was_eswitch || device->info.role == DEVICE_ESWITCH)
			port->seen_active = false;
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
	if (reading->level == READ_IDENTITY)
		attach_identity(host, device, &reading->info);
	for (size_t i = 0; i < reading->port_count; i++) {
		const struct port_reading *read = reading->ports[i];
		struct watched_port *port =
			inventory_port(host, device, read->number, now.monotonic);

		/* The saved speed came from `rate`, which rounds up, so it is too high. */
		if (device->speeds_were_rates && read->info.speed_from_netdev)
			port->best_speed = 0;
		observe_port(host, port, read, reading->level, interval, now.monotonic);
		/* The device keeps this role when the evidence goes; see attach_identity(). */
		if (device->info.role == DEVICE_ACCELERATOR)
			port->info.role = ROLE_ACCELERATOR;
	}
	if (device->port_count > reading->port_count)
		observe_missing_ports(host, device, reading, now);
	device->was_eswitch = device->info.role == DEVICE_ESWITCH;
	device->speeds_were_rates = false;
	if (reading->level >= READ_SAMPLE) {
		tracker_sample(&device->tracker, &reading->counters, NULL);
		if (!device->just_repaired)
			thresholds_observe(&device->thresholds, &device->tracker, NULL);
		device->just_repaired = false;
		device->sampled = now.monotonic;
		history_observe(host, device);
	}
}
