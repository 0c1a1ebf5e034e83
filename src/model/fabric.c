#include "model/fabric.h"

#include <stdlib.h>

#include "base/text.h"

struct fabric_figures *fabric_figures_hold(struct fabric_figures *figures)
{
	if (figures)
		atomic_fetch_add(&figures->references, 1);
	return figures;
}

void fabric_figures_release(struct fabric_figures *figures)
{
	if (!figures || atomic_fetch_sub(&figures->references, 1) > 1)
		return;
	for (size_t i = 0; i < figures->node_count; i++)
		free(figures->nodes[i].name);
	free(figures->nodes);
	free(figures->links);
	free(figures->loads);
	free(figures->stages);
	free(figures->faults);
	free(figures);
}

void fabric_analysis_fail(struct fabric_analysis *analysis, const char *reason)
{
	analysis->status = analysis->figures ? FABRIC_STALE : FABRIC_FAILED;
	TEXT_COPY(analysis->reason, reason);
}
