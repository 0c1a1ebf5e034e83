#include "collect/collector.h"

#include "base/alloc.h"

const struct source *const all_sources[] = { &port_source,   &ethtool_source, &card_source,
					     &fabric_source, &gpu_source,     NULL };
const struct source *const sysfs_sources[] = { &port_source, &ethtool_source, &card_source, NULL };

struct collector {
	struct host *host;
	const struct source *const *sources;
	void **states; /* for each source */
	size_t count;
};

struct collector *collector_create(const struct source *const *sources, struct settings *settings,
				   const struct saved_state *saved, struct loop *loop)
{
	struct collector *collector = xcalloc(1, sizeof(*collector));

	collector->host = host_create(settings, saved, loop->schedule.now);
	collector->sources = sources;
	while (sources[collector->count])
		collector->count++;
	collector->states = xcalloc(collector->count, sizeof(*collector->states));
	for (size_t i = 0; i < collector->count; i++)
		collector->states[i] = sources[i]->create(collector->host, saved, loop);
	collector_configure(collector, settings, loop->schedule.now.monotonic);
	return collector;
}

void collector_configure(struct collector *collector, struct settings *settings, msec_t now)
{
	host_configure(collector->host, settings);
	for (size_t i = 0; i < collector->count; i++)
		collector->sources[i]->configure(collector->states[i], settings, now);
}

void collector_run(struct collector *collector, struct loop *loop)
{
	for (size_t i = 0; i < collector->count; i++)
		collector->sources[i]->run(collector->states[i], loop);
	host_check(collector->host, &loop->schedule);
}

struct host *collector_host(const struct collector *collector)
{
	return collector->host;
}

void collector_refresh(struct collector *collector)
{
	for (size_t i = 0; i < collector->count; i++)
		if (collector->sources[i]->refresh)
			collector->sources[i]->refresh(collector->states[i]);
}

bool collector_is_refreshed(const struct collector *collector)
{
	for (size_t i = 0; i < collector->count; i++)
		if (collector->sources[i]->refresh &&
		    !collector->sources[i]->is_refreshed(collector->states[i]))
			return false;
	return true;
}

struct snapshot *collector_report(const struct collector *collector)
{
	struct snapshot *snapshot = host_report(collector->host);

	for (size_t i = 0; i < collector->count; i++)
		collector->sources[i]->report(collector->states[i], snapshot);
	return snapshot;
}

void collector_save(const struct collector *collector, struct saved_state *saved)
{
	host_save(collector->host, saved);
	for (size_t i = 0; i < collector->count; i++)
		if (collector->sources[i]->save)
			collector->sources[i]->save(collector->states[i], saved);
}

bool collector_clear(struct collector *collector, const struct alarm *alarm, struct moment now,
		     struct error *error)
{
	const struct alarm_key *key = &alarm->finding.key;
	const char *how_it_ends = alarm_kinds[key->kind].how_it_ends;

	for (size_t i = 0; i < collector->count && !how_it_ends; i++)
		if (collector->sources[i]->scope == key->scope)
			return collector->sources[i]->clear(collector->states[i], alarm, now,
							    error);
	return fail(error, "it does not latch; %s",
		    how_it_ends ? how_it_ends : "it ends by itself");
}

bool collector_forget(struct collector *collector, const char *name, struct moment now)
{
	bool found = host_forget(collector->host, name, now);

	for (size_t i = 0; i < collector->count; i++)
		if (collector->sources[i]->forget)
			found |= collector->sources[i]->forget(collector->states[i], name, now);
	return found;
}

bool collector_repaired(struct collector *collector, const char *name, struct moment now)
{
	bool found = host_repaired(collector->host, name, now);

	for (size_t i = 0; i < collector->count; i++)
		if (collector->sources[i]->repaired)
			found |= collector->sources[i]->repaired(collector->states[i], name, now);
	return found;
}

bool collector_release(struct collector *collector, msec_t until)
{
	bool released = false;

	for (size_t i = 0; i < collector->count; i++)
		if (collector->sources[i]->release)
			released |= collector->sources[i]->release(collector->states[i], until);
	return released;
}

bool collector_stop(struct collector *collector, msec_t deadline)
{
	bool stopped = true;

	for (size_t i = 0; i < collector->count; i++)
		if (collector->sources[i]->stop)
			stopped &= collector->sources[i]->stop(collector->states[i], deadline);
	return stopped;
}
