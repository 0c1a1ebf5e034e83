#include "cli/fabric/report.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cli/fabric/measured.h"

static void set_verdict(struct report *report)
{
	const struct load *load = &report->load;
	uint64_t paths = load_paths(load), lost = load_undeliverable(load);
	uint64_t no_data = load->outcomes[OUTCOME_NO_DATA];
	const struct {
		uint64_t count;
		const char *noun, *trouble;
	} warnings[] = {
		{ load->outcomes[OUTCOME_DETOUR], "pair", "with a static route to a dead link" },
		{ report->measured ? report->measured->rising : 0, "port", "with rising errors" },
		{ report->slow.count, "slow or narrow cable", NULL },
		{ report->without_lid.count, "cabled adapter", "without a LID" },
	};
	const char *fate = report->fabric->lacks_routes ? "connected by cables" : "delivered";
	uint64_t pairs = paths;

	report->level = "ok";
	if (lost || no_data) {
		report->level = lost ? "critical" : "unknown";
		fate = lost ? "undeliverable" : "without data in the dumps";
		pairs = lost ? lost : no_data;
	}
	TEXT_FORMAT(report->verdict, "%" PRIu64 " of %" PRIu64 " pair%s %s", pairs, paths,
		    plural(paths), fate);
	if (report->measured && report->measured->counters->silent_switches) {
		TEXT_APPEND(report->verdict, "; some switches gave no counters");
		if (!lost)
			report->level = "unknown";
	}
	for (size_t i = 0; i < COUNT_OF(warnings); i++) {
		if (!warnings[i].count)
			continue;
		TEXT_APPEND(report->verdict, "; %" PRIu64 " %s%s", warnings[i].count,
			    warnings[i].noun, plural(warnings[i].count));
		if (warnings[i].trouble)
			TEXT_APPEND(report->verdict, " %s", warnings[i].trouble);
		if (!lost)
			report->level = "warning";
	}
}

void report_finish(struct report *report)
{
	const struct fabric *fabric = report->fabric;
	struct link_list *without_lid = &report->without_lid;

	report->worst_link = load_worst_link(&report->load, fabric);
	/* With all pairs, each host's link has a route to every other host, which says nothing. */
	report->loaded = rank_loaded(fabric, &report->load, report->all_pairs);
	if (report->all_pairs)
		report->unbalanced = rank_unbalanced(fabric, &report->load);
	if (report->fair)
		report->limiting = rank_limiting(fabric, report->fair);
	report->slow = find_slow_cables(fabric);
	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (fabric_lacks_lid(fabric, port))
			ARRAY_APPEND(without_lid->links, without_lid->count)->link = port;
	set_verdict(report);
}

void report_free(struct report *report)
{
	free(report->without_lid.links);
	free(report->slow.links);
	free(report->limiting.links);
	free(report->unbalanced.links);
	free(report->loaded.links);
	fair_free(report->fair);
	load_free(&report->load);
}
