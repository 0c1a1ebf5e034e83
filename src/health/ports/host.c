#include <stdlib.h>

#include "base/alloc.h"
#include "base/intern.h"
#include "base/log.h"
#include "health/ports/internal.h"

struct host *host_create(const struct settings *settings, const struct saved_state *saved,
			 struct moment now)
{
	struct host *host = xcalloc(1, sizeof(*host));

	host->verdict = NOT_CHECKED_YET;
	alarms_init(&host->alarms, saved);
	host_configure(host, settings);
	host_restore(host, saved, now.monotonic);
	return host;
}

void host_configure(struct host *host, const struct settings *settings)
{
	host->settings = settings;
	host->alarms.throttle.limit = settings->notify_limit;
	host->report_revision++;
	host->expectation_count = 0;
	for (size_t i = 0; i < host->device_count; i++)
		inventory_apply_settings(host, host->devices[i]);
}

void host_destroy(struct host *host)
{
	inventory_free(host);
	alarms_free(&host->alarms);
	free(host->added_rules);
	free(host->unmatched_since);
	free(host);
}

void host_set_discoverable(struct host *host, bool discoverable)
{
	host->undiscoverable = !discoverable;
}

struct alarms *host_alarms(struct host *host)
{
	return &host->alarms;
}

static bool has_counter(const struct host *host, const char *name)
{
	const struct catalogue_row *row = catalogue_find(name);
	const char *interned = intern(name);

	for (size_t i = 0; i < host->device_count; i++) {
		const struct watched_device *device = host->devices[i];

		if (tracker_find(&device->tracker, interned))
			return true;
		for (size_t at = 0; at < device->port_count; at++)
			if (columns_find(&device->ports[at]->columns, interned, row))
				return true;
	}
	return false;
}

void host_warn_of_unused_rules(const struct host *host)
{
	const struct settings *settings = host->settings;

	for (size_t i = 0; i < settings->thresholds.count; i++) {
		const struct threshold *rule = &settings->thresholds.rules[i];

		if (rule->origin == FROM_DEFAULTS)
			continue;
		pattern_warn_of_unused(rule->ports, "threshold");
		if (rule->limit.window && !has_counter(host, rule->counter))
			log_warning(
				"no port has a counter named \"%s\", so its threshold watches nothing yet",
				rule->counter);
	}
	for (size_t i = 0; i < settings->expect_speeds.count; i++)
		pattern_warn_of_unused(settings->expect_speeds.rules[i].ports, "expect-speed");
	pattern_warn_of_unused(settings->expect_up, "expect-up");
	pattern_warn_of_unused(settings->ignore_ports, "ignore-ports");
}

uint64_t host_saved_revision(const struct host *host)
{
	return host->saved_revision + host->alarms.outbox.revision;
}

uint64_t host_report_revision(const struct host *host)
{
	return host->report_revision + host_saved_revision(host);
}

void host_changed(struct host *host, bool saved_too)
{
	host->report_revision++;
	host->saved_revision += saved_too;
}
