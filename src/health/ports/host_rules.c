/* The rules on a whole device and on the host: device and ports. */
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "base/watchdog.h"
#include "health/ports/internal.h"

/* A device that is being added or removed is unreadable for a moment. */
#define UNREADABLE_GRACE 500

/* A port in use whose state can't be read, although its device answers; or NULL. */
static const struct watched_port *find_unreadable_port(const struct check *check,
						       const struct watched_device *device)
{
	if (device->status != DEVICE_PRESENT || !alarm_is_enabled(check->settings, ALARM_LINK))
		return NULL;
	FOR_EACH (port, device->ports, device->port_count)
		if (port->link.state == STATE_UNKNOWN && port->seen_active && !port->missing &&
		    !port->ignored)
			return port;
	return NULL;
}

static bool waits_for_netdev(const struct watched_device *device)
{
	return device->status == DEVICE_STUCK && device->stuck_in_netdev;
}

static struct finding describe_device(const struct alarm_key *key,
				      const struct watched_port *unreadable,
				      const struct watched_device *device)
{
	const char *name = device->info.name, *address = device->info.pci_address;
	struct finding finding =
		*address ? finding_of(key, HEALTH_CRITICAL, name, "%s (%s): ", name, address)
			 : finding_of(key, HEALTH_CRITICAL, name, "%s: ", name);

	if (unreadable)
		TEXT_APPEND(
			finding.text,
			"the state of %s can't be read, so a lost link would go unseen; check the kernel log",
			unreadable->name);
	else if (device->status == DEVICE_PRESENT)
		TEXT_APPEND(finding.text, "the device answers again");
	else if (device->status == DEVICE_UNREADABLE)
		TEXT_APPEND(
			finding.text,
			"the device can't be read (%s); its firmware may be recovering, check the kernel log",
			strerror(device->error));
	else if (waits_for_netdev(device))
		TEXT_APPEND(
			finding.text,
			"a read of its netdev hangs; a program or a driver may hold the host's rtnl lock, check the kernel log");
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

static bool may_be_transient(const struct check *check, const struct watched_device *device,
			     const struct watched_port *unreadable)
{
	if (unreadable)
		return device->observed - MAX(unreadable->last_change, unreadable->hold_down_from) <
		       MAX(check->settings->hold_down, STUCK_AFTER);
	return device->status == DEVICE_UNREADABLE &&
	       device->observed - device->status_since < UNREADABLE_GRACE;
}

void device_rule_check(struct check *check, const struct host *host, struct watched_device *device)
{
	const struct alarm_key key = check_key(check, ALARM_DEVICE);
	bool alarmed = alarms_keep(check->alarms, &key);
	const struct watched_port *unreadable = find_unreadable_port(check, device);
	bool fine = device->status == DEVICE_PRESENT && !unreadable;
	/* Until its first reading, or the first list of devices, we don't know that it is gone. */
	bool awaited = device->status == DEVICE_GONE && (device->attached || !host->reconciled);

	device->was_fine |= fine;
	if (!awaited && !alarmed && absence_is_undecided(check, device)) {
		check_not_ok(check, HEALTH_UNKNOWN,
			     "it has left sysfs, and may be back in a moment");
		return;
	}
	if (awaited || (!alarmed && may_be_transient(check, device, unreadable))) {
		check_not_ok(check, HEALTH_UNKNOWN, awaited ? "not read yet" : "can't be read");
		return;
	}
	/* Such a read needs the rtnl lock, which a change to any netdev may hold for seconds. */
	if (!alarmed && waits_for_netdev(device) &&
	    !check_hold_down_passed(check, device->status_since, "a read of its netdev waits"))
		return;
	if (!alarmed && (fine || !check_may_alarm(check, device->was_fine,
						  "not working yet; waiting for hold-down")))
		return;
	struct finding finding = describe_device(&key, unreadable, device);

	check_raise_or_clear(check, &finding, !fine);
}

void ports_rule_check(struct check *check, struct host *host)
{
	const struct alarm_key key = check_key(check, ALARM_PORTS);
	bool alarmed = alarms_keep(check->alarms, &key);
	uint32_t expected = check->settings->expect_ports, active = 0, unseen = 0;

	FOR_EACH (device, host->devices, host->device_count) {
		/* Virtual functions and planes don't count, or they would hide a missing card. */
		if (!device->has_rows || device_is_dependent(device))
			continue;
		bool may_return = device->attached || absence_is_undecided(check, device);

		FOR_EACH (port, device->ports, device->port_count) {
			if (role_is_duplicate(port->info.role) || port->missing)
				continue;
			active += device->status == DEVICE_AWAY ? port->seen_active
								: link_is_active(&port->link);
			unseen += port->link.state == STATE_UNKNOWN && may_return;
		}
	}
	bool fine = active >= expected;

	if (active + unseen >= expected)
		host->ports_short_since = 0;
	else if (!host->ports_short_since)
		host->ports_short_since = check->now.monotonic;
	if (!fine && (!host->reconciled || active + unseen >= expected)) {
		check_not_ok(check, HEALTH_UNKNOWN, "not all ports can be counted");
		return;
	}
	/* A lost link has its own alarm, at once. This one must not echo each blip and flap. */
	if (!alarmed &&
	    (fine || !check_hold_down_passed(check, host->ports_short_since,
					     "too few active ports; waiting for hold-down")))
		return;
	struct finding finding = finding_of(
		&key, HEALTH_CRITICAL, check->entity, "%u of %u expected ports are active%s",
		active, expected,
		fine ? "" : "; look for a link that is down or a card that lspci doesn't show");

	finding.facts[0] = active;
	finding.facts[1] = expected;
	check_raise_or_clear(check, &finding, !fine);
}
