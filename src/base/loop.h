/* A poll() loop. In each turn its parts say anew which times and descriptors they wait for. */
#pragma once

#include <poll.h>
#include <stddef.h>

#include "base/schedule.h"

struct loop {
	struct schedule schedule;
	int wakeup_fd; /* for other threads; see wakeup_signal() */

	struct pollfd *next_fds, *last_fds; /* of poll() */
	size_t next_count, last_count;
};

/* Begins the first turn. False, with errno set, if there is no descriptor left. */
bool loop_init(struct loop *loop);

/* Whether `fd` was readable in the last poll(). Also adds it to the next. -1 is ignored. */
bool loop_readable(struct loop *loop, int fd);

/* Sleeps until the first thing that was asked for, and begins the next turn. */
void loop_sleep(struct loop *loop);
