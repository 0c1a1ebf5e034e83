/* The rules on a port's link (link, flap and speed), and the one on saturated counters. */
#include <inttypes.h>
#include <sys/param.h>

#include "base/number.h"
#include "base/text.h"
#include "health/ports/internal.h"

void link_count_losses(const struct host *host, struct losses *losses, uint64_t count, msec_t from,
		       msec_t to)
{
	if (!count || !host->settings->flap.window)
		return;
	window_add(&losses->window, host->settings->flap.window, from, to, count);
	losses->last = MAX(losses->last, to);
}

void link_observe(struct host *host, struct watched_port *port, const struct link *link, msec_t now)
{
	struct losses *losses = &port->losses;
	bool active = link_is_active(link);

	host->report_revision += memcmp(link, &port->link, sizeof(*link)) != 0;
	if (link->state != port->link.state && port->was_read)
		port->last_change = now;
	port->link = *link;
	if (link->state == STATE_UNKNOWN)
		return;

	/* INIT may be a bounce or the subnet manager's doing. Only link_downed can tell which. */
	if (port->was_active && !active && !(link_is_waiting(link) && losses->counter_works)) {
		bool counted = now < losses->counted_ahead_until;

		losses->uncounted += !counted;
		link_count_losses(host, losses, !counted, now, now);
	}
	losses->counted_ahead_until = 0;
	port->was_active = active;
	if (!link_is_waiting(link))
		port->waiting_since = 0;
	else if (!port->waiting_since)
		port->waiting_since = now;
	/* A representor goes down with its virtual function, so never note it as seen active. */
	if (role_is_duplicate(port->info.role) && !port->expected_up) {
		host->saved_revision += port->seen_active;
		port->seen_active = false;
		port->best_speed = 0;
		return;
	}
	if (!active)
		return;
	port->link_was_fine = true;
	host->saved_revision += !port->seen_active || link->speed > port->best_speed;
	port->seen_active = true;
	port->best_speed = MAX(port->best_speed, link->speed);
}

void link_observe_counter(struct host *host, struct watched_port *port)
{
	const struct tracked *downed = tracker_find(&port->columns.tracker, port->losses.counter);
	struct losses *losses = &port->losses;

	losses->counter_works = downed && downed->fresh && !tracked_is_saturated(downed);
	if (!downed || !downed->fresh || !port->errors_are_counted)
		return;
	uint64_t already = MIN(downed->rise, losses->uncounted);
	uint64_t unseen = downed->rise - already;

	losses->uncounted -= already;
	/* The state is read first, so a loss between the two reads shows here first. */
	if (unseen && port->was_active)
		losses->counted_ahead_until =
			downed->file.read_at + host->settings->link_interval * 3 / 2;
	link_count_losses(host, losses, unseen, downed->rise_from, downed->file.read_at);
	/*
	 * link_downed misses some losses. Stop waiting for those, or its next rise would be
	 * taken for one of them and not be counted.
	 */
	if (downed->file.read_at - losses->last > host->settings->flap.window && port->was_active)
		losses->uncounted = 0;
}

void saturation_check(struct check *check, const struct watched_port *port, const char *name)
{
	const struct tracked *counter = tracker_find(&port->columns.tracker, name);
	struct alarm_key key = check_key(check, ALARM_SATURATION);

	if (!name || !alarm_is_enabled(check->settings, ALARM_SATURATION) ||
	    (!counter && check->sampled))
		return;
	/* Not TEXT_COPY: the name is clean and fits, and this runs for each rule at each check. */
	memcpy(key.counter, name, strlen(name));
	bool alarmed = alarms_keep(check->alarms, &key);

	if (!counter || !counter->fresh || tracked_is_saturated(counter) == alarmed)
		return;
	if (!alarmed && !check_may_alarm(check, counter->was_usable,
					 "a counter is at its maximum; waiting for hold-down"))
		return;
	struct finding finding = check_finding(check, &key, HEALTH_WARNING);

	if (alarmed)
		TEXT_APPEND(finding.text, "%s counts again", name);
	else
		TEXT_APPEND(
			finding.text,
			"%s is stuck at its maximum, %" PRIu64
			", so new errors can't be seen; clear it with %s%s",
			name, counter->file.value,
			port_reset_command(port->name, port->info.layer == LAYER_OMNI_PATH).text,
			port->info.layer == LAYER_ETHERNET ? ", or else reload the driver" : "");
	check_raise_or_clear(check, &finding, !alarmed);
}

static struct finding describe_flap(const struct check *check, const struct watched_port *port,
				    bool flapping, uint64_t losses)
{
	const struct alarm_key key = check_key(check, ALARM_FLAP);
	msec_t window = check->settings->flap.window;
	struct finding finding = check_finding(check, &key, HEALTH_CRITICAL);

	if (flapping)
		TEXT_APPEND(
			finding.text,
			"the link was lost %" PRIu64
			" times in %s; reseat or replace the cable. Single losses are not sent until it is stable",
			losses,
			format_duration(
				window_measured(&port->losses.window, window, check->now.monotonic))
				.text);
	else
		TEXT_APPEND(finding.text,
			    "no longer flapping, with no link loss for %s; the port is %s",
			    format_duration(window).text, port_state_name(port->link.state));
	finding.facts[0] = port->link.state;
	finding.facts[1] = gauge_of(losses);
	finding.facts[2] = gauge_of((uint64_t)window);
	return finding;
}

/* Returns whether the port is flapping. */
static bool check_flap(struct check *check, struct watched_port *port)
{
	const struct alarm_key key = check_key(check, ALARM_FLAP);
	const struct rate *limit = &check->settings->flap;
	msec_t now = check->now.monotonic;
	uint64_t losses = window_sum(&port->losses.window, limit->window, now);
	bool alarmed = alarms_keep(check->alarms, &key);
	bool stable = alarmed && port->link.state != STATE_UNKNOWN &&
		      schedule_reached(check->schedule, port->losses.last + limit->window);
	bool flapping = alarmed ? !stable : losses >= limit->count;

	saturation_check(check, port, port->losses.counter);
	if (flapping && !alarmed)
		schedule_at(check->schedule, port->losses.last + limit->window);
	if (flapping != alarmed) {
		struct finding finding = describe_flap(check, port, flapping, losses);

		check_raise_or_clear(check, &finding, flapping);
	}
	return flapping;
}

void link_restart_flap(struct check *check, struct watched_port *port)
{
	const struct alarm_key key = check_key(check, ALARM_FLAP);

	window_clear(&port->losses.window);
	port->losses.uncounted = 0;
	check_end_repaired(check, &key);
}

static struct finding describe_link(const struct check *check, const struct watched_port *port)
{
	const struct alarm_key key = check_key(check, ALARM_LINK);
	const struct link *link = &port->link;
	struct finding finding = check_finding(check, &key, HEALTH_CRITICAL);
	bool ethernet = port->info.layer == LAYER_ETHERNET;

	if (port->missing)
		TEXT_APPEND(
			finding.text,
			"the port is no longer in sysfs; check the kernel log, or run rdma-snmpctl forget %s if it is retired",
			port->name);
	else if (link_is_active(link) && link->speed)
		TEXT_APPEND(finding.text, "link is up at %s", format_speed(link->speed).text);
	else if (link_is_active(link))
		TEXT_APPEND(finding.text, "link is up");
	else if (ethernet && link->state == STATE_INIT)
		TEXT_APPEND(
			finding.text,
			"the port is in INIT; check that its interface is up and has an IP address");
	else if (link_is_waiting(link))
		TEXT_APPEND(
			finding.text,
			"the physical link is up but the port is in %s; check the subnet manager",
			link->state == STATE_INIT ? "INIT" : "ARMED");
	else if (!ethernet && link->phys_state == PHYS_LINK_UP)
		TEXT_APPEND(
			finding.text,
			"link is down, although the physical link is up; check the subnet manager, then the cable and the switch port");
	else if (port->down_reason.text)
		TEXT_APPEND(finding.text, "link is down (%s); the driver reports %s",
			    phys_state_name(link->phys_state), port->down_reason.text);
	else
		TEXT_APPEND(finding.text,
			    "link is down (%s); check the cable and the switch port%s",
			    phys_state_name(link->phys_state),
			    ethernet ? ", and that the interface is up" : "");
	if (role_is_duplicate(port->info.role) && !link_is_active(link))
		TEXT_APPEND(finding.text, ". It is a %s, and monitored only because of expect-up",
			    port_role_name(port->info.role));
	finding.facts[0] = link->state;
	finding.facts[1] = link->phys_state;
	return finding;
}

static bool link_alarm_is_due(struct check *check, const struct watched_port *port)
{
	/* The driver gets a moment to say why the link is down. */
	if (port->down_reason.awaited_until &&
	    !schedule_reached(check->schedule, port->down_reason.awaited_until)) {
		check_not_ok(check, HEALTH_UNKNOWN, "asking the driver why the link is down");
		return false;
	}
	/* An accelerator's link goes down just before the hypervisor takes the device away. */
	if (port->info.role == ROLE_ACCELERATOR && !port->expected_up)
		return check_hold_down_passed(
			check, MAX(port->last_change, port->hold_down_from),
			"not active, perhaps for servicing; waiting for hold-down");
	if (!link_is_waiting(&port->link))
		return check_may_alarm(check, port->link_was_fine,
				       "not active yet; waiting for hold-down");
	return check_hold_down_passed(
		check, port->waiting_since,
		"the physical link is up; waiting for the port to become active");
}

static void check_link(struct check *check, struct watched_port *port, bool flapping)
{
	const struct alarm_key key = check_key(check, ALARM_LINK);
	bool alarmed = alarms_keep(check->alarms, &key);
	bool active = link_is_active(&port->link);

	if ((port->link.state == STATE_UNKNOWN && !port->missing) ||
	    (!alarmed && (active || !link_alarm_is_due(check, port))))
		return;
	struct finding finding = describe_link(check, port);

	if (active)
		alarms_clear(check->alarms, &finding, check->now);
	else if (flapping)
		alarms_raise_muted(check->alarms, &finding, check->now);
	else
		alarms_raise(check->alarms, &finding, check->now);
}

/* Somebody has cabled this port, so it is meant to work; but no job has relied on it yet. */
void link_check_unused(struct check *check, const struct watched_port *port)
{
	const struct alarm_key key = check_key(check, ALARM_LINK);
	bool cabled = layer_has_subnet_manager(port->info.layer) && port->waiting_since &&
		      port->link.phys_state == PHYS_LINK_UP;

	if (!alarm_is_enabled(check->settings, ALARM_LINK) ||
	    (!cabled && port->link.state != STATE_UNKNOWN))
		return;
	bool alarmed = alarms_keep(check->alarms, &key);

	if (!cabled || (!alarmed && !link_alarm_is_due(check, port)))
		return;
	struct finding finding = describe_link(check, port);

	finding.severity = HEALTH_WARNING;
	TEXT_APPEND(finding.text,
		    ". It has never been active; if it is not in use, name it in ignore-ports");
	alarms_raise(check->alarms, &finding, check->now);
}

static void check_speed(struct check *check, struct watched_port *port)
{
	const struct alarm_key key = check_key(check, ALARM_SPEED);
	bool alarmed = alarms_keep(check->alarms, &key);
	uint32_t speed = port->link.speed;
	uint32_t expected = port->expected_speed ? port->expected_speed : port->best_speed;
	bool slow = speed < expected;

	/* A bond that lacks a member is slower for that reason, which has its own alarm. */
	if (!link_is_active(&port->link) || !speed || bond_is_degraded(port))
		return;
	port->speed_was_fine |= !slow;
	if (!alarmed && (!slow || !check_may_alarm(check, port->speed_was_fine,
						   "below its speed; waiting for hold-down")))
		return;
	struct finding finding = check_finding(check, &key, HEALTH_WARNING);

	TEXT_APPEND(finding.text, "runs at %s", format_speed(speed).text);
	if (!slow)
		TEXT_APPEND(finding.text, ", as expected");
	else if (port->expected_speed)
		TEXT_APPEND(finding.text,
			    ", below the expected %s; check the cable and the switch port",
			    format_speed(expected).text);
	else
		TEXT_APPEND(
			finding.text,
			", below the %s that it had; check the cable, or run rdma-snmpctl forget %s if this is intended",
			format_speed(expected).text, port->name);
	finding.facts[0] = speed;
	finding.facts[1] = expected;
	check_raise_or_clear(check, &finding, slow);
}

void link_check(struct check *check, struct watched_port *port)
{
	const struct settings *settings = check->settings;
	bool flapping = alarm_is_enabled(settings, ALARM_FLAP) && settings->flap.window &&
			check_flap(check, port);

	if (alarm_is_enabled(settings, ALARM_LINK))
		check_link(check, port, flapping);
	if (alarm_is_enabled(settings, ALARM_SPEED))
		check_speed(check, port);
}
