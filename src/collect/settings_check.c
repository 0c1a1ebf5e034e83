#include "collect/settings_check.h"

#include <limits.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/intern.h"
#include "base/listing.h"
#include "base/log.h"
#include "base/text.h"
#include "base/thread.h"
#include "ethtool/lookup.h"
#include "health/card/cards.h"
#include "health/ethernet/rules.h"
#include "sysfs/discovery.h"
#include "sysfs/drivers.h"

/* Counters' names are interned, so each is found again by its address. */
static bool has_name(const struct names *counters, const char *interned)
{
	for (size_t i = 0; i < counters->count; i++)
		if (counters->names[i] == interned)
			return true;
	return false;
}

static void add_counter(struct names *counters, const char *name)
{
	const char *interned = strlen(name) < NAME_SIZE ? intern(name) : NULL;

	if (interned && !has_name(counters, interned))
		*ARRAY_APPEND(counters->names, counters->count) = interned;
}

static void add_counters_in(struct names *counters, const char *parent)
{
	static const char *const folders[] = { "counters", "counters_ext", "hw_counters" };

	for (size_t i = 0; i < COUNT_OF(folders); i++) {
		struct listing files = { 0 };
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%s/%s", parent, folders[i]);
		listing_read(&files, path);
		for (size_t at = 0; at < files.count; at++)
			add_counter(counters, files.names[at]);
		listing_clear(&files);
	}
}

static void add_device(struct review *review, const char *class, const char *device)
{
	char *folder = xasprintf("%s/%s", class, device), *ports = xasprintf("%s/ports", folder);
	struct listing numbers = { 0 };

	add_counters_in(&review->counters, folder);
	listing_read(&numbers, ports);
	for (size_t i = 0; i < numbers.count; i++) {
		char *port = xasprintf("%s/%s", ports, numbers.names[i]);

		*ARRAY_APPEND(review->ports.names, review->ports.count) =
			xasprintf("%s/%s", device, numbers.names[i]);
		add_counters_in(&review->counters, port);
		free(port);
	}
	listing_clear(&numbers);
	free(ports);
	free(folder);
}

/* A rule on a counter of the catalogue also holds for a driver's own name of it. */
static bool has_counter(const struct review *review, const char *name)
{
	for (size_t i = 0; i < driver_count; i++)
		for (const struct spelling *other = drivers[i].spellings; other && other->counter;
		     other++)
			if (text_equal(other->counter, name) &&
			    catalogue_find(name)->table != TABLE_TRAFFIC &&
			    has_name(&review->counters, intern(other->file)))
				return true;
	return is_card_counter(name);
}

/* A driver is asked only for the names that sysfs lacks, since that takes the rtnl lock. */
static void add_ethtool_counters(struct review *review, const struct settings *settings,
				 const struct discovery *found)
{
	for (size_t at = 0; at < settings->thresholds.count; at++) {
		const struct threshold *rule = &settings->thresholds.rules[at];

		if (rule->origin == FROM_DEFAULTS || catalogue_find(rule->counter) ||
		    has_name(&review->counters, intern(rule->counter)))
			continue;
		bool known = ethernet_rule_exists(rule->counter);

		for (size_t i = 0; i < found->names.count && i < MAX_DEVICES && !known; i++) {
			char *folder = xasprintf("%s/%s", found->folder, found->names.names[i]);

			known = filter_passes(&settings->devices, found->names.names[i]) &&
				ethtool_device_has_counter(settings->sysfs, folder, rule->counter);
			free(folder);
		}
		if (known)
			add_counter(&review->counters, rule->counter);
	}
}

void settings_check(const struct settings *settings, struct review review)
{
	struct discovery found;

	if (!settings->review_count)
		return;
	discovery_init(&found, settings->sysfs);
	discovery_update(&found);
	review.devices = (struct names){ (const char **)found.names.names, found.names.count };
	/* Nothing of an excluded device may be opened. */
	for (size_t i = 0; i < found.names.count && i < MAX_DEVICES; i++)
		if (filter_passes(&settings->devices, found.names.names[i]))
			add_device(&review, found.folder, found.names.names[i]);
	add_ethtool_counters(&review, settings, &found);
	review.has_counter = has_counter;
	settings_review(settings, &review);

	for (size_t i = 0; i < review.ports.count; i++)
		free((char *)review.ports.names[i]);
	free(review.ports.names);
	free(review.counters.names);
	discovery_free(&found);
}

static void log_it(void *context, const char *line)
{
	(void)context;
	log_warning("%s", line);
}

static void *check_and_log(void *settings)
{
	settings_check(settings, (struct review){ .warn = log_it });
	settings_release(settings);
	return NULL;
}

void settings_check_in_background(struct settings *settings)
{
	if (settings->review_count &&
	    thread_start(NULL, "settings", check_and_log, settings_hold(settings)))
		settings_release(settings);
}
