/* Limits notifications within a sliding window, for the host and for each entity. */
#pragma once

#include "config/settings.h"

struct throttle {
	struct rate limit;
	struct recent_send *sends; /* oldest first */
	size_t count;
};

/* Whether a raise for this key may be sent now. With a NULL key, whether the host has room. */
bool throttle_allows(struct throttle *throttle, const struct alarm_key *key, msec_t now);

/* A clear is never held back, but uses up the host's room like any other. */
void throttle_count(struct throttle *throttle, const struct event *event);
void throttle_free(struct throttle *throttle);
