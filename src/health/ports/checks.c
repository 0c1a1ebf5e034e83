/* Which rules apply to what. */
#include "health/ports/internal.h"

#define PORT_KINDS                                                                         \
	(1U << ALARM_LINK | 1U << ALARM_FLAP | 1U << ALARM_SPEED | 1U << ALARM_THRESHOLD | \
	 1U << ALARM_SATURATION)

static const char virtual_reason[] = "a virtual function; its physical port is monitored";
static const char ignored_reason[] = "named in ignore-ports";
static const char disabled_reason[] = "turned off by health-disable";

void check_not_ok(struct check *check, enum health_level level, const char *reason)
{
	if (check->standing.level == HEALTH_OK)
		check->standing = (struct standing){ level, reason };
}

bool check_is_due(struct check *check, bool was_fine, const char *waiting_reason)
{
	if (was_fine || check->now.monotonic - check->found >= check->settings->hold_down)
		return true;
	check_not_ok(check, HEALTH_UNKNOWN, waiting_reason);
	return false;
}

static struct check begin(struct host *host, const char *entity, msec_t found, struct moment now)
{
	return (struct check){
		.host = host,
		.settings = host->settings,
		.alarms = &host->alarms,
		.now = now,
		.entity = entity,
		.label = entity,
		.found = found,
		.standing = { HEALTH_OK, "" },
	};
}

static void finish(struct check *check, enum alarm_scope scope, uint32_t subject,
		   struct standing *standing)
{
	alarms_sweep(check->alarms, scope, subject, check->entity, check->now);
	check->host->report_revision += standing->reason != check->standing.reason;
	*standing = check->standing;
}

/* Why no rule applies to the port; NULL if some do. */
static const char *port_exemption(const struct settings *settings,
				  const struct watched_device *device,
				  const struct watched_port *port)
{
	if (!device->expected || device->info.virtual_function || port->info.representor)
		return virtual_reason;
	if (port->ignored)
		return ignored_reason;
	if ((settings->disabled_kinds & PORT_KINDS) == PORT_KINDS)
		return disabled_reason;
	return NULL;
}

static void apply_port_rules(struct check *check, const struct watched_device *device,
			     struct watched_port *port)
{
	static const char *const blind_reasons[] = {
		[DEVICE_PRESENT] = "its state can't be read",
		[DEVICE_UNREADABLE] = "its device can't be read",
		[DEVICE_STUCK] = "its device is stuck",
		[DEVICE_GONE] = "its device is gone",
	};

	if (port->link.state == STATE_UNKNOWN)
		check_not_ok(check, HEALTH_UNKNOWN, blind_reasons[device->status]);
	if (!port_is_in_use(port)) {
		check_not_ok(check, HEALTH_NOT_MONITORED,
			     "never seen active, and not in expect-up");
		return;
	}
	if (!link_is_active(&port->link) && !settings_enable(check->settings, ALARM_LINK))
		check_not_ok(check, HEALTH_NOT_MONITORED, disabled_reason);
	link_check(check, port);
	if (!settings_enable(check->settings, ALARM_THRESHOLD))
		return;
	watches_check(check, &port->watches, &port->columns.tracker, &port->columns);
	for (size_t i = 0; i < port->watches.count; i++)
		saturation_check(check, port, port->watches.rules[i].counter);
}

static void check_port(struct host *host, const struct watched_device *device,
		       struct watched_port *port, struct moment now)
{
	struct check check = begin(host, port->name, port->found, now);
	const char *exemption = port_exemption(host->settings, device, port);

	check.sampled = device->sampled && !port->missing;
	check.label = port->label;
	if (exemption)
		check_not_ok(&check, HEALTH_NOT_MONITORED, exemption);
	else
		apply_port_rules(&check, device, port);
	finish(&check, SCOPE_PORT, port->index, &port->standing);
}

static void check_device(struct host *host, struct watched_device *device, struct moment now)
{
	struct check check = begin(host, device->info.name, device->found, now);
	bool all_ignored = device->port_count > 0;

	for (size_t i = 0; i < device->port_count; i++) {
		check_port(host, device, device->ports[i], now);
		all_ignored &= device->ports[i]->ignored;
	}
	check.sampled = device->sampled;
	if (!device->expected || device->info.virtual_function || all_ignored) {
		check_not_ok(&check, HEALTH_NOT_MONITORED,
			     all_ignored ? ignored_reason : virtual_reason);
	} else {
		if (settings_enable(host->settings, ALARM_DEVICE))
			device_rule_check(&check, device);
		else
			check_not_ok(&check, HEALTH_NOT_MONITORED, disabled_reason);
		if (settings_enable(host->settings, ALARM_THRESHOLD))
			watches_check(&check, &device->watches, &device->tracker, NULL);
	}
	finish(&check, SCOPE_DEVICE, device->index, &device->standing);
	device->unchecked = false;
}

void host_check(struct host *host, struct moment now)
{
	struct check check = begin(host, "host", now.monotonic, now);

	/* A device that is present is read again soon; for the others only time passes. */
	for (size_t i = 0; i < host->device_count; i++) {
		struct watched_device *device = host->devices[i];

		if (device->unchecked || (device->expected && device->status != DEVICE_PRESENT))
			check_device(host, device, now);
	}
	if (host->undiscoverable)
		check_not_ok(&check, HEALTH_UNKNOWN, "the list of RDMA devices can't be read");
	if (host->settings->expect_ports && settings_enable(host->settings, ALARM_PORTS)) {
		ports_rule_check(&check);
	} else {
		host->ports_short_since = 0;
		check_not_ok(&check, HEALTH_NOT_MONITORED, "there is nothing to monitor");
	}
	finish(&check, SCOPE_HOST, 0, &host->standing);
	alarms_catch_up(&host->alarms, now);
}
