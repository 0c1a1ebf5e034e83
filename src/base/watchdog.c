#include "base/watchdog.h"

/*
 * The last part of the wait counts from a turn of the loop. So if the whole process was paused,
 * as when a virtual machine migrates, the call still gets this long to return afterwards.
 */
#define GRACE (2 * SECONDS)

bool watchdog_expired(struct watchdog *watchdog, msec_t busy_since, struct schedule *schedule)
{
	if (!busy_since || !schedule_reached(schedule, busy_since + STUCK_AFTER - GRACE))
		return false;
	if (watchdog->suspected <= busy_since)
		watchdog->suspected = schedule->now.monotonic;
	return schedule_reached(schedule, watchdog->suspected + GRACE);
}
