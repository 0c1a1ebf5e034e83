#include "health/fabric/errors.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"

/* Extra losses allowed on a host's cable: a reboot has one at shutdown, and one in firmware. */
#define REBOOT_LOSSES 2
/* A link that was lost twice within this time is unsteady, and not just a switch that rebooted. */
#define STEADY_FOR (1 * HOURS)

struct recent_rises {
	struct node_port port;
	enum switch_counter counter;
	msec_t length;
	struct window window;
	msec_t usable_since; /* when the counter last left its maximum, or 0 */
};

static int compare_rises(const void *left, const void *right)
{
	const struct recent_rises *a = left, *b = right;
	int order = node_port_compare(a, b);

	if (!order)
		order = (int)a->counter - (int)b->counter;
	return order ? order : (a->length > b->length) - (a->length < b->length);
}

static struct recent_rises *find_rises(const struct recent_errors *recent, struct node_port port,
				       enum switch_counter counter, msec_t length)
{
	const struct recent_rises key = { .port = port, .counter = counter, .length = length };

	return ARRAY_FIND(&key, recent->rises, recent->count, compare_rises);
}

bool recent_errors_has(const struct recent_errors *recent, struct node_port port)
{
	return ARRAY_FIND(&port, recent->rises, recent->count, node_port_compare);
}

/* A length of window that some rule needs of a counter, on any port. */
struct window_length {
	enum switch_counter counter;
	msec_t length;
	msec_t since; /* rises before this time were not recorded for it */
};

static const struct window_length *find_length(const struct window_length *lengths, size_t count,
					       enum switch_counter counter, msec_t length)
{
	FOR_EACH (known, lengths, count)
		if (known->counter == counter && known->length == length)
			return known;
	return NULL;
}

static void add_length(struct recent_errors *recent, const struct recent_errors *old,
		       enum switch_counter counter, msec_t length)
{
	const struct window_length *known =
		find_length(old->lengths, old->length_count, counter, length);

	if (length && !find_length(recent->lengths, recent->length_count, counter, length))
		*ARRAY_APPEND(recent->lengths, recent->length_count) =
			(struct window_length){ counter, length,
						known ? known->since : old->swept };
}

static void update_lengths(struct recent_errors *recent, const struct settings *settings)
{
	const struct recent_errors old = *recent;

	recent->lengths = NULL;
	recent->length_count = 0;
	add_length(recent, &old, SWITCH_LINK_DOWNS, settings->flap.window);
	add_length(recent, &old, SWITCH_LINK_DOWNS, STEADY_FOR);
	FOR_EACH (rule, settings->thresholds.rules, settings->thresholds.count)
		for (enum switch_counter i = SWITCH_FIRST_ERROR; i < SWITCH_COUNTERS; i++)
			if (text_equal(rule->counter, switch_counter_name(i)))
				add_length(recent, &old, i, rule->limit.window);
	free(old.lengths);
}

static bool has_restarted(const struct switch_counters *counters, struct node_port id)
{
	const struct port_counters *port = switch_counters_find(counters, id);

	return port && port->restarted;
}

/* The reboot of a host or a switch takes the link down, which counts errors on a good cable. */
static bool came_with_a_reboot(const struct recent_errors *recent,
			       const struct fabric_analysis *analysis,
			       const struct error_rise *rise)
{
	const struct switch_counters *counters = analysis->counters;
	const struct port_counters *port = switch_counters_find(counters, rise->id);

	if (rise->counter == SWITCH_LINK_DOWNS)
		return rise->was_reset && port->restarted;
	/* A switch that rebooted has forgotten the loss, so only the other end has counted it. */
	if (port->restarted)
		return true;
	/* After a clear, a count of losses that looks unchanged may be all new. */
	bool was_lost = switch_counters_rise(counters, rise->id, SWITCH_LINK_DOWNS) ||
			(port->errors_cleared && port->last.values[SWITCH_LINK_DOWNS]);

	if (!was_lost)
		return false;
	const struct link_row *link =
		analysis->figures ? fabric_find_link(analysis->figures, rise->id) : NULL;

	if (!link || !link->peer->is_switch)
		return true;
	const struct node_port peer = { link->peer->guid, (uint32_t)link->peer_port };
	const struct recent_rises *losses =
		find_rises(recent, rise->id, SWITCH_LINK_DOWNS, STEADY_FOR);

	return has_restarted(counters, peer) || !losses || !losses->window.count;
}

static void drop_expired(struct recent_errors *recent, msec_t now)
{
	size_t kept = 0;

	FOR_EACH (rises, recent->rises, recent->count) {
		window_add(&rises->window, rises->length, now, now, 0);
		if (rises->window.count || now - rises->usable_since < rises->length)
			recent->rises[kept++] = *rises;
	}
	recent->count = kept;
}

void recent_errors_add(struct recent_errors *recent, const struct fabric_analysis *analysis,
		       const struct settings *settings)
{
	const struct switch_counters *counters = analysis->counters;
	msec_t now = counters->elapsed;

	update_lengths(recent, settings);
	recent->swept = now;
	drop_expired(recent, now);
	/* New windows go behind the sorted ones, where no search sees them before the end. */
	size_t count = recent->count;

	FOR_EACH (rise, counters->rises, counters->rise_count) {
		uint64_t amount = came_with_a_reboot(recent, analysis, rise) ? 0 : rise->amount;

		if (!amount && !rise->usable_again)
			continue;
		FOR_EACH (wanted, recent->lengths, recent->length_count) {
			if (wanted->counter != rise->counter)
				continue;
			struct recent_rises *rises =
				find_rises(recent, rise->id, rise->counter, wanted->length);

			if (!rises) {
				rises = ARRAY_APPEND(recent->rises, count);
				*rises = (struct recent_rises){ .port = rise->id,
								.counter = rise->counter,
								.length = wanted->length };
			}
			window_add(&rises->window, rises->length, now - rise->duration, now,
				   amount);
			if (rise->usable_again)
				rises->usable_since = now;
		}
	}
	if (count > recent->count)
		ARRAY_SORT(recent->rises, count, compare_rises);
	recent->count = count;
}

void recent_errors_forget(struct recent_errors *recent, struct node_port port)
{
	struct recent_rises *rises = recent->rises;
	struct recent_rises *found = ARRAY_FIND(&port, rises, recent->count, node_port_compare);

	while (found && found > rises && !node_port_compare(found - 1, &port))
		found--;
	for (; found && found < rises + recent->count && !node_port_compare(found, &port); found++)
		window_clear(&found->window);
}

void recent_errors_clear(struct recent_errors *recent)
{
	for (size_t i = 0; i < recent->count; i++)
		window_clear(&recent->rises[i].window);
	free(recent->rises);
	free(recent->lengths);
	*recent = (struct recent_errors){ 0 };
}

/* Without `usable_for`, which only the end of an alarm needs. */
static struct threshold_input input_of(const struct port_errors *port, enum switch_counter counter,
				       struct rate limit)
{
	static const struct window empty;
	const struct recent_rises *rises =
		find_rises(port->recent, port->id, counter, limit.window);

	return (struct threshold_input){ limit, rises ? &rises->window : &empty,
					 port->counters->elapsed, 0 };
}

static msec_t usable_for(const struct port_errors *port, enum switch_counter counter, msec_t length)
{
	const struct recent_errors *recent = port->recent;
	const struct port_counters *last = switch_counters_find(port->counters, port->id);
	const struct recent_rises *rises = find_rises(recent, port->id, counter, length);
	const struct window_length *recorded =
		find_length(recent->lengths, recent->length_count, counter, length);

	if (!recorded || !last || !(last->known & 1U << counter))
		return 0;
	return port->counters->elapsed - MAX(recorded->since, rises ? rises->usable_since : 0);
}

static bool applies(const struct port_errors *port, const struct threshold *rule,
		    enum switch_counter counter)
{
	return text_equal(rule->counter, switch_counter_name(counter)) &&
	       threshold_applies(&port->settings->thresholds, rule, port->name);
}

struct breach port_errors_breach(const struct port_errors *port)
{
	const struct thresholds *all = &port->settings->thresholds;
	const struct rate *flap = &port->settings->flap;
	const struct rate allowed = { flap->count - 1 + (port->to_host ? REBOOT_LOSSES : 0),
				      flap->window };
	struct threshold_input input = input_of(port, SWITCH_LINK_DOWNS, allowed);
	struct breach worst = { 0 };

	if (flap->window && threshold_is_exceeded(&input))
		return (struct breach){ HEALTH_CRITICAL, true, SWITCH_LINK_DOWNS, input };
	for (enum switch_counter i = SWITCH_FIRST_ERROR; i < SWITCH_COUNTERS; i++) {
		FOR_EACH (rule, all->rules, all->count) {
			if (rule->severity <= worst.severity || !applies(port, rule, i))
				continue;
			input = input_of(port, i, rule->limit);
			if (threshold_is_exceeded(&input))
				worst = (struct breach){ rule->severity, false, i, input };
		}
	}
	return worst;
}

static enum recovery recovery_within(const struct port_errors *port, enum switch_counter counter,
				     struct rate limit)
{
	if (!port->counters)
		return RECOVERY_PENDING;
	struct threshold_input input = input_of(port, counter, limit);

	input.usable_for = usable_for(port, counter, limit.window);
	return threshold_has_recovered(&input) ? RECOVERY_DONE : RECOVERY_PENDING;
}

enum recovery port_errors_recovery(const struct port_errors *port, enum switch_counter counter)
{
	const struct thresholds *all = &port->settings->thresholds;
	const struct rate no_loss = { 0, port->settings->flap.window };
	enum recovery worst = RECOVERY_NO_RULE;

	if (counter == SWITCH_LINK_DOWNS && no_loss.window)
		worst = recovery_within(port, counter, no_loss);
	FOR_EACH (rule, all->rules, all->count) {
		if (!applies(port, rule, counter))
			continue;
		enum recovery recovery = recovery_within(port, counter, rule->limit);

		worst = MAX(worst, recovery);
	}
	return worst;
}
