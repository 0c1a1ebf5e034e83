#include "model/snapshot.h"

#include <stdlib.h>

#include "base/alloc.h"

struct snapshot *snapshot_create(void)
{
	return snapshot_hold(xcalloc(1, sizeof(struct snapshot)));
}

struct snapshot *snapshot_hold(struct snapshot *snapshot)
{
	atomic_fetch_add(&snapshot->references, 1);
	return snapshot;
}

void snapshot_release(struct snapshot *snapshot)
{
	if (!snapshot || atomic_fetch_sub(&snapshot->references, 1) > 1)
		return;
	free(snapshot->devices);
	free(snapshot->ports);
	free(snapshot->bond_members);
	free(snapshot->port_counters);
	free(snapshot->device_counters);
	free(snapshot->netdevs);
	free(snapshot->pauses);
	free(snapshot->alarms);
	free(snapshot->log);
	free(snapshot->cards.pcie);
	free(snapshot->cards.reporters);
	free(snapshot->cards.sensors);
	free(snapshot->silences);
	free(snapshot->gpu.gpus);
	free(snapshot->gpu.instances);
	fabric_analysis_release(&snapshot->fabric);
	free(snapshot);
}
