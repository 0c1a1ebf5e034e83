#include "view/fabric_json.h"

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
	put_optional(out, "age_s", (struct optional_u64){ age_s(counters->swept), known });
	put_optional(out, "silent_switches",
		     (struct optional_u64){ counters->silent_switches, known });
	put_optional(out, "saturated_ports",
		     (struct optional_u64){ counters->saturated_ports, known });
}

void fabric_json_status(const struct fabric_analysis *analysis, json_object *reply)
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
	put_optional(out, "switches", (struct optional_u64){ figures->switches, known });
	put_optional(out, "hosts", (struct optional_u64){ figures->hosts, known });
	put_optional(out, "pairs_ok", (struct optional_u64){ figures->delivered, known });
	put_optional(out, "pairs_undeliverable",
		     (struct optional_u64){ figures->undeliverable, known });
	put_optional(out, "pairs_no_data", (struct optional_u64){ figures->no_data, known });
	put_optional(out, "data_age_s", (struct optional_u64){ age_s(figures->written), known });
	if (analysis->has_counters)
		describe_counters(analysis, put_object(out, "counters"));
}
