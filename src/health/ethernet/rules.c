#include "health/ethernet/rules.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"
#include "health/counters/thresholds.h"

/*
 * A netdev without a reading for this long makes its port's health unknown. Any program can hold
 * the rtnl lock for a while, and that says nothing about the port.
 */
#define LONGEST_UNREAD (10 * MINUTES)

/* A threshold on `name` replaces the default limit. */
static const struct symptom_row {
	const char *name;
	struct rate limit;
	enum alarm_kind kind;
	enum health_level severity;
	const char *what, *advice;
} symptoms[SYMPTOM_COUNT] = {
	/* clang-format off */
	[SYMPTOM_PAUSED_IN] = { "rx_paused_ms", { 15000, 30 * SECONDS }, ALARM_PAUSE, HEALTH_WARNING,
		"the switch stopped this host", "look for congestion, or for another host that storms" },
	[SYMPTOM_PAUSED_OUT] = { "tx_paused_ms", { 15000, 30 * SECONDS }, ALARM_PAUSE, HEALTH_WARNING,
		"this host stopped the switch", "it can't take in its traffic, so check its PCIe link and memory load" },
	[SYMPTOM_STORM_ERRORS] = { "pause_storm_errors", { 0, 10 * MINUTES }, ALARM_PAUSE, HEALTH_CRITICAL,
		"pause storm error", "the card stalled, gave up pausing and may have dropped packets; check the kernel log and its PCIe link" },
	[SYMPTOM_LOSSLESS_DISCARDS] = { "lossless_discards", { 0, 10 * MINUTES }, ALARM_PAUSE, HEALTH_WARNING,
		"lossless discard", "check that the switch obeys PFC on this priority, and the buffers and cable length set on the card" },
	[SYMPTOM_RAW_BER] = { "raw_ber_ppb", { 10000, 1 * MINUTES }, ALARM_BER, HEALTH_WARNING,
		"the raw bit error rate", "FEC has little margin left, so clean, reseat or replace the cable" },
	[SYMPTOM_ERRORS_AFTER_FEC] = { "errors_after_fec", { 0, 10 * MINUTES }, ALARM_BER, HEALTH_WARNING,
		"uncorrected error", "FEC lets errors through, so clean, reseat or replace the cable" },
	/* clang-format on */
};

/* What one rule has seen of one netdev. */
struct history {
	struct netdev_id netdev;
	struct window amounts;
	msec_t since, until; /* the time that was watched without a gap */
	enum pause_class class_number;
};

struct rule {
	enum symptom symptom;
	struct alarm_key key;
	struct rate limit;
	enum health_level severity;
	struct history *histories;
	size_t history_count;
};

struct ethernet_rules {
	char port_name[ENTITY_SIZE]; /* that they were chosen for; empty once they are outdated */
	struct rule *rules;
	size_t count;
	struct threshold_states thresholds;
};

bool ethernet_rule_exists(const char *name)
{
	for (size_t i = 0; i < SYMPTOM_COUNT; i++)
		if (text_equal(symptoms[i].name, name))
			return true;
	return false;
}

static void forget_histories(struct rule *rule)
{
	for (size_t i = 0; i < rule->history_count; i++)
		window_clear(&rule->histories[i].amounts);
	free(rule->histories);
	rule->histories = NULL;
	rule->history_count = 0;
}

static void free_rules(struct rule *rules, size_t count)
{
	for (size_t i = 0; i < count; i++)
		forget_histories(&rules[i]);
	free(rules);
}

static void add_rule(struct ethernet_rules *all, const struct port_view *port, enum symptom symptom,
		     struct rate limit, enum health_level severity)
{
	const struct alarm_key owner = { SCOPE_PORT, port->index, symptoms[symptom].kind, "", "" };

	*ARRAY_APPEND(all->rules, all->count) = (struct rule){
		.symptom = symptom,
		.key = threshold_key(owner, symptoms[symptom].name, limit, severity),
		.limit = limit,
		.severity = severity,
	};
}

/*
 * Adds the user's thresholds on the symptom, or else its default. These defaults are not in the
 * settings, so that ports without a netdev don't hold rules for them.
 */
static void add_rules(struct ethernet_rules *all, const struct port_view *port,
		      enum symptom symptom, const struct thresholds *thresholds)
{
	const struct symptom_row *row = &symptoms[symptom];
	bool replaced = false;

	FOR_EACH (threshold, thresholds->rules, thresholds->count) {
		if (!text_equal(threshold->counter, row->name))
			continue;
		replaced |= !threshold->ports || pattern_matches(threshold->ports, port->name);
		if (threshold_applies(thresholds, threshold, port->name))
			add_rule(all, port, symptom, threshold->limit, threshold->severity);
	}
	if (!replaced)
		add_rule(all, port, symptom, row->limit, row->severity);
}

/* A rule that was there before keeps what it has seen. */
static void configure(struct ethernet_rules *all, const struct port_view *port,
		      const struct settings *settings)
{
	struct rule *old = all->rules;
	size_t old_count = all->count;

	all->rules = NULL;
	all->count = 0;
	for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
		if (alarm_is_enabled(settings, symptoms[symptom].kind))
			add_rules(all, port, symptom, &settings->thresholds);
	FOR_EACH (rule, all->rules, all->count) {
		FOR_EACH (known, old, old_count) {
			if (!alarm_key_compare(&known->key, &rule->key)) {
				*rule = *known;
				*known = (struct rule){ 0 };
			}
		}
	}
	free_rules(old, old_count);
	thresholds_configure(&all->thresholds, settings, SCOPE_PORT, port->index, port->name);
	TEXT_COPY(all->port_name, port->name);
}

void ethernet_rules_outdate(struct ethernet_rules *rules)
{
	if (rules)
		*rules->port_name = '\0';
}

void ethernet_rules_free(struct ethernet_rules *rules)
{
	if (!rules)
		return;
	free_rules(rules->rules, rules->count);
	thresholds_free(&rules->thresholds);
	free(rules);
}

static struct history *history_of(struct rule *rule, const struct watched_netdev *netdev)
{
	for (size_t i = 0; i < rule->history_count; i++)
		if (rule->histories[i].netdev.if_index == netdev->row.id.if_index)
			return &rule->histories[i];
	return ARRAY_APPEND(rule->histories, rule->history_count);
}

static void observe(struct rule *rule, const struct watched_netdev *netdev)
{
	const struct observation *seen = &netdev->observed[rule->symptom];

	if (!seen->is_valid)
		return;
	struct history *history = history_of(rule, netdev);

	history->netdev = netdev->row.id;
	window_add(&history->amounts, rule->limit.window, seen->from, seen->to, seen->amount);
	if (seen->from != history->until)
		history->since = seen->from;
	history->until = seen->to;
	if (seen->amount || !history->amounts.count)
		history->class_number = seen->class_number;
}

/* In the unit of the rule's limit. That of the raw rate is a mean, and the others are sums. */
static double measure(const struct rule *rule, const struct threshold_input *input, bool alarmed)
{
	double sum = (double)threshold_rise(input, alarmed);

	return rule->symptom == SYMPTOM_RAW_BER ? sum / (double)rule->limit.window : sum;
}

static struct threshold_input input_of(const struct rule *rule, const struct history *history)
{
	struct rate limit = rule->limit;

	/* Its amounts are a rate times milliseconds, so its limit must be too. */
	if (rule->symptom == SYMPTOM_RAW_BER &&
	    __builtin_mul_overflow(limit.count, limit.window, &limit.count))
		limit.count = UINT64_MAX;
	return (struct threshold_input){ limit, &history->amounts, history->until,
					 history->until - history->since };
}

static struct finding describe(const struct check *check, const struct rule *rule,
			       const struct history *history, double value, bool recovered)
{
	const struct symptom_row *row = &symptoms[rule->symptom];
	const struct number_text window = format_duration(rule->limit.window);
	double limit = (double)rule->limit.count, length = (double)rule->limit.window;
	struct finding finding = check_finding(check, &rule->key, rule->severity);
	char place[NAME_SIZE];

	TEXT_COPY(place, history->netdev.name);
	if (history->class_number < CLASS_COUNT && !recovered)
		TEXT_APPEND(place, ", %s,", pause_class_name(history->class_number));
	if (rule->symptom <= SYMPTOM_PAUSED_OUT)
		TEXT_APPEND(finding.text, "%s on %s for %.0f%% of %s, limit %.0f%%", row->what,
			    place, MIN(100 * value / length, 100), window.text,
			    100 * limit / length);
	else if (rule->symptom == SYMPTOM_RAW_BER)
		TEXT_APPEND(finding.text, "%s on %s was %.1e over %s, limit %.1e", row->what, place,
			    value / 1e9, window.text, limit / 1e9);
	else
		TEXT_APPEND(finding.text, "%.0f %s%s on %s in %s, limit %.0f", value, row->what,
			    value == 1 ? "" : "s", place, window.text, limit);
	TEXT_APPEND(finding.text, "; %s", recovered ? "back to normal" : row->advice);
	finding.facts[0] = (uint32_t)MIN(value + 0.5, UINT32_MAX);
	finding.facts[1] = gauge_of(rule->limit.count);
	finding.facts[2] = gauge_of((uint64_t)rule->limit.window);
	return finding;
}

/* The worst netdev decides. */
static void check_rule(struct check *check, struct rule *rule, struct netdev_set set)
{
	bool alarmed = alarms_keep(check->alarms, &rule->key), is_exceeded = false,
	     recovered = true;
	struct history worst = { 0 };
	double value = 0;

	for (size_t i = 0; i < set.count; i++) {
		const struct watched_netdev *netdev = set.netdevs[i];

		if (!netdev->observed[rule->symptom].is_valid) {
			/* A member that is down can't keep its bond's alarm up. */
			recovered &= netdev->is_fresh &&
				     !(netdev->was_up && netdev->has_symptom[rule->symptom]);
			continue;
		}
		const struct history *history = history_of(rule, netdev);
		const struct threshold_input input = input_of(rule, history);
		double own = measure(rule, &input, alarmed);

		is_exceeded |= threshold_is_exceeded(&input);
		recovered &= threshold_has_recovered(&input);
		if (own >= value) {
			worst = *history;
			value = own;
		}
	}
	if (!worst.until || !(alarmed ? recovered : is_exceeded))
		return;
	struct finding finding = describe(check, rule, &worst, value, alarmed);

	check_raise_or_clear(check, &finding, !alarmed);
}

/* The members of a bond add to one window, so that their sum stands for the bond. */
static void check_threshold(struct check *check, struct threshold_state *state,
			    struct netdev_set set)
{
	struct threshold_states one = { state, 1 };

	for (size_t i = 0; i < set.count; i++) {
		const struct watched_netdev *netdev = set.netdevs[i];

		if (netdev->is_new && netdev->rises_are_valid)
			thresholds_observe(&one, &netdev->tracker, NULL);
	}
	for (size_t i = 0; i < set.count; i++) {
		if (set.netdevs[i]->is_fresh)
			thresholds_check(check, &one, &set.netdevs[i]->tracker, NULL);
		else
			alarms_keep(check->alarms, &state->key);
	}
}

/* Until a netdev has been read, we can't tell that its driver lacks the counters. */
static bool may_have(struct netdev_set set, enum symptom symptom)
{
	for (size_t i = 0; i < set.count; i++)
		if (set.netdevs[i]->has_symptom[symptom] || !set.netdevs[i]->read_at)
			return true;
	return false;
}

static void check_readable(struct check *check, const struct rule *rule, struct netdev_set set)
{
	for (size_t i = 0; i < set.count; i++)
		if (set.netdevs[i]->is_unreadable && set.netdevs[i]->has_symptom[rule->symptom] &&
		    schedule_reached(check->schedule, set.netdevs[i]->read_at + LONGEST_UNREAD))
			check_not_ok(check, HEALTH_UNKNOWN,
				     "its netdev's ethtool counters can no longer be read");
}

void ethernet_check(struct ethernet_rules **rules, struct netdev_set set,
		    const struct port_view *port, struct check *check)
{
	/*
	 * While the device can't be read, its netdevs may be unknown. The rules run anyway, to
	 * keep any alarm from before a restart; they need not if the host has no alarm at all.
	 */
	bool waits = port->device.status != DEVICE_PRESENT && check->alarms->count;

	if (!set.count && !waits)
		return;
	if (!*rules)
		*rules = xcalloc(1, sizeof(**rules));
	struct ethernet_rules *all = *rules;

	if (!text_equal(all->port_name, port->name))
		configure(all, port, check->settings);
	FOR_EACH (rule, all->rules, all->count) {
		for (size_t i = 0; i < set.count; i++)
			if (set.netdevs[i]->is_new)
				observe(rule, set.netdevs[i]);
		if (waits || may_have(set, rule->symptom))
			check_rule(check, rule, set);
		check_readable(check, rule, set);
	}
	FOR_EACH (state, all->thresholds.rules, all->thresholds.count) {
		/* Where sysfs has a counter of that name too, the rule is about that one. */
		if (alarm_is_enabled(check->settings, ALARM_THRESHOLD) &&
		    !columns_find(port->columns, state->counter, state->row))
			check_threshold(check, state, set);
	}
	for (size_t i = 0; i < set.count; i++)
		set.netdevs[i]->is_new = false;
}

void ethernet_repaired(struct ethernet_rules *rules, struct netdev_set set, struct check *check)
{
	for (size_t i = 0; i < set.count; i++)
		netdev_restart(set.netdevs[i]);
	if (!rules)
		return;
	FOR_EACH (rule, rules->rules, rules->count) {
		forget_histories(rule);
		check_end_repaired(check, &rule->key);
	}
	thresholds_restart(check, &rules->thresholds);
}
