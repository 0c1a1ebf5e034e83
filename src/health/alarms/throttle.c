#include "health/alarms/throttle.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"

/*
 * One entity may raise a sixth of the host's limit, but at least 10: enough for a port's link,
 * speed and every default threshold at once.
 */
#define MIN_ENTITY_LIMIT 10
#define ENTITY_LIMIT_DIVISOR 6

struct recent_send {
	msec_t at;
	enum alarm_scope scope;
	uint32_t subject;
	bool raise;
};

static void expire(struct throttle *throttle, msec_t now)
{
	size_t old = 0;

	while (old < throttle->count && throttle->sends[old].at <= now - throttle->limit.window)
		old++;
	throttle->count -= old;
	if (old)
		memmove(throttle->sends, throttle->sends + old,
			throttle->count * sizeof(*throttle->sends));
}

bool throttle_allows(struct throttle *throttle, const struct alarm_key *key, msec_t now)
{
	uint64_t raises = 0;

	if (!throttle->limit.window)
		return true;
	expire(throttle, now);
	if (throttle->count >= throttle->limit.count)
		return false;
	FOR_EACH (send, throttle->sends, throttle->count)
		raises += send->raise && send->scope == key->scope && send->subject == key->subject;
	return raises < MAX(MIN_ENTITY_LIMIT, throttle->limit.count / ENTITY_LIMIT_DIVISOR);
}

msec_t throttle_next_room(const struct throttle *throttle)
{
	return throttle->count ? throttle->sends[0].at + throttle->limit.window : 0;
}

void throttle_count(struct throttle *throttle, const struct event *event)
{
	const struct alarm_key *key = &event->finding.key;

	expire(throttle, event->time.monotonic);
	if (throttle->limit.window)
		*ARRAY_APPEND(throttle->sends, throttle->count) =
			(struct recent_send){ event->time.monotonic, key->scope, key->subject,
					      event->type == EVENT_RAISE };
}

void throttle_free(struct throttle *throttle)
{
	free(throttle->sends);
}
