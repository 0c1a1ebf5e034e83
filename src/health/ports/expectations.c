/*
 * What depends on all that an expect-up pattern matches: whether it is meant for virtual functions,
 * and the rule on one that matches no port, as when a card was missing at boot.
 */
#include "base/alloc.h"
#include "base/text.h"
#include "health/ports/internal.h"

static bool matches_a_card(const struct host *host, struct pattern *pattern)
{
	FOR_EACH (device, host->devices, host->device_count) {
		if (!device->has_rows || device->info.virtual_function)
			continue;
		FOR_EACH (port, device->ports, device->port_count)
			if (pattern_matches_one(pattern, port->name))
				return true;
	}
	return false;
}

/*
 * A pattern such as "." or "^mlx5_[0-7]/" is meant for the cards, and catches their virtual
 * functions by chance. So only one that matches no card's port holds for a virtual function.
 */
static bool match_virtual_port(struct host *host, const struct watched_port *port)
{
	struct expectation *expectation = host->expectations;
	bool meant = false;

	for (struct pattern *at = host->settings->expect_up; at;
	     at = pattern_next(at), expectation++) {
		if (!expectation->names_a_card && pattern_matches_one(at, port->name))
			meant = expectation->matches = true;
	}
	return meant;
}

static void match_virtual_function(struct host *host, struct watched_device *device)
{
	FOR_EACH (port, device->ports, device->port_count) {
		bool expected = match_virtual_port(host, port);

		device->unchecked |= expected != port->expected_up;
		port->expected_up = expected;
	}
}

void expectations_match(struct host *host, msec_t now)
{
	size_t position = 0;

	/* Matching is too slow for each turn of the loop, so it waits until a name may be new. */
	if (!host->settings->expect_up ||
	    (host->expectation_count && host->matched_revision == host->saved_revision))
		return;
	for (struct pattern *at = host->settings->expect_up; at; at = pattern_next(at)) {
		if (position == host->expectation_count)
			ARRAY_APPEND(host->expectations, host->expectation_count)->unmatched_since =
				0;
		struct expectation *expectation = &host->expectations[position++];

		expectation->matches = expectation->names_a_card = matches_a_card(host, at);
	}
	FOR_EACH (device, host->devices, host->device_count)
		if (device->has_rows && device->info.virtual_function)
			match_virtual_function(host, device);
	FOR_EACH (at, host->expectations, position)
		at->unmatched_since = at->matches ? 0 : clock_earlier(at->unmatched_since, now);
	host->matched_revision = host->saved_revision;
}

/* A device whose ports have never been read may have the port that a pattern asks for. */
static bool all_ports_are_known(const struct host *host)
{
	FOR_EACH (device, host->devices, host->device_count)
		if (device->attached && !device->port_count && device->status != DEVICE_PRESENT)
			return false;
	return host->reconciled;
}

static void check_pattern(struct check *check, const struct host *host, const char *pattern,
			  msec_t unmatched_since)
{
	struct alarm_key key = check_key(check, ALARM_EXPECTED);

	/* Long patterns may differ only past what the first field holds. */
	TEXT_COPY(key.counter, pattern);
	TEXT_COPY(key.variant, pattern + strlen(key.counter));
	bool alarmed = alarms_keep(check->alarms, &key);

	if (alarmed == (unmatched_since != 0))
		return;
	if (!alarmed &&
	    (!check_hold_down_passed(
		     check, unmatched_since,
		     "an expect-up pattern matches no port yet; waiting for hold-down") ||
	     !all_ports_are_known(host)))
		return;
	struct finding finding = finding_of(
		&key, HEALTH_WARNING, check->entity, "expect-up %.150s matches %s", pattern,
		alarmed ? "a port now"
			: "no port; look for a card that lspci doesn't show, or correct the pattern");

	check_raise_or_clear(check, &finding, !alarmed);
}

void expectations_check(struct check *check, const struct host *host)
{
	const struct expectation *expectation = host->expectations;

	for (struct pattern *at = host->settings->expect_up; at; at = pattern_next(at))
		check_pattern(check, host, pattern_source(at), expectation++->unmatched_since);
}
