/* The rule on expect-up patterns that match no port, as when a card was missing at boot. */
#include "base/alloc.h"
#include "base/text.h"
#include "health/ports/internal.h"

static bool matches_a_port(const struct host *host, struct pattern *pattern)
{
	for (size_t i = 0; i < host->device_count; i++) {
		const struct watched_device *device = host->devices[i];

		for (size_t at = 0; at < device->port_count && device->has_rows; at++)
			if (pattern_matches_one(pattern, device->ports[at]->name))
				return true;
	}
	return false;
}

/* Matching is too dear for each turn of the loop, so it is done when a name may have changed. */
static void match_patterns(struct host *host, msec_t now)
{
	size_t position = 0;

	for (struct pattern *at = host->settings->expect_up; at;
	     at = pattern_next(at), position++) {
		if (position == host->expectation_count)
			ARRAY_APPEND(host->unmatched_since, host->expectation_count)[0] = 0;
		if (matches_a_port(host, at))
			host->unmatched_since[position] = 0;
		else if (!host->unmatched_since[position])
			host->unmatched_since[position] = now;
	}
	host->matched_revision = host->saved_revision;
}

/* A device that has never been read whole may have the very port. */
static bool all_ports_are_known(const struct host *host)
{
	for (size_t i = 0; i < host->device_count; i++)
		if (host->devices[i]->attached && !host->devices[i]->port_count &&
		    host->devices[i]->status != DEVICE_PRESENT)
			return false;
	return host->reconciled;
}

static struct alarm_key key_of(const char *pattern)
{
	struct alarm_key key = { .scope = SCOPE_HOST, .kind = ALARM_EXPECTED };

	/* Long patterns may differ only past what the first field holds. */
	TEXT_COPY(key.counter, pattern);
	TEXT_COPY(key.variant, pattern + strlen(key.counter));
	return key;
}

static void check_pattern(struct check *check, const struct host *host, const char *pattern,
			  msec_t unmatched_since)
{
	const struct alarm_key key = key_of(pattern);
	bool alarmed = alarms_keep(check->alarms, &key);

	if (alarmed == (unmatched_since != 0))
		return;
	if (!alarmed &&
	    (!check_held_down(check, unmatched_since,
			      "an expect-up pattern matches no port yet; waiting for hold-down") ||
	     !all_ports_are_known(host)))
		return;
	struct finding finding = finding_of(
		&key, HEALTH_WARNING, check->entity, "expect-up %.150s matches %s", pattern,
		alarmed ? "a port now"
			: "no port; look for a card that lspci doesn't show, or correct the pattern");

	(alarmed ? alarms_clear : alarms_raise)(check->alarms, &finding, check->now);
}

void expectations_check(struct check *check, struct host *host)
{
	const msec_t *since;

	if (!host->expectation_count || host->matched_revision != host->saved_revision)
		match_patterns(host, check->now.monotonic);
	since = host->unmatched_since;
	for (struct pattern *at = host->settings->expect_up; at; at = pattern_next(at))
		check_pattern(check, host, pattern_source(at), *since++);
}
