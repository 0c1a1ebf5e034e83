#include "model/cabling.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"

/* A host's cable is kept while the host is off, until something else is plugged into its port. */
static bool is_still_expected(const struct known_cable *cable, const struct fabric_figures *figures)
{
	const struct link_row *link = fabric_find_link(figures, cable->id.near);

	return cable->between_switches || !link || !link->node->has_active_link;
}

static bool learn_cables(struct cabling *cabling, const struct fabric_figures *figures)
{
	const struct known_cable *old = cabling->cables;
	const struct cable_row *seen = figures->cable_rows;
	size_t old_count = cabling->cable_count, seen_count = figures->cable_row_count, count = 0;
	struct known_cable *merged = xcalloc(old_count + seen_count, sizeof(*merged));
	bool changed = false;

	for (size_t i = 0, j = 0; i < old_count || j < seen_count;) {
		int order = i == old_count ? 1 : j == seen_count ? -1 : 0;

		if (!order)
			order = cable_id_compare(&old[i], &seen[j]);
		if (order < 0) {
			if (is_still_expected(&old[i], figures))
				merged[count++] = old[i];
			i++;
			continue;
		}
		const struct cable_row *row = &seen[j++];
		struct known_cable *cable = &merged[count++];

		*cable = order ? (struct known_cable){ .id = row->id } : old[i++];
		changed |= order || row->rate.mbps > cable->best.mbps;
		cable->between_switches = row->peer->is_switch;
		if (row->rate.mbps > cable->best.mbps) {
			cable->best = row->rate;
			cable->accepted_slow = false;
		}
	}
	free(cabling->cables);
	cabling->cables = merged;
	cabling->cable_count = count;
	return changed;
}

static bool learn_switches(struct cabling *cabling, const struct fabric_figures *figures)
{
	struct cabling old = *cabling;
	bool changed = false;
	size_t next = 0;

	cabling->switches = xcalloc(old.switch_count + figures->switches, sizeof(*old.switches));
	cabling->switch_count = 0;
	FOR_EACH (node, figures->nodes, figures->node_count) {
		if (!node->is_switch || !node->has_active_link)
			continue;
		while (next < old.switch_count && old.switches[next].guid < node->guid)
			cabling->switches[cabling->switch_count++] = old.switches[next++];

		struct known_switch *added = &cabling->switches[cabling->switch_count++];
		bool known = next < old.switch_count && old.switches[next].guid == node->guid;

		added->guid = node->guid;
		TEXT_COPY(added->name, node->name);
		changed |= !known || !text_equal(old.switches[next].name, added->name);
		next += known;
	}
	while (next < old.switch_count)
		cabling->switches[cabling->switch_count++] = old.switches[next++];
	free(old.switches);
	return changed;
}

bool cabling_learn(struct cabling *cabling, const struct fabric_figures *figures)
{
	bool changed = learn_switches(cabling, figures);

	return learn_cables(cabling, figures) || changed;
}

const struct known_switch *cabling_switch(const struct cabling *cabling, uint64_t guid)
{
	return ARRAY_FIND(&guid, cabling->switches, cabling->switch_count, guid_compare);
}

struct cabling cabling_copy(const struct cabling *cabling)
{
	struct cabling copy = *cabling;

	copy.switches = xcopy(copy.switches, copy.switch_count, sizeof(*copy.switches));
	copy.cables = xcopy(copy.cables, copy.cable_count, sizeof(*copy.cables));
	return copy;
}

void cabling_clear(struct cabling *cabling)
{
	free(cabling->switches);
	free(cabling->cables);
	*cabling = (struct cabling){ 0 };
}
