#include "base/schedule.h"

#include <limits.h>
#include <sys/param.h>

bool schedule_reached(struct schedule *schedule, msec_t at)
{
	if (at && at <= schedule->now.monotonic)
		return true;
	schedule_at(schedule, at);
	return false;
}

int schedule_timeout(const struct schedule *schedule, msec_t now)
{
	return schedule->next ? (int)MIN(MAX(schedule->next - now, 0), INT_MAX) : -1;
}
