/* The rules on counters: threshold, and saturation of what a rule depends on. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/intern.h"
#include "base/number.h"
#include "base/text.h"
#include "health/ports/internal.h"

static struct watch watch_of(const struct threshold *rule, enum alarm_scope scope, uint32_t subject)
{
	struct watch watch = {
		.key = { .scope = scope, .subject = subject, .kind = ALARM_THRESHOLD },
		.limit = rule->limit,
		.severity = rule->severity,
		.counter = intern(rule->counter),
		.row = catalogue_find(rule->counter),
	};

	TEXT_COPY(watch.key.counter, rule->counter);
	TEXT_FORMAT(watch.key.variant, "%" PRIu64 "/%s %s", rule->limit.count,
		    format_duration(rule->limit.window).text, health_name(rule->severity));
	return watch;
}

/* A rule that is in the old settings and the new keeps what it has seen. */
void watches_configure(struct watches *watches, const struct settings *settings,
		       enum alarm_scope scope, uint32_t subject, const char *name)
{
	const struct thresholds *all = &settings->thresholds;
	struct watches old = *watches;

	*watches = (struct watches){ 0 };
	for (const struct threshold *rule = all->rules; rule < all->rules + all->count; rule++) {
		/* The defaults are for ports' counters, which no device has as its own. */
		if ((scope == SCOPE_DEVICE && rule->origin == FROM_DEFAULTS) ||
		    !threshold_applies(all, rule, name))
			continue;
		struct watch *watch = ARRAY_APPEND(watches->rules, watches->count);

		*watch = watch_of(rule, scope, subject);
		for (size_t i = 0; i < old.count; i++) {
			if (!alarm_key_compare(&old.rules[i].key, &watch->key)) {
				*watch = old.rules[i];
				old.rules[i].rises = (struct window){ 0 };
			}
		}
	}
	watches_free(&old);
}

void watches_free(struct watches *watches)
{
	for (size_t i = 0; i < watches->count; i++)
		window_clear(&watches->rules[i].rises);
	free(watches->rules);
}

static const struct tracked *find_counter(const struct watch *watch, const struct tracker *tracker,
					  const struct columns *columns)
{
	return columns ? columns_find(columns, watch->counter, watch->row)
		       : tracker_find(tracker, watch->counter);
}

void watches_observe(struct watches *watches, const struct tracker *tracker,
		     const struct columns *columns)
{
	for (size_t i = 0; i < watches->count; i++) {
		struct watch *watch = &watches->rules[i];
		const struct tracked *counter = find_counter(watch, tracker, columns);

		if (!counter || !counter->fresh)
			continue;
		window_add(&watch->rises, watch->limit.window, counter->rise_from,
			   counter->file.read_at, counter->rise);
		if (tracked_is_saturated(counter))
			watch->seeing_since = 0;
		else if (!watch->seeing_since)
			watch->seeing_since = counter->file.read_at;
	}
}

/* Between half the limit and the limit an alarm stays as it is, so that it doesn't chatter. */
static bool has_calmed(const struct watch *watch, uint64_t rise, msec_t at)
{
	bool saw_whole_window =
		watch->seeing_since && at - watch->seeing_since >= watch->limit.window;

	return saw_whole_window && rise <= watch->limit.count / 2;
}

static void check_threshold(struct check *check, const struct watch *watch,
			    const struct tracked *counter)
{
	const struct rate *limit = &watch->limit;
	bool alarmed = alarms_keep(check->alarms, &watch->key);

	if (counter && !counter->fresh && counter->file.read_at && check->sampled)
		check_not_ok(check, HEALTH_UNKNOWN,
			     "a counter that has a threshold can no longer be read");
	if (!counter || !counter->fresh)
		return;
	msec_t at = counter->file.read_at;
	uint64_t rise =
		(alarmed ? window_sum_at_most : window_sum)(&watch->rises, limit->window, at);
	bool changes = alarmed ? has_calmed(watch, rise, at) : rise > limit->count;

	if (!changes)
		return;
	struct finding finding = finding_of(&watch->key, watch->severity, check->entity,
					    "%s: %s rose by %" PRIu64 " in %s, limit %" PRIu64 "; ",
					    check->label, watch->key.counter, rise,
					    format_duration(limit->window).text, limit->count);

	if (alarmed)
		TEXT_APPEND(finding.text, "back to normal");
	else if (watch->row && watch->row->advice)
		TEXT_APPEND(finding.text, "%s", watch->row->advice);
	else
		TEXT_APPEND(finding.text, "compare with the other ports, and check the kernel log");
	finding.facts[0] = gauge_of(rise);
	finding.facts[1] = gauge_of(limit->count);
	finding.facts[2] = gauge_of((uint64_t)limit->window);
	(alarmed ? alarms_clear : alarms_raise)(check->alarms, &finding, check->now);
}

void watches_check(struct check *check, struct watches *watches, const struct tracker *tracker,
		   const struct columns *columns)
{
	for (size_t i = 0; i < watches->count; i++) {
		const struct tracked *counter = find_counter(&watches->rules[i], tracker, columns);

		/* Without a sample we can't tell that the counter is no longer there. */
		if (counter || !check->sampled)
			check_threshold(check, &watches->rules[i], counter);
	}
}

void saturation_check(struct check *check, const struct watched_port *port, const char *name)
{
	const struct tracked *counter = tracker_find(&port->columns.tracker, name);
	struct alarm_key key = { SCOPE_PORT, port->index, ALARM_SATURATION, "", "" };

	if (!name || !settings_enable(check->settings, ALARM_SATURATION) ||
	    (!counter && check->sampled))
		return;
	/* Not TEXT_COPY: the name is clean and fits, and this runs for each rule at each check. */
	memcpy(key.counter, name, strlen(name));
	bool alarmed = alarms_keep(check->alarms, &key);

	if (!counter || !counter->fresh || tracked_is_saturated(counter) == alarmed)
		return;
	if (!alarmed && !check_is_due(check, counter->was_usable,
				      "a counter is at its maximum; waiting for hold-down"))
		return;
	struct finding finding =
		finding_of(&key, HEALTH_WARNING, check->entity, "%s: %s ", check->label, name);

	if (alarmed) {
		TEXT_APPEND(finding.text, "counts again");
	} else {
		TEXT_APPEND(
			finding.text,
			"is stuck at its maximum, %" PRIu64
			", so new errors can't be seen; clear it with %s%s",
			counter->file.value,
			port_reset_command(port->name, port->info.layer == LAYER_OMNI_PATH).text,
			port->info.layer == LAYER_ETHERNET ? ", or else reload the driver" : "");
	}
	(alarmed ? alarms_clear : alarms_raise)(check->alarms, &finding, check->now);
}
