#include "cli/fabric/report.h"

#include <stdlib.h>

static uint32_t find_worst_link(const struct report *report)
{
	uint32_t worst = load_worst(&report->load);

	for (uint32_t link = 0; worst && link < report->fabric->port_count; link++)
		if (report->load.peaks[link] == worst)
			return link;
	return NOWHERE;
}

void report_rank(struct report *report)
{
	report->worst_link = find_worst_link(report);
	/* With all pairs, each host's link has a route to every other host, which is no news. */
	report->loaded = rank_loaded(report->fabric, &report->load, report->all_pairs);
	if (report->all_pairs)
		report->unbalanced = rank_unbalanced(report->fabric, &report->load);
	if (report->fair)
		report->limiting = rank_limiting(report->fabric, report->fair);
}

void report_free(struct report *report)
{
	free(report->limiting.links);
	free(report->unbalanced.links);
	free(report->loaded.links);
	fair_free(report->fair);
	load_free(&report->load);
}
