#include "model/fabric.h"

#include <stdlib.h>

#include "base/alloc.h"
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
	free(figures->cable_rows);
	free(figures->dead_ends);
	free(figures->ports_without_lid);
	free(figures);
}

int guid_compare(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

int cable_id_compare(const void *left, const void *right)
{
	const struct cable_id *a = left, *b = right;
	int order = node_port_compare(&a->near, &b->near);

	return order ? order : node_port_compare(&a->far, &b->far);
}

const struct node_row *fabric_find_node_row(const struct fabric_figures *figures, uint64_t guid)
{
	return ARRAY_FIND(&guid, figures->nodes, figures->node_count, guid_compare);
}

static int compare_port_to_link(const void *port, const void *row)
{
	const struct link_row *link = row;

	return node_port_compare(port,
				 &(struct node_port){ link->node->guid, (uint32_t)link->port });
}

const struct link_row *fabric_find_link(const struct fabric_figures *figures, struct node_port port)
{
	return ARRAY_FIND(&port, figures->links, figures->link_count, compare_port_to_link);
}

const struct cable_row *fabric_find_cable(const struct fabric_figures *figures, struct cable_id id)
{
	return ARRAY_FIND(&id, figures->cable_rows, figures->cable_row_count, cable_id_compare);
}

void fabric_analysis_hold(const struct fabric_analysis *analysis)
{
	fabric_figures_hold(analysis->figures);
	switch_counters_hold(analysis->counters);
}

void fabric_analysis_release(const struct fabric_analysis *analysis)
{
	fabric_figures_release(analysis->figures);
	switch_counters_release(analysis->counters);
}

void fabric_analysis_fail(struct fabric_analysis *analysis, const char *reason)
{
	analysis->status = analysis->figures ? FABRIC_STALE : FABRIC_FAILED;
	TEXT_COPY(analysis->reason, reason);
}
