#include "health/fabric/missing.h"

#include "base/alloc.h"

bool is_still_routed(const struct fabric_figures *figures, struct cable_id id)
{
	return ARRAY_FIND(&id.near, figures->dead_ends, figures->dead_end_count,
			  node_port_compare) ||
	       ARRAY_FIND(&id.far, figures->dead_ends, figures->dead_end_count, node_port_compare);
}

static size_t find_leader(struct missing_switch *all, size_t index)
{
	while (all[index].leader != index)
		index = all[index].leader = all[all[index].leader].leader;
	return index;
}

/*
 * Merges two groups. Switches behind a dead one vanish with it, so the likeliest cause, and the
 * leader, is the switch with the most cables to switches that are still there.
 */
static void join(struct missing_switch *all, size_t a, size_t b)
{
	a = find_leader(all, a);
	b = find_leader(all, b);

	bool a_leads = all[a].links_to_present != all[b].links_to_present
			       ? all[a].links_to_present > all[b].links_to_present
			       : a < b;

	all[a].leader = all[b].leader = a_leads ? a : b;
}

struct missing_switch *missing_switches(const struct cabling *cabling,
					const struct fabric_figures *figures)
{
	struct missing_switch *all = xcalloc(cabling->switch_count, sizeof(*all));
	const struct known_cable *cables = cabling->cables;
	bool any = false;

	/*
	 * A switch that is starting is discovered before its links are active. It is missing until
	 * then, or each of its cables would be gone.
	 */
	for (size_t i = 0; i < cabling->switch_count; i++) {
		const struct node_row *row =
			fabric_find_node_row(figures, cabling->switches[i].guid);

		any |= all[i].missing = !row || !row->has_active_link;
		all[i].leader = i;
	}
	for (size_t i = 0; any && i < cabling->cable_count; i++) {
		if (!cables[i].between_switches)
			continue;
		struct missing_switch *near = &all[switch_index(cabling, cables[i].id.near.guid)];
		struct missing_switch *far = &all[switch_index(cabling, cables[i].id.far.guid)];

		if (near->missing == far->missing)
			continue;
		struct missing_switch *gone = near->missing ? near : far;

		gone->links_to_present++;
		gone->still_routed |= is_still_routed(figures, cables[i].id);
	}
	for (size_t i = 0; any && i < cabling->cable_count; i++) {
		if (!cables[i].between_switches)
			continue;
		size_t near = switch_index(cabling, cables[i].id.near.guid);
		size_t far = switch_index(cabling, cables[i].id.far.guid);

		if (all[near].missing && all[far].missing)
			join(all, near, far);
	}
	for (size_t i = 0; i < cabling->switch_count; i++) {
		all[i].leader = find_leader(all, i);
		all[all[i].leader].members++;
		all[all[i].leader].still_routed |= all[i].still_routed;
	}
	return all;
}
