#include "health/fabric/lids.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"

/* A reading may catch a host that is starting. In this time the timer makes another. */
#define GRACE (10 * MINUTES)

struct lid_wait {
	struct node_port port;
	msec_t due;
};

static const struct alarm_key lid_key = { .scope = SCOPE_FABRIC, .kind = ALARM_LID };

static msec_t due_of(const struct lid_waits *waits, const struct fabric_figures *figures,
		     struct node_port port)
{
	/* In the first figures, it may have waited for any time. */
	if (!waits->ports)
		return figures->analysed;
	const struct lid_wait *known =
		bsearch(&port, waits->ports, waits->count, sizeof(*known), node_port_compare);

	return known ? known->due : MIN(figures->written, figures->analysed) + GRACE;
}

void lid_waits_update(struct lid_waits *waits, const struct fabric_figures *figures)
{
	struct lid_waits next = { xcalloc(figures->without_lid, sizeof(*next.ports)),
				  figures->without_lid, INT64_MAX };

	for (size_t i = 0; i < next.count; i++) {
		struct node_port port = figures->ports_without_lid[i];

		next.ports[i] = (struct lid_wait){ port, due_of(waits, figures, port) };
		next.first_due = MIN(next.first_due, next.ports[i].due);
	}
	lid_waits_clear(waits);
	*waits = next;
}

void lid_waits_clear(struct lid_waits *waits)
{
	free(waits->ports);
	*waits = (struct lid_waits){ 0 };
}

void lids_check(const struct lid_waits *waits, struct check *check,
		const struct fabric_figures *figures)
{
	bool active = alarms_keep(check->alarms, &lid_key);

	if (!figures ||
	    !(active || (waits->count && schedule_reached(check->schedule, waits->first_due))))
		return;
	uint32_t count = figures->without_lid;
	struct finding finding = finding_of(&lid_key, count ? HEALTH_WARNING : HEALTH_OK,
					    check->entity, "%s: ", check->entity);

	if (count)
		TEXT_APPEND(
			finding.text,
			"%u cabled adapter%s without a LID, such as %s; check the subnet manager",
			count, plural(count), figures->first_without_lid);
	else
		TEXT_APPEND(finding.text, "every cabled adapter has a LID");
	finding.facts[0] = count;
	(count ? alarms_raise : alarms_clear)(check->alarms, &finding, check->now);
}
