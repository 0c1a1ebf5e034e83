/* The counters of a port in a status report, and what each says about a slow job. */
#pragma once

#include <json.h>
#include <stdbool.h>

/* The worst first. */
enum symptom {
	SYMPTOM_ERROR,
	SYMPTOM_RETRY,
	SYMPTOM_PAUSE,
	SYMPTOM_WAIT,
	SYMPTOM_CONGESTION_NOTICE,
	SYMPTOM_NONE,
	SYMPTOM_COUNT,
};

/*
 * All counters of a port in one object, which the caller releases with json_object_put(). A
 * netdev's are named like "ens1 in_discards".
 */
json_object *counters_of_port(json_object *port);

enum symptom symptom_of(const char *counter);

/* Whether it is stuck at its maximum, where a rise can't be seen. */
bool counter_is_saturated(json_object *port, const char *counter);
