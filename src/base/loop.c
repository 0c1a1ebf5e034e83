#include "base/loop.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/thread.h"

bool loop_init(struct loop *loop)
{
	*loop = (struct loop){ .schedule.now = moment_now(), .wakeup_fd = wakeup_open() };
	return loop->wakeup_fd >= 0;
}

static bool was_readable(const struct loop *loop, int fd)
{
	for (size_t i = 0; i < loop->polled_count; i++)
		if (loop->polled[i].fd == fd)
			return loop->polled[i].revents;
	return false;
}

bool loop_readable(struct loop *loop, int fd)
{
	*ARRAY_APPEND(loop->awaited, loop->awaited_count) = (struct pollfd){ fd, POLLIN, 0 };
	return was_readable(loop, fd);
}

void loop_sleep(struct loop *loop)
{
	loop_readable(loop, loop->wakeup_fd);
	free(loop->polled);
	loop->polled = loop->awaited;
	loop->polled_count = loop->awaited_count;
	loop->awaited = NULL;
	loop->awaited_count = 0;

	poll(loop->polled, loop->polled_count, schedule_timeout(&loop->schedule, clock_now()));
	if (was_readable(loop, loop->wakeup_fd))
		wakeup_clear(loop->wakeup_fd);
	loop->schedule = (struct schedule){ .now = moment_now() };
}
