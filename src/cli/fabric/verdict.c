#include "cli/fabric/verdict.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cli/fabric/measured.h"

struct verdict verdict_of(const struct report *report)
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
		{ fabric_count_without_lid(report->fabric), "cabled adapter", "without a LID" },
	};
	struct verdict verdict = { .level = lost ? "critical" : no_data ? "unknown" : "ok" };

	if (lost || no_data)
		TEXT_FORMAT(verdict.text, "%" PRIu64 " of %" PRIu64 " pair%s %s",
			    lost ? lost : no_data, paths, plural(paths),
			    lost ? "undeliverable" : "without data in the dumps");
	else
		TEXT_FORMAT(verdict.text, "%" PRIu64 " of %" PRIu64 " pair%s %s", paths, paths,
			    plural(paths),
			    report->fabric->lacks_routes ? "connected by cables" : "delivered");
	if (report->measured && report->measured->counters->silent_switches) {
		TEXT_APPEND(verdict.text, "; some switches gave no counters");
		if (!lost)
			verdict.level = "unknown";
	}
	for (size_t i = 0; i < COUNT_OF(warnings); i++) {
		if (!warnings[i].count)
			continue;
		TEXT_APPEND(verdict.text, "; %" PRIu64 " %s%s", warnings[i].count, warnings[i].noun,
			    plural(warnings[i].count));
		if (warnings[i].trouble)
			TEXT_APPEND(verdict.text, " %s", warnings[i].trouble);
		if (!lost)
			verdict.level = "warning";
	}
	return verdict;
}
