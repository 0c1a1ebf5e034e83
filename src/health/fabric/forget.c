/* rdma-snmpctl forget, for the cables and switches of the fabric. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"
#include "health/fabric/cables.h"
#include "health/fabric/missing.h"
#include "health/fabric/round.h"

#define NO_PORT 0
#define ALL_PORTS UINT32_MAX

struct forget_request {
	struct cable_rules *rules;
	struct alarms *alarms;
	struct moment now;
	const struct fabric_figures *figures;
	struct missing_switch *switches;
	uint32_t *ports; /* for each switch: the port named, NO_PORT or ALL_PORTS */
};

static uint32_t named_port(const char *name, const struct known_switch *known)
{
	uint64_t number;

	if (text_equal(name, known->name) || text_equal(name, "fabric"))
		return ALL_PORTS;
	if (!text_starts(name, known->name) || name[strlen(known->name)] != '[')
		return NO_PORT;
	const char *rest = scan_unsigned(name + strlen(known->name) + 1, 10, &number);

	return rest && text_equal(rest, "]") && number <= UINT8_MAX ? (uint32_t)number : NO_PORT;
}

static bool is_named(const struct forget_request *all, struct node_port end)
{
	uint32_t port = all->ports[switch_index(&all->rules->cabling, end.guid)];

	return port == ALL_PORTS || port == end.number;
}

static void end_alarm(const struct forget_request *all, enum alarm_kind kind, struct cable_id id)
{
	const struct alarm_key key = round_key(kind, id);
	const struct alarm *active = alarms_keep(all->alarms, &key);

	if (!active)
		return;
	struct finding finding = active->finding;

	TEXT_FORMAT(finding.text, "%s: an operator has accepted the %s as it is", finding.entity,
		    alarm_kind_name(kind));
	alarms_end(all->alarms, &finding, CLEAR_NOT_WATCHED, all->now);
}

/* Returns whether any was named. */
static bool forget_cables(const struct forget_request *all)
{
	struct cabling *cabling = &all->rules->cabling;
	bool found = false;
	size_t kept = 0;

	for (size_t i = 0; i < cabling->cable_count; i++) {
		struct known_cable cable = cabling->cables[i];

		if (is_named(all, cable.id.near) ||
		    (cable.between_switches && is_named(all, cable.id.far))) {
			const struct cable_row *row = fabric_find_cable(all->figures, cable.id);

			found = true;
			end_alarm(all, ALARM_CABLE, cable.id);
			recent_errors_forget(&all->rules->recent, cable.id.near);
			recent_errors_forget(&all->rules->recent, cable.id.far);
			if (!row)
				continue;
			cable.best = row->rate;
			cable.accepted_slow = row->usual.mbps;
		}
		cabling->cables[kept++] = cable;
	}
	cabling->cable_count = kept;
	return found;
}

static bool forget_switches(const struct forget_request *all)
{
	struct cabling *cabling = &all->rules->cabling;
	bool found = false;
	size_t kept = 0;

	for (size_t i = 0; i < cabling->switch_count; i++) {
		found |= all->ports[i] == ALL_PORTS;
		if (all->ports[i] == ALL_PORTS && all->switches[i].missing)
			end_alarm(all, ALARM_SWITCH,
				  (struct cable_id){ .near.guid = cabling->switches[i].guid });
		else
			cabling->switches[kept++] = cabling->switches[i];
	}
	cabling->switch_count = kept;
	return found;
}

bool cables_forget(struct cable_rules *rules, struct alarms *alarms,
		   const struct fabric_figures *figures, const char *name, struct moment now)
{
	size_t count = rules->cabling.switch_count;
	struct forget_request all = { rules,
				      alarms,
				      now,
				      figures,
				      missing_switches(&rules->cabling, figures),
				      xcalloc(count, sizeof(*all.ports)) };

	for (size_t i = 0; i < count; i++)
		all.ports[i] = named_port(name, &rules->cabling.switches[i]);
	/* A switch's alarm stands for its whole group. */
	for (size_t i = 0; i < count; i++)
		if (all.ports[all.switches[i].leader] == ALL_PORTS)
			all.ports[i] = ALL_PORTS;

	bool found = forget_cables(&all);

	found |= forget_switches(&all);
	rules->unsaved |= found;
	free(all.switches);
	free(all.ports);
	return found;
}
