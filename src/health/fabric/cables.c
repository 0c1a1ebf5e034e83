#include "health/fabric/cables.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/number.h"
#include "base/text.h"
#include "health/fabric/missing.h"
#include "health/fabric/round.h"
#include "model/catalogue.h"

struct cables_check {
	const struct cable_rules *rules;
	const struct fabric_analysis *analysis;
	const struct settings *settings;
	struct round round;
	struct missing_switch *switches;
};

/* A cable that needs a closer look. */
struct suspect {
	const struct known_cable *known;
	const struct cable_row *row; /* NULL if it is gone */
	const struct alarm *active;  /* or NULL */
	char names[2][ENTITY_SIZE];  /* of its near and its far end */
	size_t switch_ends;
};

static void name_ends(const struct cabling *cabling, struct suspect *cable)
{
	const struct cable_id *id = &cable->known->id;
	const char *far = cable->known->between_switches
				  ? cabling_switch(cabling, id->far.guid)->name
			  : cable->row ? cable->row->peer->name
				       : "";

	TEXT_FORMAT(cable->names[0], "%s[%u]", cabling_switch(cabling, id->near.guid)->name,
		    id->near.number);
	TEXT_FORMAT(cable->names[1], "%.*s[%u]", SWITCH_NAME_SIZE - 1, far, id->far.number);
	cable->switch_ends = cable->known->between_switches ? 2 : 1;
}

/* A finding whose text so far names both ends, the one that the rest is about first. */
static struct finding begin_finding(const struct suspect *cable, size_t end,
				    enum health_level severity, enum cable_fault fault,
				    uint64_t value)
{
	const struct alarm_key key = round_key(ALARM_CABLE, cable->known->id);
	struct finding finding =
		finding_of(&key, severity, cable->names[0], "%s (cable to %s): ", cable->names[end],
			   cable->names[!end]);

	finding.facts[FACT_CABLE_FAULT] = fault;
	finding.facts[FACT_CABLE_VALUE] = gauge_of(value);
	return finding;
}

static struct port_errors errors_at(const struct cables_check *check, const struct suspect *cable,
				    size_t end)
{
	return (struct port_errors){
		.recent = &check->rules->recent,
		.counters = check->analysis->counters,
		.settings = check->settings,
		.id = end ? cable->known->id.far : cable->known->id.near,
		.name = cable->names[end],
		.to_host = !cable->known->between_switches,
	};
}

static bool find_errors(const struct cables_check *check, const struct suspect *cable,
			struct finding *finding)
{
	struct breach worst = { 0 };
	size_t worst_end = 0;

	for (size_t end = 0; check->analysis->counters && end < cable->switch_ends; end++) {
		struct port_errors port = errors_at(check, cable, end);
		struct breach breach = port_errors_breach(&port);

		if (breach.severity > worst.severity) {
			worst = breach;
			worst_end = end;
		}
	}
	if (!worst.severity)
		return false;
	const char *counter = switch_counter_name(worst.counter);
	const char *advice = catalogue_find(counter)->advice;
	const struct threshold_input *input = &worst.input;
	uint64_t rise = threshold_rise(input, false);

	*finding = begin_finding(cable, worst_end, worst.severity,
				 worst.flapping ? CABLE_FLAPPING : CABLE_ERRORS, rise);
	finding->facts[FACT_CABLE_COUNTER] = worst.counter;
	if (worst.flapping)
		TEXT_APPEND(finding->text,
			    "the link was lost %" PRIu64
			    " times in %s; reseat or replace the cable",
			    rise, format_duration(input->limit.window).text);
	else
		threshold_describe(input, counter, advice ? advice : "compare with the other ports",
				   finding);
	return true;
}

/* What the cable should reach and doesn't, or NULL. */
static const struct cable_rate *missed_rate(const struct known_cable *known,
					    const struct cable_row *row)
{
	if (!row->rate.mbps)
		return NULL;
	if (row->rate.mbps < known->best.mbps)
		return &known->best;
	return row->usual.mbps && !known->accepted_slow ? &row->usual : NULL;
}

static bool find_slowness(const struct suspect *cable, struct finding *finding)
{
	const struct cable_rate *missed = missed_rate(cable->known, cable->row);

	if (!missed)
		return false;
	*finding = begin_finding(cable, 0, HEALTH_WARNING, CABLE_SLOW, cable->row->rate.mbps);
	TEXT_APPEND(finding->text,
		    "the link runs at %s, but %s %s; check the cable, or run rdma-snmpctl forget",
		    cable->row->rate.name,
		    missed == &cable->known->best ? "has run at" : "its siblings at", missed->name);
	return true;
}

/* Of an active alarm, whose fault the cable doesn't show now. */
static enum recovery recovery_of(const struct cables_check *check, const struct suspect *cable)
{
	const uint32_t *facts = cable->active->finding.facts;
	enum recovery worst = RECOVERY_NO_RULE;

	if (facts[FACT_CABLE_FAULT] == CABLE_GONE)
		return RECOVERY_DONE;
	if (facts[FACT_CABLE_FAULT] == CABLE_SLOW)
		return cable->row->rate.mbps ? RECOVERY_DONE : RECOVERY_PENDING;
	if (!check->analysis->has_counters || facts[FACT_CABLE_COUNTER] >= SWITCH_COUNTERS)
		return RECOVERY_NO_RULE;
	for (size_t end = 0; end < cable->switch_ends; end++) {
		struct port_errors port = errors_at(check, cable, end);
		enum recovery recovery = port_errors_recovery(&port, facts[FACT_CABLE_COUNTER]);

		worst = MAX(worst, recovery);
	}
	return worst;
}

static void raise_cable(struct cables_check *check, const struct suspect *cable,
			struct finding *finding)
{
	/* A fault that comes and goes around a limit must not send a trap each time. */
	if (cable->active)
		finding->severity = MAX(finding->severity, cable->active->finding.severity);
	round_raise(&check->round, cable->known->id, finding);
}

static void check_present(struct cables_check *check, const struct suspect *cable)
{
	enum recovery recovery = cable->active ? recovery_of(check, cable) : RECOVERY_NO_RULE;
	struct finding finding;

	if (find_errors(check, cable, &finding) ||
	    (recovery != RECOVERY_PENDING && find_slowness(cable, &finding))) {
		raise_cable(check, cable, &finding);
	} else if (recovery == RECOVERY_PENDING) {
		round_keep(&check->round, cable->known->id);
	} else if (recovery == RECOVERY_DONE) {
		finding = begin_finding(cable, 0, HEALTH_OK,
					cable->active->finding.facts[FACT_CABLE_FAULT], 0);
		TEXT_APPEND(finding.text, "the cable is fine again");
		round_clear(&check->round, cable->known->id, &finding);
	}
}

static void check_gone(struct cables_check *check, const struct suspect *cable)
{
	const struct known_cable *known = cable->known;

	/* A host may be switched off, and a cable that routes still use is in the routes' alarm. */
	if (!known->between_switches || is_still_routed(check->analysis->figures, known->id)) {
		round_keep(&check->round, known->id);
		return;
	}
	struct finding finding = begin_finding(cable, 0, HEALTH_WARNING, CABLE_GONE, 0);

	TEXT_APPEND(finding.text,
		    "the link is gone; reseat or replace the cable, or run rdma-snmpctl forget");
	raise_cable(check, cable, &finding);
}

static bool lost_a_switch(const struct cables_check *check, const struct known_cable *known)
{
	const struct cabling *cabling = &check->rules->cabling;

	return check->switches[switch_index(cabling, known->id.near.guid)].missing ||
	       (known->between_switches &&
		check->switches[switch_index(cabling, known->id.far.guid)].missing);
}

/* Nearly all cables are fine, so that is found out without formatting a name. */
static bool is_plainly_fine(const struct cables_check *check, const struct known_cable *known,
			    const struct cable_row *row)
{
	const struct recent_errors *recent = &check->rules->recent;

	if (!row)
		return !known->between_switches;
	return !missed_rate(known, row) && !recent_errors_has(recent, known->id.near) &&
	       !recent_errors_has(recent, known->id.far);
}

static void check_cable(struct cables_check *check, const struct known_cable *known)
{
	const struct cable_row *row = fabric_find_cable(check->analysis->figures, known->id);
	const struct alarm *active = round_active(&check->round, known->id);

	if ((!active && is_plainly_fine(check, known, row)) || lost_a_switch(check, known))
		return;
	struct suspect cable = { .known = known, .row = row, .active = active };

	name_ends(&check->rules->cabling, &cable);
	for (size_t end = 0; end < cable.switch_ends; end++)
		if (pattern_matches(check->settings->ignore_ports, cable.names[end]))
			return;
	(row ? check_present : check_gone)(check, &cable);
}

static void check_switch(struct cables_check *check, size_t index)
{
	const struct known_switch *known = &check->rules->cabling.switches[index];
	const struct missing_switch *state = &check->switches[index];
	const struct cable_id id = { .near.guid = known->guid };

	if (state->leader != index || (!state->missing && !round_active(&check->round, id)))
		return;
	const struct alarm_key key = round_key(ALARM_SWITCH, id);
	bool is_found = fabric_find_node_row(check->analysis->figures, known->guid);
	struct finding finding =
		finding_of(&key, HEALTH_CRITICAL, known->name, "%s: the switch is %s", known->name,
			   !state->missing ? "back"
			   : is_found	   ? "without an active link"
					   : "gone");

	if (!state->missing) {
		round_clear(&check->round, id, &finding);
		return;
	}
	if (state->still_routed) {
		round_keep(&check->round, id);
		return;
	}
	if (state->members > 1)
		TEXT_APPEND(finding.text, ", and %u more with it", state->members - 1);
	TEXT_APPEND(finding.text, "; check its power, or run rdma-snmpctl forget");
	finding.facts[0] = state->members;
	round_raise(&check->round, id, &finding);
}

void cables_check(const struct cable_rules *rules, struct check *outer,
		  const struct fabric_analysis *analysis)
{
	const struct cabling *cabling = &rules->cabling;
	bool on = analysis->status != FABRIC_OFF && alarm_is_enabled(outer->settings, ALARM_FABRIC);

	/* The alarms from before a restart wait for the first figures. */
	if (on && !analysis->figures)
		return;
	struct cables_check check = { rules, analysis, outer->settings, round_begin(outer),
				      on ? missing_switches(cabling, analysis->figures) : NULL };

	if (on && alarm_is_enabled(check.settings, ALARM_SWITCH))
		for (size_t i = 0; i < cabling->switch_count; i++)
			check_switch(&check, i);
	if (on && alarm_is_enabled(check.settings, ALARM_CABLE))
		for (size_t i = 0; i < cabling->cable_count; i++)
			check_cable(&check, &cabling->cables[i]);
	round_finish(&check.round);
	free(check.switches);
}
