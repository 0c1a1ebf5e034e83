/* Limits notifications within a sliding window, for the host and for each entity. */
#pragma once

#include "config/settings.h"

struct throttle {
	struct rate limit;
	struct recent_send *sends; /* oldest first */
	size_t count;
};

/* Whether a raise for this key may be sent now. */
bool throttle_allows(struct throttle *throttle, const struct alarm_key *key, msec_t now);

/* After a refusal: when the oldest notification leaves the window; 0 if there is none. */
msec_t throttle_next_room(const struct throttle *throttle);

/* Records a sent notification. A clear is never held back, but counts towards the host's limit. */
void throttle_count(struct throttle *throttle, const struct event *event);
void throttle_free(struct throttle *throttle);
