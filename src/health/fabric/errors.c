#include "health/fabric/errors.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "health/counters/window.h"

/* A host that reboots loses its link this often more: at its shutdown and in its firmware. */
#define REBOOT_LOSSES 2
/* A link that was lost twice within this time is unsteady, and not just a switch that rebooted. */
#define STEADY_FOR (1 * HOURS)

struct recent_rises {
	struct node_port port;
	enum switch_counter counter;
	msec_t length;
	struct window window;
};

static int compare_rises(const void *left, const void *right)
{
	const struct recent_rises *a = left, *b = right;
	int order = node_port_compare(a, b);

	if (!order)
		order = (int)a->counter - (int)b->counter;
	return order ? order : (a->length > b->length) - (a->length < b->length);
}

static struct window *find_window(const struct recent_errors *recent, struct node_port port,
				  enum switch_counter counter, msec_t length)
{
	const struct recent_rises key = { port, counter, length, { 0 } };
	struct recent_rises *found = ARRAY_FIND(&key, recent->rises, recent->count, compare_rises);

	return found ? &found->window : NULL;
}

bool recent_errors_has(const struct recent_errors *recent, struct node_port port)
{
	return ARRAY_FIND(&port, recent->rises, recent->count, node_port_compare);
}

/* The lengths of the windows that some rule needs of one counter, each once. */
struct lengths {
	msec_t *values;
	size_t count;
};

static void add_length(struct lengths *lengths, msec_t length)
{
	for (size_t i = 0; i < lengths->count; i++)
		if (lengths->values[i] == length)
			return;
	if (length)
		*ARRAY_APPEND(lengths->values, lengths->count) = length;
}

static struct lengths lengths_of(const struct settings *settings, enum switch_counter counter)
{
	struct lengths lengths = { 0 };

	for (size_t i = 0; i < settings->thresholds.count; i++)
		if (text_equal(settings->thresholds.rules[i].counter, switch_counter_name(counter)))
			add_length(&lengths, settings->thresholds.rules[i].limit.window);
	if (counter == SWITCH_LINK_DOWNS) {
		add_length(&lengths, settings->flap.window);
		add_length(&lengths, STEADY_FOR);
	}
	return lengths;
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
	const struct link_row *link =
		analysis->figures ? fabric_find_link(analysis->figures, rise->id) : NULL;
	bool to_switch = link && link->peer->is_switch;
	bool was_lost = switch_counters_rise(counters, rise->id, SWITCH_LINK_DOWNS);
	bool peer_restarted =
		to_switch &&
		has_restarted(counters,
			      (struct node_port){ link->peer->guid, (uint32_t)link->peer_port });

	if (rise->counter == SWITCH_LINK_DOWNS)
		return false;
	/* A switch that rebooted has forgotten the loss, so only the other end has counted it. */
	if (has_restarted(counters, rise->id))
		return true;
	return was_lost && (!to_switch || peer_restarted ||
			    !find_window(recent, rise->id, SWITCH_LINK_DOWNS, STEADY_FOR));
}

static void drop_expired(struct recent_errors *recent, msec_t now)
{
	size_t kept = 0;

	FOR_EACH (rises, recent->rises, recent->count) {
		window_add(&rises->window, rises->length, now, now, 0);
		if (rises->window.count)
			recent->rises[kept++] = *rises;
	}
	recent->count = kept;
}

void recent_errors_add(struct recent_errors *recent, const struct fabric_analysis *analysis,
		       const struct settings *settings)
{
	const struct switch_counters *counters = analysis->counters;
	msec_t now = counters->elapsed;

	drop_expired(recent, now);
	/* New windows go behind the sorted ones, where no search sees them before the end. */
	size_t count = recent->count;

	FOR_EACH (rise, counters->rises, counters->rise_count) {
		if (came_with_a_reboot(recent, analysis, rise))
			continue;
		struct lengths lengths = lengths_of(settings, rise->counter);

		FOR_EACH (length, lengths.values, lengths.count) {
			struct window *window =
				find_window(recent, rise->id, rise->counter, *length);

			if (!window) {
				struct recent_rises *added = ARRAY_APPEND(recent->rises, count);

				*added = (struct recent_rises){
					rise->id, rise->counter, *length, { 0 }
				};
				window = &added->window;
			}
			window_add(window, *length, now - rise->duration, now, rise->amount);
		}
		free(lengths.values);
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
	*recent = (struct recent_errors){ 0 };
}

static uint64_t rise_within(const struct port_errors *port, enum switch_counter counter,
			    msec_t length, uint64_t (*sum)(const struct window *, msec_t, msec_t))
{
	const struct window *window = find_window(port->recent, port->id, counter, length);

	return window ? sum(window, length, port->counters->elapsed) : 0;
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
	struct rate flap = port->settings->flap;
	uint64_t losses = rise_within(port, SWITCH_LINK_DOWNS, flap.window, window_sum);
	struct breach worst = { 0 };

	flap.count += port->to_host ? REBOOT_LOSSES : 0;
	if (flap.window && losses >= flap.count)
		return (struct breach){ HEALTH_CRITICAL, true, SWITCH_LINK_DOWNS, losses, flap };
	for (enum switch_counter i = SWITCH_FIRST_ERROR; i < SWITCH_COUNTERS; i++) {
		FOR_EACH (rule, all->rules, all->count) {
			if (rule->severity <= worst.severity || !applies(port, rule, i))
				continue;
			uint64_t rise = rise_within(port, i, rule->limit.window, window_sum);

			if (rise > rule->limit.count)
				worst = (struct breach){ rule->severity, false, i, rise,
							 rule->limit };
		}
	}
	return worst;
}

static enum recovery recovery_within(const struct port_errors *port, enum switch_counter counter,
				     msec_t length, uint64_t allowed)
{
	const struct port_counters *now =
		port->counters ? switch_counters_find(port->counters, port->id) : NULL;
	bool done = now && now->known & 1U << counter && port->counters->elapsed >= length &&
		    rise_within(port, counter, length, window_sum_at_most) <= allowed;

	return done ? RECOVERY_DONE : RECOVERY_PENDING;
}

enum recovery port_errors_recovery(const struct port_errors *port, enum switch_counter counter)
{
	const struct thresholds *all = &port->settings->thresholds;
	enum recovery worst = RECOVERY_NO_RULE;

	if (counter == SWITCH_LINK_DOWNS && port->settings->flap.window)
		worst = recovery_within(port, counter, port->settings->flap.window, 0);
	FOR_EACH (rule, all->rules, all->count) {
		if (!applies(port, rule, counter))
			continue;
		/* Down to half the limit an alarm stays, so that it doesn't chatter. */
		enum recovery recovery =
			recovery_within(port, counter, rule->limit.window, rule->limit.count / 2);

		worst = MAX(worst, recovery);
	}
	return worst;
}
