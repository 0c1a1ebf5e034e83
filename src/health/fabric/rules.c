#include "health/fabric/rules.h"

#include <inttypes.h>

#include "base/text.h"

#define ENTITY "fabric"

/* Only the first is sent. The other is a fact too so that it survives a restart. */
enum {
	FACT_UNDELIVERABLE,
	FACT_NO_DATA
};

static const struct alarm_key routes_key = { .scope = SCOPE_FABRIC, .kind = ALARM_FABRIC };

static struct finding describe_routes(const struct fabric_figures *figures)
{
	const struct fault_row *worst = figures->faults;
	uint64_t pairs = figures->delivered + figures->undeliverable + figures->no_data;
	struct finding finding =
		figures->undeliverable
			? finding_of(&routes_key, HEALTH_CRITICAL, ENTITY,
				     ENTITY ": %" PRIu64 " of %" PRIu64
					    " host pairs are undeliverable, such as %" PRIu64
					    " to %s: %s; check the subnet manager",
				     figures->undeliverable, pairs, worst->pairs,
				     worst->destination->name, worst->text)
			: finding_of(&routes_key, HEALTH_OK, ENTITY,
				     ENTITY ": none of the %" PRIu64
					    " host pairs is undeliverable any more",
				     pairs);

	finding.facts[FACT_UNDELIVERABLE] = gauge_of(figures->undeliverable);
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

struct health fabric_check(const struct fabric_analysis *analysis, struct alarms *alarms,
			   const struct settings *settings, struct schedule *schedule)
{
	struct check check = check_begin(alarms, settings, schedule, ENTITY, 0);
	struct health health = { HEALTH_NOT_MONITORED, "" };

	if (analysis->status != FABRIC_OFF && settings_enable(settings, ALARM_FABRIC)) {
		health.level = analysis->status == FABRIC_CURRENT ? HEALTH_OK : HEALTH_UNKNOWN;
		if (health.level != HEALTH_OK)
			TEXT_FORMAT(health.reason, ENTITY ": %s", analysis->reason);
		check_routes(&check, analysis, &health);
	}
	alarms_sweep(alarms, SCOPE_FABRIC, 0, ENTITY, check.now);
	alarms_worsen(alarms, SCOPE_FABRIC, 0, &health);
	return health;
}
