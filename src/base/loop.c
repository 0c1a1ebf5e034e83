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
	for (size_t i = 0; i < loop->last_count; i++)
		if (loop->last_fds[i].fd == fd)
			return loop->last_fds[i].revents;
	return false;
}

bool loop_readable(struct loop *loop, int fd)
{
	*ARRAY_APPEND(loop->next_fds, loop->next_count) = (struct pollfd){ fd, POLLIN, 0 };
	return was_readable(loop, fd);
}

void loop_sleep(struct loop *loop)
{
	loop_readable(loop, loop->wakeup_fd);
	free(loop->last_fds);
	loop->last_fds = loop->next_fds;
	loop->last_count = loop->next_count;
	loop->next_fds = NULL;
	loop->next_count = 0;

	poll(loop->last_fds, loop->last_count, schedule_timeout(&loop->schedule, clock_now()));
	if (was_readable(loop, loop->wakeup_fd))
		wakeup_clear(loop->wakeup_fd);
	loop->schedule = (struct schedule){ .now = moment_now() };
}
