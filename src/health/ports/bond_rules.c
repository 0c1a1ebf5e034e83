/* The rule on the members of a port's bond. */
#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"
#include "health/ports/internal.h"

static size_t count_in_state(const struct bond *bond, enum member_state state)
{
	size_t count = 0;

	for (size_t i = 0; i < bond->member_count; i++)
		count += bond->members[i].state == state;
	return count;
}

static size_t count_faulty(const struct bond *bond)
{
	return count_in_state(bond, MEMBER_DOWN) + count_in_state(bond, MEMBER_NOT_AGGREGATED);
}

bool bond_is_degraded(const struct watched_port *port)
{
	return port->bond && count_faulty(port->bond);
}

void bond_observe(struct host *host, struct watched_port *port, const struct bond *bond, msec_t now)
{
	host->report_revision += bond_assign(&port->bond, bond);
	/* After an outage of the whole port its members come back one by one. */
	if (!link_is_active(&port->link)) {
		port->bond_was_whole = false;
		port->bond_degraded_since = 0;
	} else if (!bond_is_degraded(port)) {
		port->bond_was_whole = bond != NULL;
		port->bond_degraded_since = 0;
	} else if (!port->bond_degraded_since) {
		port->bond_degraded_since = now;
	}
}

static struct finding describe_bond(const struct check *check, const struct alarm_key *key,
				    const struct bond *bond)
{
	size_t working = bond->member_count - count_faulty(bond);
	struct finding finding = check_finding(check, key, HEALTH_WARNING);

	FOR_EACH (at, bond->members, bond->member_count)
		if (member_is_faulty(at))
			TEXT_APPEND(finding.text, "%s is %s; ", at->name,
				    at->state == MEMBER_DOWN ? "down"
							     : "outside the LACP aggregator");
	TEXT_APPEND(finding.text, "%zu of %zu members of %s work", working, bond->member_count,
		    bond->name);
	if (bond->speed)
		TEXT_APPEND(finding.text, ", for %s", format_speed(bond->speed).text);
	if (count_in_state(bond, MEMBER_DOWN))
		TEXT_APPEND(finding.text, "; check the member's cable and switch port");
	else if (working < bond->member_count)
		TEXT_APPEND(finding.text, "; check the port channel on the switch");
	finding.facts[0] = gauge_of(working);
	finding.facts[1] = gauge_of(bond->member_count);
	return finding;
}

/* LACP takes seconds to agree on a member whose link has come up, so that always waits. */
static bool bond_alarm_is_due(struct check *check, const struct watched_port *port)
{
	/* Without any member the link is lost, and that has its own alarm. */
	if (!port->bond_degraded_since ||
	    count_in_state(port->bond, MEMBER_DOWN) == port->bond->member_count)
		return false;
	return (port->bond_was_whole && count_in_state(port->bond, MEMBER_DOWN)) ||
	       check_hold_down_passed(
		       check, port->bond_degraded_since,
		       "a member of its bond is not working yet; waiting for hold-down");
}

void bond_check(struct check *check, const struct watched_port *port)
{
	const struct alarm_key key = check_key(check, ALARM_BOND);
	bool degraded = bond_is_degraded(port);

	if (!port->bond && link_is_active(&port->link))
		return;
	bool alarmed = alarms_keep(check->alarms, &key);

	if (!port->bond || (!degraded && count_in_state(port->bond, MEMBER_UNKNOWN)) ||
	    (!alarmed && !bond_alarm_is_due(check, port)))
		return;
	struct finding finding = describe_bond(check, &key, port->bond);

	check_raise_or_clear(check, &finding, degraded);
}
