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
};

static void trace_reading(struct reading *reading, progress_fn *progress)
{
	struct hosts hosts = hosts_in_order(reading->fabric, ORDER_LID);

	load_all_pairs(reading->fabric, hosts, progress, &reading->load);
	free(hosts.lids);
}

static bool has_fault(const struct reading *reading, uint64_t guid, struct ending ending)
{
	if (!reading->fabric)
		return false;
	ending.node = fabric_find_node(reading->fabric, guid);
	return ending.node != NOWHERE && faults_may_have(&reading->load.faults, ending);
}

/* Makes no_data of the faults that the reading before didn't show, and counts them. */
static size_t doubt_new_faults(struct reading *now, const struct reading *before)
{
	size_t count = 0;

	for (size_t i = 0; i < now->load.faults.count; i++) {
		struct ending ending = now->load.faults.groups[i].ending;

		if (ending.outcome == OUTCOME_NO_DATA || ending.node == NOWHERE)
			continue;
		const struct fabric_node *node = &now->fabric->nodes[ending.node];

		if (has_fault(before, node->guid, ending))
			continue;
		node->table[ending.lid] = ENTRY_NO_DATA;
		count++;
	}
	return count;
}

struct fabric *live_read(const char *adapter, unsigned port, progress_fn *progress,
			 struct error *error)
{
	struct reading before = { 0 };
	size_t doubted;

	for (int number = 1;; number++) {
		struct reading now = { .fabric = scan_fabric(adapter, port, progress, error) };

		if (now.fabric)
			trace_reading(&now, progress);
		doubted = doubt_new_faults(&now, &before);
		fabric_free(before.fabric);
		load_free(&before.load);
		before = now;
		if (!doubted || number == MAX_READINGS)
			break;
		if (progress)
			progress("found a fault; reading again", 0, 0);
		sleep(PAUSE_S);
	}
	if (doubted)
		fabric_note(
			before.fabric,
			"the fabric keeps changing; routes that failed in the last reading only, which are no_data: %zu",
			doubted);
	load_free(&before.load);
	return before.fabric;
}
