/* Which rules apply to what, in a check and after a repair. */
#include "base/alloc.h"
#include "base/text.h"
#include "health/ports/internal.h"

static const char virtual_reason[] = "a virtual function; its physical port is monitored";
static const char plane_reason[] = "shows the planes of another device's port, which is monitored";
static const char ignored_reason[] = "named in ignore-ports";
static const char disabled_reason[] = "turned off by health-disable";

/* Why the device and its ports are none of this host's concern; else NULL. */
static const char *out_of_scope(const struct watched_device *device)
{
	if (!device->has_rows)
		return "it has left";
	if (device->status != DEVICE_AWAY)
		return NULL;
	return device->absence == ABSENCE_LENT ? "lent to another network namespace"
					       : "taken away by the hypervisor, as for servicing";
}

static const char *dependence_reason(const struct watched_device *device)
{
	return device->info.virtual_function ? virtual_reason : plane_reason;
}

const char *device_exemption(const struct watched_device *device)
{
	bool all_ignored = device->port_count > 0;

	FOR_EACH (port, device->ports, device->port_count)
		all_ignored &= port->ignored;
	if (all_ignored)
		return ignored_reason;
	if (device_is_dependent(device) && !device_is_expected_up(device))
		return dependence_reason(device);
	return out_of_scope(device);
}

/* Why no rule applies to the port; NULL if some do. */
static const char *port_exemption(const struct settings *settings,
				  const struct watched_device *device,
				  const struct watched_port *port)
{
	if (out_of_scope(device))
		return out_of_scope(device);
	if (device_is_dependent(device) && !port->expected_up)
		return dependence_reason(device);
	if (port->info.role == ROLE_REPRESENTOR && !port->expected_up)
		return "a representor; the uplink is monitored";
	if (port->ignored)
		return ignored_reason;
	if (!(alarm_kinds_of(SCOPE_PORT) & ~settings->disabled_kinds))
		return disabled_reason;
	return NULL;
}

static bool is_needed_by_default(const struct settings *settings, const char *counter)
{
	FOR_EACH (rule, settings->thresholds.rules, settings->thresholds.count)
		if (rule->origin == FROM_DEFAULTS && text_equal(rule->counter, counter))
			return true;
	return false;
}

/* Whether the port has thresholds on counters of the default rules, but can read none of them. */
static bool lacks_error_counters(const struct settings *settings, const struct watched_port *port)
{
	bool has_rules = false;

	FOR_EACH (rule, port->thresholds.rules, port->thresholds.count) {
		if (!rule->row || !is_needed_by_default(settings, rule->counter))
			continue;
		const struct tracked *counter =
			columns_find(&port->columns, rule->counter, rule->row);

		if (counter && counter->fresh)
			return false;
		has_rules = true;
	}
	return has_rules;
}

static void apply_port_rules(struct check *check, const struct host *host,
			     const struct watched_device *device, struct watched_port *port)
{
	static const char *const unknown_reasons[] = {
		[DEVICE_PRESENT] = "its state can't be read",
		[DEVICE_UNREADABLE] = "its device can't be read",
		[DEVICE_STUCK] = "its device is stuck",
		[DEVICE_GONE] = "its device is gone",
	};

	if (port->link.state == STATE_UNKNOWN)
		check_not_ok(check, HEALTH_UNKNOWN, unknown_reasons[device->status]);
	if (!port_is_in_use(port)) {
		link_check_unused(check, port);
		check_not_ok(check, HEALTH_NOT_MONITORED,
			     "never seen active, and not in expect-up");
		return;
	}
	if (!link_is_active(&port->link) && !alarm_is_enabled(check->settings, ALARM_LINK))
		check_not_ok(check, HEALTH_NOT_MONITORED, disabled_reason);
	link_check(check, port);
	if (alarm_is_enabled(check->settings, ALARM_BOND))
		bond_check(check, port);
	added_rules_check(host, device, port, check);
	if (!alarm_is_enabled(check->settings, ALARM_THRESHOLD))
		return;
	thresholds_check(check, &port->thresholds, &port->columns.tracker, &port->columns);
	for (size_t i = 0; i < port->thresholds.count; i++)
		saturation_check(check, port, port->thresholds.rules[i].counter);
	/* Still ok: a cloud guest's port may never have them, and must not be drained for that. */
	if (check->sampled && port->info.counts_errors &&
	    lacks_error_counters(check->settings, port))
		check_not_ok(
			check, HEALTH_OK,
			"none of the counters that the default thresholds need can be read, so link errors would go unseen; see counter-include, counter-exclude and rdma-snmpctl doctor");
}

/* `port` is NULL for the device itself. */
static struct check begin(struct host *host, const struct watched_device *device,
			  const struct watched_port *port, struct schedule *schedule)
{
	struct check check = port ? check_begin(&host->alarms, host->settings, schedule, SCOPE_PORT,
						port->index, port->name)
				  : check_begin(&host->alarms, host->settings, schedule,
						SCOPE_DEVICE, device->index, device->info.name);

	check.label = port ? port->label : check.entity;
	check.hold_down_from = port ? port->hold_down_from : device->hold_down_from;
	check.sampled = device->sampled && !(port && port->missing);
	return check;
}

static void check_port(struct host *host, const struct watched_device *device,
		       struct watched_port *port, struct schedule *schedule)
{
	struct check check = begin(host, device, port, schedule);
	const char *exemption = port_exemption(host->settings, device, port);

	if (exemption)
		check_not_ok(&check, HEALTH_NOT_MONITORED, exemption);
	else
		apply_port_rules(&check, host, device, port);
	host->report_revision += check_finish(&check, &port->verdict);
}

static void check_device(struct host *host, struct watched_device *device,
			 struct schedule *schedule)
{
	struct check check = begin(host, device, NULL, schedule);
	const char *exemption = device_exemption(device);

	FOR_EACH (port, device->ports, device->port_count)
		check_port(host, device, port, schedule);
	if (exemption) {
		check_not_ok(&check, HEALTH_NOT_MONITORED, exemption);
	} else {
		if (alarm_is_enabled(host->settings, ALARM_DEVICE))
			device_rule_check(&check, host, device);
		else
			check_not_ok(&check, HEALTH_NOT_MONITORED, disabled_reason);
		if (alarm_is_enabled(host->settings, ALARM_THRESHOLD))
			thresholds_check(&check, &device->thresholds, &device->tracker, NULL);
		added_rules_check(host, device, NULL, &check);
	}
	host->report_revision += check_finish(&check, &device->verdict);
	device->unchecked = false;
	if (!device->has_rows && device->info.virtual_function)
		inventory_free_readings(host, device);
}

void host_check(struct host *host, struct schedule *schedule)
{
	struct check check =
		check_begin(&host->alarms, host->settings, schedule, SCOPE_HOST, 0, "host");

	origin_check(host, schedule);
	expectations_match(host, schedule->now.monotonic);
	FOR_EACH (device, host->devices, host->device_count) {
		struct schedule own = { .now = schedule->now };

		if (!device->unchecked && !schedule_reached(schedule, device->check_at))
			continue;
		check_device(host, device, &own);
		device->check_at = own.next;
		schedule_at(schedule, own.next);
	}
	if (host->undiscoverable)
		check_not_ok(&check, HEALTH_UNKNOWN, "the list of RDMA devices can't be read");
	if (host->settings->expect_up && alarm_is_enabled(host->settings, ALARM_EXPECTED))
		expectations_check(&check, host);
	if (host->settings->expect_ports && alarm_is_enabled(host->settings, ALARM_PORTS)) {
		ports_rule_check(&check, host);
	} else {
		host->ports_short_since = 0;
		check_not_ok(&check, HEALTH_NOT_MONITORED, "there is nothing to monitor");
	}
	host->report_revision += check_finish(&check, &host->verdict);
	alarms_send_held_back(&host->alarms, schedule);
}

static void repair_port(struct host *host, const struct watched_device *device,
			struct watched_port *port, struct schedule *schedule)
{
	struct check check = begin(host, device, port, schedule);

	/* What the repair itself caused is still to be read, so the next sample is a baseline. */
	port->errors_are_counted = false;
	link_restart_flap(&check, port);
	thresholds_restart(&check, &port->thresholds);
	added_rules_repaired(host, device, port, &check);
}

static void repair_device(struct host *host, struct watched_device *device,
			  struct schedule *schedule)
{
	struct check check = begin(host, device, NULL, schedule);

	device->just_repaired = true;
	thresholds_restart(&check, &device->thresholds);
	added_rules_repaired(host, device, NULL, &check);
}

bool host_repaired(struct host *host, const char *name, struct moment now)
{
	struct schedule schedule = { .now = now };
	bool found = false;

	FOR_EACH (device, host->devices, host->device_count) {
		if (!device->has_rows)
			continue;
		bool whole = text_equal(device->info.name, name);

		FOR_EACH (port, device->ports, device->port_count) {
			if (whole || text_equal(port->name, name)) {
				repair_port(host, device, port, &schedule);
				found = device->unchecked = true;
			}
		}
		if (whole) {
			repair_device(host, device, &schedule);
			found = device->unchecked = true;
		}
	}
	host->saved_revision += found;
	return found;
}
