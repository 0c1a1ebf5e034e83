#include <stdlib.h>

#include "base/alloc.h"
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
	free(host->expectations);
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
