/*
 * What the threshold and flap rules have counted, across a restart in the same boot: the rises in
 * their windows, and each counter's last value, from which the first sample goes on.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/intern.h"
#include "base/text.h"
#include "health/ports/internal.h"

/* A rule causes a save after counting a quarter of its limit, so a quiet port causes none. */
#define UNSAVED_LIMIT_DIVISOR 4

/* A device or one of its ports. */
struct counter_owner {
	enum alarm_scope scope;
	uint32_t subject;
	struct watched_device *device;
	struct watched_port *port; /* NULL for the device itself */
	struct threshold_states *thresholds;
};

static const struct tracked *counter_of(struct counter_owner owner, const char *name)
{
	return owner.port ? columns_find(&owner.port->columns, name, catalogue_find(name))
			  : tracker_find(&owner.device->tracker, name);
}

/* Position 0 is the device, and its ports follow. */
static struct counter_owner owner_at(struct watched_device *device, size_t position)
{
	if (!position)
		return (struct counter_owner){ SCOPE_DEVICE, device->index, device, NULL,
					       &device->thresholds };
	struct watched_port *port = &device->ports[position - 1];

	return (struct counter_owner){ SCOPE_PORT, port->index, device, port, &port->thresholds };
}

static bool find_owner(const struct host *host, const struct saved_count *count,
		       struct counter_owner *owner)
{
	struct watched_device *device =
		inventory_device(host, count->scope == SCOPE_PORT ? count->subject / PORTS_PER_INDEX
								  : count->subject);

	for (size_t i = 0; device && i <= device->port_count; i++) {
		*owner = owner_at(device, i);
		if (owner->scope == count->scope && owner->subject == count->subject)
			return true;
	}
	return false;
}

static struct saved_count count_of(struct counter_owner owner, const char *name, msec_t window,
				   struct span span)
{
	struct saved_count count = { owner.scope, owner.subject, "",	     window,
				     span.from,	  span.to,	 span.amount };

	TEXT_COPY(count.counter, name);
	return count;
}

static void save_window(struct counter_owner owner, const char *name, msec_t length,
			const struct window *window, struct saved_state *saved)
{
	for (size_t i = 0; i < window->count; i++)
		*ARRAY_APPEND(saved->rises, saved->rise_count) =
			count_of(owner, name, length, window->spans[i]);
}

/* `ahead` is in the window already, and has yet to show in the counter. */
static void save_baseline(struct counter_owner owner, const char *name, msec_t length,
			  uint64_t ahead, struct saved_state *saved)
{
	const struct tracked *counter = counter_of(owner, name);

	if (counter && counter->file.read_at && (!owner.port || owner.port->errors_are_counted))
		*ARRAY_APPEND(saved->baselines, saved->baseline_count) = count_of(
			owner, name, length,
			(struct span){ 0, counter->file.read_at, counter->file.value + ahead });
}

static bool has_counter_and_window(const struct threshold_state *rule, const char *name,
				   msec_t window)
{
	return rule->counter == name && rule->limit.window == window;
}

static void save_owner(struct counter_owner owner, struct saved_state *saved)
{
	FOR_EACH (rule, owner.thresholds->rules, owner.thresholds->count) {
		const struct threshold_state *first = owner.thresholds->rules;

		/* Rules that differ only in their limits have counted the same. */
		while (!has_counter_and_window(first, rule->counter, rule->limit.window))
			first++;
		if (first != rule)
			continue;
		save_window(owner, rule->counter, rule->limit.window, &rule->rises, saved);
		save_baseline(owner, rule->counter, rule->limit.window, 0, saved);
	}
	if (!owner.port)
		return;
	const struct losses *losses = &owner.port->losses;

	save_window(owner, losses->counter, 0, &losses->window, saved);
	save_baseline(owner, losses->counter, 0, losses->uncounted, saved);
}

void history_save(struct watched_device *device, struct saved_state *saved)
{
	for (size_t i = 0; i < device->baseline_count; i++)
		*ARRAY_APPEND(saved->baselines, saved->baseline_count) = device->baselines[i];
	for (size_t i = 0; device->has_rows && i <= device->port_count; i++)
		save_owner(owner_at(device, i), saved);
}

static void add_rise(const struct host *host, struct counter_owner owner,
		     const struct saved_count *rise)
{
	const char *name = intern(rise->counter);

	FOR_EACH (rule, owner.thresholds->rules, owner.thresholds->count)
		if (has_counter_and_window(rule, name, rise->window))
			window_add(&rule->rises, rise->window, rise->from, rise->to, rise->amount);
	if (!rise->window && owner.port)
		link_count_losses(host, &owner.port->losses, rise->amount, rise->from, rise->to);
}

void history_restore(struct host *host, const struct saved_state *saved, msec_t now)
{
	struct counter_owner owner;

	if (saved->rebooted)
		return;
	FOR_EACH (rise, saved->rises, saved->rise_count)
		if (rise->from <= rise->to && rise->to <= now && find_owner(host, rise, &owner))
			add_rise(host, owner, rise);
	for (size_t i = 0; i < saved->baseline_count; i++) {
		struct saved_count baseline = saved->baselines[i];

		/*
		 * The agent saves after any large rise, so the counter still had about this
		 * value at the last sample before the crash.
		 */
		if (saved->crashed)
			baseline.to = MAX(baseline.to, now - host->settings->sample_interval);
		if (baseline.to <= now && find_owner(host, &baseline, &owner))
			*ARRAY_APPEND(owner.device->baselines, owner.device->baseline_count) =
				baseline;
	}
}

/*
 * Adds what a counter rose while the agent was not running. One that has fallen adds nothing: the
 * driver may have been reloaded, and the new value be the errors of link training.
 */
static void add_rise_since_baseline(const struct host *host, const struct saved_count *baseline)
{
	struct saved_count rise = *baseline;
	struct counter_owner owner;

	if (!find_owner(host, baseline, &owner))
		return;
	const struct tracked *counter = counter_of(owner, intern(baseline->counter));

	if (!counter || !counter->fresh || counter->file.value <= baseline->amount)
		return;
	rise.from = baseline->to;
	rise.to = counter->file.read_at;
	rise.amount = counter->file.value - baseline->amount;
	add_rise(host, owner, &rise);
}

static bool has_moved(const struct tracked *counter)
{
	return counter && (counter->rise || counter->was_reset);
}

static bool needs_saving(struct counter_owner owner)
{
	bool *has_baselines =
		owner.port ? &owner.port->has_baselines : &owner.device->has_baselines;
	bool counts = owner.port ? owner.port->errors_are_counted : owner.thresholds->count > 0;
	bool needed = counts != *has_baselines;

	*has_baselines = counts;
	FOR_EACH (rule, owner.thresholds->rules, owner.thresholds->count) {
		if (rule->unsaved > rule->limit.count / UNSAVED_LIMIT_DIVISOR) {
			rule->unsaved = 0;
			needed = true;
		}
	}
	return needed ||
	       (counts && owner.port &&
		has_moved(tracker_find(&owner.port->columns.tracker, owner.port->losses.counter)));
}

void history_observe(struct host *host, struct watched_device *device)
{
	for (size_t i = 0; i < device->baseline_count; i++)
		add_rise_since_baseline(host, &device->baselines[i]);
	free(device->baselines);
	device->baselines = NULL;
	device->baseline_count = 0;
	for (size_t i = 0; i <= device->port_count; i++)
		host->saved_revision += needs_saving(owner_at(device, i));
}
