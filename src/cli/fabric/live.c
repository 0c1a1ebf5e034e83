#include "cli/fabric/live.h"

#include <stdlib.h>
#include <unistd.h>

#include "fabric/load.h"

enum {
	MAX_READINGS = 3,
	PAUSE_S = 2
};

struct reading {
	struct fabric *fabric;
	struct load load;
	/*
	 * Pairs without data, plus adapters without a LID. A lost request or a host that is
	 * starting may be the cause, so a rise of this count makes live_read() read again.
	 */
	uint64_t unknowns;
};

static void trace_reading(struct reading *reading, struct progress *progress)
{
	struct hosts hosts = hosts_in_order(reading->fabric, ORDER_LID);

	load_all_pairs(reading->fabric, hosts, progress, &reading->load);
	reading->unknowns =
		reading->load.outcomes[OUTCOME_NO_DATA] + fabric_count_without_lid(reading->fabric);
	free(hosts.lids);
}

static bool has_fault(const struct reading *reading, uint64_t guid, struct path_end end)
{
	if (!reading->fabric)
		return false;
	end.node = fabric_find_node(reading->fabric, guid);
	return end.node != NOWHERE && faults_may_have(&reading->load.faults, end);
}

/* Turns the faults that the previous reading didn't show into no_data, and counts them. */
static size_t mask_unconfirmed_faults(struct reading *now, const struct reading *before)
{
	size_t count = 0;

	for (size_t i = 0; i < now->load.faults.count; i++) {
		struct path_end end = now->load.faults.groups[i].end;

		if (end.outcome == OUTCOME_NO_DATA || end.node == NOWHERE)
			continue;
		const struct fabric_node *node = &now->fabric->nodes[end.node];

		if (has_fault(before, node->guid, end))
			continue;
		node->table[end.lid] = ENTRY_NO_DATA;
		count++;
	}
	return count;
}

struct fabric *live_read(const struct adapter *adapter, struct progress *progress,
			 struct error *error)
{
	struct reading before = { 0 };
	size_t unconfirmed;

	for (int number = 1;; number++) {
		struct reading now = { .fabric = scan_fabric(adapter, progress, error) };

		if (now.fabric)
			trace_reading(&now, progress);
		unconfirmed = mask_unconfirmed_faults(&now, &before);

		bool settled = !unconfirmed && now.unknowns <= before.unknowns;

		fabric_free(before.fabric);
		load_free(&before.load);
		before = now;
		if (settled || number == MAX_READINGS)
			break;
		progress_report(progress, "found a fault; reading again", 0, 0);
		sleep(PAUSE_S);
	}
	if (unconfirmed)
		fabric_note(
			before.fabric,
			"the fabric keeps changing; routes that failed in the last reading only, which are no_data: %zu",
			unconfirmed);
	load_free(&before.load);
	return before.fabric;
}
