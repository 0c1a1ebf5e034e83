#include "health/fabric/rules.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "health/fabric/round.h"

#define ENTITY "fabric"

/* The facts of the routes' alarm. FACT_NO_DATA is not sent; as a fact it survives a restart. */
enum {
	FACT_UNDELIVERABLE,
	FACT_NO_DATA
};

/* OpenSM sends something every 10 s by default, and counts that as activity. */
#define MANAGER_IDLE_LIMIT (1 * MINUTES)
/* One sweep may fall into a handover, or lose its request. */
#define MANAGER_MISSES 2
/* A dump may catch a host that is starting. The systemd timer makes another within this time. */
#define LID_GRACE (10 * MINUTES)

struct lid_wait {
	struct node_port port;
	msec_t due;
};

static struct finding describe_routes(const struct check *check, const struct alarm_key *key,
				      const struct fabric_figures *figures)
{
	const struct fault_row *worst = figures->faults;
	uint64_t lost = figures->undeliverable, faulty = fabric_faulty_pairs(figures);
	uint64_t pairs = figures->delivered + faulty + figures->no_data;
	struct finding finding = check_finding(check, key, lost ? HEALTH_CRITICAL : HEALTH_WARNING);

	if (faulty)
		TEXT_APPEND(finding.text,
			    "%" PRIu64 " of %" PRIu64 " host pairs %s, such as %" PRIu64
			    " to %s: %s; check the subnet manager",
			    lost ? lost : faulty, pairs,
			    lost ? "are undeliverable" : "have a static route to a dead link",
			    worst->pairs, worst->destination->name, worst->text);
	else
		TEXT_APPEND(finding.text,
			    "none of the %" PRIu64 " host pairs is undeliverable any more", pairs);
	finding.facts[FACT_UNDELIVERABLE] = gauge_of(lost);
	finding.facts[FACT_NO_DATA] = gauge_of(figures->no_data);
	return finding;
}

static void check_routes(struct check *check, const struct fabric_analysis *analysis,
			 struct health *health)
{
	const struct alarm_key key = check_key(check, ALARM_FABRIC);
	const struct alarm *active = alarms_keep(check->alarms, &key);

	if (!analysis->figures || analysis->status == FABRIC_STALE)
		return;
	struct finding finding = describe_routes(check, &key, analysis->figures);

	if (!fabric_faulty_pairs(analysis->figures)) {
		/* With more routes missing from the files, the faulty one may be among them. */
		if (active && finding.facts[FACT_NO_DATA] <= active->finding.facts[FACT_NO_DATA])
			alarms_clear(check->alarms, &finding, check->now);
	} else if (active || !analysis->unconfirmed_since ||
		   check_hold_down_passed(check, analysis->unconfirmed_since, "")) {
		alarms_raise(check->alarms, &finding, check->now);
	} else {
		health_worsen(health, HEALTH_UNKNOWN, finding.text);
	}
}

static msec_t lid_due(const struct lid_waits *waits, const struct fabric_figures *figures,
		      struct node_port port)
{
	const struct lid_wait *known =
		ARRAY_FIND(&port, waits->ports, waits->count, node_port_compare);

	/* A port in the first analysis may have lacked a LID for long, so it is due at once. */
	if (!waits->ports)
		return figures->analysed;
	return known ? known->due : MIN(figures->written, figures->analysed) + LID_GRACE;
}

/* `figures` may be NULL. */
static void observe_lids(struct lid_waits *waits, const struct fabric_figures *figures)
{
	struct lid_waits next = { NULL, figures ? figures->without_lid : 0, INT64_MAX };

	if (figures)
		next.ports = xcalloc(next.count, sizeof(*next.ports));
	for (size_t i = 0; i < next.count; i++) {
		struct node_port port = figures->ports_without_lid[i];

		next.ports[i] = (struct lid_wait){ port, lid_due(waits, figures, port) };
		next.first_due = MIN(next.first_due, next.ports[i].due);
	}
	free(waits->ports);
	*waits = next;
}

static void check_lids(struct check *check, const struct lid_waits *waits,
		       const struct fabric_figures *figures)
{
	const struct alarm_key key = check_key(check, ALARM_LID);
	bool active = alarms_keep(check->alarms, &key);

	if (!figures ||
	    !(active || (waits->count && schedule_reached(check->schedule, waits->first_due))))
		return;
	uint32_t count = figures->without_lid;
	struct finding finding = check_finding(check, &key, HEALTH_WARNING);

	if (count)
		TEXT_APPEND(
			finding.text,
			"%u cabled adapter%s without a LID, such as %s; check the subnet manager",
			count, plural(count), figures->first_without_lid);
	else
		TEXT_APPEND(finding.text, "every cabled adapter has a LID");
	finding.facts[0] = count;
	check_raise_or_clear(check, &finding, count);
}

static void observe_manager(struct manager_history *history, const struct switch_counters *counters)
{
	const struct manager_sample *now = &counters->manager;
	bool differs = now->guid &&
		       (now->guid != history->last.guid || now->activity != history->last.activity);

	history->working = differs && history->last.guid;
	history->misses = now->guid ? 0 : history->misses + 1;
	if (differs) {
		history->last = *now;
		history->changed = counters->elapsed;
	}
}

static void check_manager(struct check *check, const struct fabric_rules *rules,
			  struct health *health)
{
	const struct manager_history *history = &rules->manager;
	const struct alarm_key key = check_key(check, ALARM_MANAGER);
	bool active = alarms_keep(check->alarms, &key);

	if (!rules->counters)
		return;
	struct finding finding = check_finding(check, &key, HEALTH_CRITICAL);

	if (history->misses) {
		TEXT_APPEND(
			finding.text,
			"no master subnet manager answers, so nothing is routed anew; start one");
		if (history->misses >= MANAGER_MISSES)
			alarms_raise(check->alarms, &finding, check->now);
		else
			health_worsen(health, HEALTH_UNKNOWN, finding.text);
	} else if (rules->counters->elapsed - history->changed >= MANAGER_IDLE_LIMIT) {
		TEXT_APPEND(
			finding.text,
			"the activity count of the master subnet manager, at port GUID 0x%016" PRIx64
			", stands still; restart it",
			history->last.guid);
		alarms_raise(check->alarms, &finding, check->now);
	} else if (active && history->working) {
		TEXT_APPEND(finding.text, "the master subnet manager works again");
		alarms_clear(check->alarms, &finding, check->now);
	}
}

static void check_counters(const struct fabric_analysis *analysis, struct health *health)
{
	char reason[TEXT_SIZE];

	if (*analysis->counters_reason)
		TEXT_FORMAT(reason, ENTITY ": %s", analysis->counters_reason);
	else if (analysis->counters && analysis->counters->silent_switches)
		TEXT_FORMAT(reason, ENTITY ": switches that did not give their counters: %u",
			    analysis->counters->silent_switches);
	else
		return;
	health_worsen(health, HEALTH_UNKNOWN, reason);
}

static void take_new_data(struct fabric_rules *rules, const struct fabric_analysis *analysis,
			  const struct settings *settings)
{
	if (rules->figures != analysis->figures) {
		fabric_figures_release(rules->figures);
		rules->figures = fabric_figures_hold(analysis->figures);
		rules->cables.unsaved |=
			rules->figures && cabling_learn(&rules->cables.cabling, rules->figures);
		rules->cables_checked = false;
		observe_lids(&rules->lids, rules->figures);
	}
	if (rules->counters == analysis->counters)
		return;
	switch_counters_release(rules->counters);
	rules->counters = switch_counters_hold(analysis->counters);
	rules->cables_checked = false;
	if (rules->counters) {
		recent_errors_add(&rules->cables.recent, analysis, settings);
		observe_manager(&rules->manager, rules->counters);
	} else {
		recent_errors_clear(&rules->cables.recent);
		rules->manager = (struct manager_history){ 0 };
	}
}

struct health fabric_check(struct fabric_rules *rules, const struct fabric_analysis *analysis,
			   struct alarms *alarms, const struct settings *settings,
			   struct schedule *schedule)
{
	struct check check = check_begin(alarms, settings, schedule, SCOPE_FABRIC, 0, ENTITY);
	struct health health = { HEALTH_NOT_MONITORED, "" };

	take_new_data(rules, analysis, settings);
	/* The kind "fabric" turns off the fabric's other kinds too. */
	if (analysis->status != FABRIC_OFF && alarm_is_enabled(settings, ALARM_FABRIC)) {
		health.level = analysis->status == FABRIC_CURRENT ? HEALTH_OK : HEALTH_UNKNOWN;
		if (health.level != HEALTH_OK)
			TEXT_FORMAT(health.reason, ENTITY ": %s", analysis->reason);
		check_routes(&check, analysis, &health);
		check_counters(analysis, &health);
		if (alarm_is_enabled(settings, ALARM_LID))
			check_lids(&check, &rules->lids, analysis->figures);
		if (alarm_is_enabled(settings, ALARM_MANAGER) && analysis->has_counters)
			check_manager(&check, rules, &health);
	}
	rules->unknown = health.level == HEALTH_UNKNOWN ? health : (struct health){ 0 };
	/* No rule on cables waits for a time, and a round over all is too slow for each turn. */
	if (!rules->cables_checked)
		cables_check(&rules->cables, &check, analysis);
	rules->cables_checked = true;
	alarms_sweep(alarms, SCOPE_FABRIC, 0, ENTITY, check.now);
	alarms_worsen(alarms, SCOPE_FABRIC, 0, &health);
	alarms_worsen(alarms, SCOPE_FABRIC, CABLING_SUBJECT, &health);
	return health;
}

bool fabric_forget(struct fabric_rules *rules, struct alarms *alarms, const char *name,
		   struct moment now)
{
	if (!rules->figures || !cables_forget(&rules->cables, alarms, rules->figures, name, now))
		return false;
	rules->cables_checked = false;
	return true;
}
