#include "health/fabric/rules.h"

#include <inttypes.h>

#include "base/text.h"
#include "health/fabric/round.h"

#define ENTITY "fabric"

/* Only the first is sent. The other is a fact too so that it survives a restart. */
enum {
	FACT_UNDELIVERABLE,
	FACT_NO_DATA
};

/* OpenSM sends something every 10 s by default, and counts that as activity. */
#define MANAGER_IDLE_LIMIT (1 * MINUTES)
/* One sweep may fall into a handover, or lose its request. */
#define MANAGER_MISSES 2

static const struct alarm_key routes_key = { .scope = SCOPE_FABRIC, .kind = ALARM_FABRIC };
static const struct alarm_key manager_key = { .scope = SCOPE_FABRIC, .kind = ALARM_MANAGER };

static struct finding describe_routes(const struct fabric_figures *figures)
{
	const struct fault_row *worst = figures->faults;
	uint64_t lost = figures->undeliverable, faulty = fabric_faulty_pairs(figures);
	uint64_t pairs = figures->delivered + faulty + figures->no_data;
	struct finding finding =
		faulty ? finding_of(&routes_key, lost ? HEALTH_CRITICAL : HEALTH_WARNING, ENTITY,
				    ENTITY ": %" PRIu64 " of %" PRIu64
					   " host pairs %s, such as %" PRIu64
					   " to %s: %s; check the subnet manager",
				    lost ? lost : faulty, pairs,
				    lost ? "are undeliverable"
					 : "have a static route to a dead link",
				    worst->pairs, worst->destination->name, worst->text)
		       : finding_of(&routes_key, HEALTH_OK, ENTITY,
				    ENTITY ": none of the %" PRIu64
					   " host pairs is undeliverable any more",
				    pairs);

	finding.facts[FACT_UNDELIVERABLE] = gauge_of(lost);
	finding.facts[FACT_NO_DATA] = gauge_of(figures->no_data);
	return finding;
}

static void check_routes(struct check *check, const struct fabric_analysis *analysis,
			 struct health *health)
{
	const struct alarm *active = alarms_keep(check->alarms, &routes_key);

	if (!analysis->figures || analysis->status == FABRIC_STALE)
		return;
	struct finding finding = describe_routes(analysis->figures);

	if (finding.severity == HEALTH_OK) {
		/* With more routes missing from the files, the faulty one may be among them. */
		if (active && finding.facts[FACT_NO_DATA] <= active->finding.facts[FACT_NO_DATA])
			alarms_clear(check->alarms, &finding, check->now);
	} else if (active || !analysis->unconfirmed_since ||
		   check_held_down(check, analysis->unconfirmed_since, "")) {
		alarms_raise(check->alarms, &finding, check->now);
	} else {
		health_worsen(health, HEALTH_UNKNOWN, finding.text);
	}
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
	bool active = alarms_keep(check->alarms, &manager_key);
	struct finding finding;

	if (!rules->counters)
		return;
	if (history->misses) {
		finding = finding_of(
			&manager_key, HEALTH_CRITICAL, ENTITY,
			ENTITY
			": no master subnet manager answers, so nothing is routed anew; start one");
		if (history->misses >= MANAGER_MISSES)
			alarms_raise(check->alarms, &finding, check->now);
		else
			health_worsen(health, HEALTH_UNKNOWN, finding.text);
	} else if (rules->counters->elapsed - history->changed >= MANAGER_IDLE_LIMIT) {
		finding = finding_of(
			&manager_key, HEALTH_CRITICAL, ENTITY,
			ENTITY
			": the activity count of the master subnet manager, at port GUID 0x%016" PRIx64
			", stands still; restart it",
			history->last.guid);
		alarms_raise(check->alarms, &finding, check->now);
	} else if (active && history->working) {
		finding = finding_of(&manager_key, HEALTH_OK, ENTITY,
				     ENTITY ": the master subnet manager works again");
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
		if (rules->figures)
			lid_waits_update(&rules->lids, rules->figures);
		else
			lid_waits_clear(&rules->lids);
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
	struct check check = check_begin(alarms, settings, schedule, ENTITY, 0);
	struct health health = { HEALTH_NOT_MONITORED, "" };

	take_new_data(rules, analysis, settings);
	/* The kind "fabric" turns off the fabric's other kinds too. */
	if (analysis->status != FABRIC_OFF && settings_enable(settings, ALARM_FABRIC)) {
		health.level = analysis->status == FABRIC_CURRENT ? HEALTH_OK : HEALTH_UNKNOWN;
		if (health.level != HEALTH_OK)
			TEXT_FORMAT(health.reason, ENTITY ": %s", analysis->reason);
		check_routes(&check, analysis, &health);
		check_counters(analysis, &health);
		if (settings_enable(settings, ALARM_LID))
			lids_check(&rules->lids, &check, analysis->figures);
		if (settings_enable(settings, ALARM_MANAGER) && analysis->has_counters)
			check_manager(&check, rules, &health);
	}
	rules->unknown = health.level == HEALTH_UNKNOWN ? health : (struct health){ 0 };
	/* No rule on cables waits for a time, and a round over them all is too dear for each turn.
	 */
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
	struct check check = { .alarms = alarms, .now = now };

	if (!rules->figures || !cables_forget(&rules->cables, &check, rules->figures, name))
		return false;
	rules->cables_checked = false;
	return true;
}

void fabric_rules_free(struct fabric_rules *rules)
{
	cabling_clear(&rules->cables.cabling);
	lid_waits_clear(&rules->lids);
	recent_errors_clear(&rules->cables.recent);
	fabric_figures_release(rules->figures);
	switch_counters_release(rules->counters);
}
