#include "view/json_parts.h"

#include <sys/param.h>

static uint64_t age_s(msec_t time)
{
	return (uint64_t)(MAX(clock_now() - time, 0) / SECONDS);
}

static void describe_counters(const struct fabric_analysis *analysis, json_object *out)
{
	static const struct switch_counters none;
	bool known = analysis->counters != NULL;
	const struct switch_counters *counters = known ? analysis->counters : &none;

	put_text(out, "reason", analysis->counters_reason);
	put_if(out, "age_s", age_s(counters->swept), known);
	put_if(out, "silent_switches", counters->silent_switches, known);
	put_if(out, "saturated_ports", counters->saturated_ports, known);
}

void fabric_json(const struct fabric_analysis *analysis, json_object *reply)
{
	static const char *const statuses[] = {
		[FABRIC_PENDING] = "pending",	    [FABRIC_CURRENT] = "current",
		[FABRIC_INCOMPLETE] = "incomplete", [FABRIC_STALE] = "stale",
		[FABRIC_FAILED] = "failed",
	};
	static const struct fabric_figures none;
	bool known = analysis->figures != NULL;
	const struct fabric_figures *figures = known ? analysis->figures : &none;

	if (analysis->status == FABRIC_OFF) {
		json_object_object_add(reply, "fabric", NULL);
		return;
	}
	json_object *out = put_object(reply, "fabric");

	put_text(out, "status", statuses[analysis->status]);
	put_text(out, "status_reason", analysis->reason);
	put_text(out, "health", health_name(analysis->health));
	put_if(out, "switches", figures->switches, known);
	put_if(out, "hosts", figures->hosts, known);
	put_if(out, "pairs_ok", figures->delivered, known);
	put_if(out, "pairs_undeliverable", figures->undeliverable, known);
	put_if(out, "pairs_no_data", figures->no_data, known);
	put_if(out, "data_age_s", age_s(figures->written), known);
	if (analysis->has_counters)
		describe_counters(analysis, put_object(out, "counters"));
}
