/* Which rules apply to what, and the rules on whole devices and on the host. */
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "health/watched.h"

/* A device that is being added or removed is unreadable for a moment. */
#define UNREADABLE_SETTLES 500

#define PORT_KINDS                                                                         \
	(1U << ALARM_LINK | 1U << ALARM_FLAP | 1U << ALARM_SPEED | 1U << ALARM_THRESHOLD | \
	 1U << ALARM_SATURATION)

static const char virtual_reason[] = "a virtual function; its physical port is monitored";
static const char ignored_reason[] = "named in ignore-ports";
static const char disabled_reason[] = "turned off by health-disable";

void check_worsen(struct check *check, enum health_level level, const char *reason)
{
	if (check->standing.level == HEALTH_OK)
		check->standing = (struct standing){ level, reason };
}

bool check_is_due(struct check *check, bool was_fine, const char *waiting_reason)
{
	if (was_fine || check->now.monotonic - check->found >= check->settings->hold_down)
		return true;
	check_worsen(check, HEALTH_UNKNOWN, waiting_reason);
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
		check_worsen(check, HEALTH_UNKNOWN, blind_reasons[device->status]);
	if (!port_is_in_use(port)) {
		check_worsen(check, HEALTH_NOT_MONITORED,
			     "never seen active, and not in expect-up");
		return;
	}
	if (!link_is_active(&port->link) && !settings_enable(check->settings, ALARM_LINK))
		check_worsen(check, HEALTH_NOT_MONITORED, disabled_reason);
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
		check_worsen(&check, HEALTH_NOT_MONITORED, exemption);
	else
		apply_port_rules(&check, device, port);
	finish(&check, SCOPE_PORT, port->index, &port->standing);
}

/* A port in use whose state has gone dark, although its device answers; or NULL. */
static const struct watched_port *blind_port(const struct check *check,
					     const struct watched_device *device)
{
	for (size_t i = 0; i < device->port_count && device->status == DEVICE_PRESENT; i++) {
		const struct watched_port *port = device->ports[i];

		if (port->link.state == STATE_UNKNOWN && port->seen_active && !port->missing &&
		    !port_exemption(check->settings, device, port))
			return port;
	}
	return NULL;
}

static struct finding describe_device(const struct alarm_key *key, const struct watched_port *blind,
				      const struct watched_device *device)
{
	const char *name = device->info.name, *address = device->info.pci_address;
	struct finding finding = finding_of(key, HEALTH_CRITICAL, name,
					    *address ? "%s (%s): " : "%s%s: ", name, address);

	if (blind)
		TEXT_APPEND(
			finding.text,
			"the state of %s can't be read, so a lost link would go unseen; check the kernel log",
			blind->name);
	else if (device->status == DEVICE_PRESENT)
		TEXT_APPEND(finding.text, "the device answers again");
	else if (device->status == DEVICE_UNREADABLE)
		TEXT_APPEND(
			finding.text,
			"the device can't be read (%s); its firmware may be recovering, check the kernel log",
			strerror(device->error));
	else if (device->status == DEVICE_STUCK)
		TEXT_APPEND(
			finding.text,
			"a read of the device has hung for more than %ds; its firmware may have stopped, check the kernel log",
			(int)(STUCK_AFTER / SECONDS));
	else
		TEXT_APPEND(
			finding.text,
			"the device is gone; check the kernel log and lspci, or run rdma-snmpctl forget %s if it is retired",
			name);
	finding.facts[0] = device->status;
	return finding;
}

static void apply_device_rule(struct check *check, struct watched_device *device)
{
	const struct alarm_key key = { SCOPE_DEVICE, device->index, ALARM_DEVICE, "", "" };
	bool alarmed = alarms_keep(check->alarms, &key);
	const struct watched_port *blind = blind_port(check, device);
	bool fine = device->status == DEVICE_PRESENT && !blind;
	/* Until its first reading, or the first list of devices, "gone" is only our ignorance. */
	bool awaited = device->status == DEVICE_GONE && (device->admitted || !check->host->settled);
	bool passing = blind ? device->observed - MAX(blind->last_change, blind->found) <
				       MAX(check->settings->hold_down, STUCK_AFTER)
			     : device->status == DEVICE_UNREADABLE &&
				       device->observed - device->status_since < UNREADABLE_SETTLES;

	device->was_fine |= fine;
	if (awaited || (passing && !alarmed)) {
		check_worsen(check, HEALTH_UNKNOWN, awaited ? "not read yet" : "can't be read");
		return;
	}
	if (!alarmed && (fine || !check_is_due(check, device->was_fine,
					       "not working yet; waiting for hold-down")))
		return;
	struct finding finding = describe_device(&key, blind, device);

	(fine ? alarms_clear : alarms_raise)(check->alarms, &finding, check->now);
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
		check_worsen(&check, HEALTH_NOT_MONITORED,
			     all_ignored ? ignored_reason : virtual_reason);
	} else {
		if (settings_enable(host->settings, ALARM_DEVICE))
			apply_device_rule(&check, device);
		else
			check_worsen(&check, HEALTH_NOT_MONITORED, disabled_reason);
		if (settings_enable(host->settings, ALARM_THRESHOLD))
			watches_check(&check, &device->watches, &device->tracker, NULL);
	}
	finish(&check, SCOPE_DEVICE, device->index, &device->standing);
	device->unchecked = false;
}

static void apply_ports_rule(struct check *check)
{
	const struct alarm_key key = { .scope = SCOPE_HOST, .kind = ALARM_PORTS };
	struct host *host = check->host;
	bool alarmed = alarms_keep(check->alarms, &key);
	uint32_t expected = check->settings->expect_ports, active = 0, unseen = 0;

	for (size_t i = 0; i < host->device_count; i++) {
		const struct watched_device *device = host->devices[i];

		/* Virtual functions would stand in for a missing card. */
		for (size_t at = 0; at < device->port_count && !device->info.virtual_function;
		     at++) {
			const struct watched_port *port = device->ports[at];

			active += link_is_active(&port->link) && !port->info.representor;
			unseen += port->link.state == STATE_UNKNOWN && device->admitted &&
				  !port->missing;
		}
	}
	bool fine = active >= expected;

	if (fine)
		host->ports_fine_at = check->now.monotonic;
	if (!fine && (!host->settled || active + unseen >= expected)) {
		check_worsen(check, HEALTH_UNKNOWN, "not all ports can be counted");
		return;
	}
	/* A lost link has its own alarm, at once. This one must not echo each blip and flap. */
	if (!alarmed &&
	    (fine || !check_is_due(check, false, "too few active ports; waiting for hold-down")))
		return;
	struct finding finding = finding_of(
		&key, HEALTH_CRITICAL, check->entity, "%u of %u expected ports are active%s",
		active, expected,
		fine ? "" : "; look for a link that is down or a card that lspci doesn't show");

	finding.facts[0] = active;
	finding.facts[1] = expected;
	(fine ? alarms_clear : alarms_raise)(check->alarms, &finding, check->now);
}

void host_check(struct host *host, struct moment now)
{
	struct check check = begin(host, "host", host->ports_fine_at, now);

	/* A device that is present is read again soon; for the others only time passes. */
	for (size_t i = 0; i < host->device_count; i++) {
		struct watched_device *device = host->devices[i];

		if (device->unchecked || (device->expected && device->status != DEVICE_PRESENT))
			check_device(host, device, now);
	}
	if (host->undiscoverable)
		check_worsen(&check, HEALTH_UNKNOWN, "the list of RDMA devices can't be read");
	if (host->settings->expect_ports && settings_enable(host->settings, ALARM_PORTS))
		apply_ports_rule(&check);
	else
		check_worsen(&check, HEALTH_NOT_MONITORED, "there is nothing to monitor");
	finish(&check, SCOPE_HOST, 0, &host->standing);
	alarms_catch_up(&host->alarms, now);
}
