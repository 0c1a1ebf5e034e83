/* A poll() loop. In each turn its parts say anew which times and descriptors they wait for. */
#pragma once

#include <poll.h>
#include <stddef.h>

#include "base/schedule.h"

struct loop {
	struct schedule schedule;
	int wakeup_fd; /* for other threads; see wakeup_signal() */

	struct pollfd *awaited, *polled; /* in the coming sleep; in the last one */
	size_t awaited_count, polled_count;
};

/* Begins the first turn. False, with errno set, if there is no descriptor left. */
bool loop_init(struct loop *loop);

/* Whether the last sleep found `fd` readable. It ends the next sleep too. A negative one never. */
bool loop_readable(struct loop *loop, int fd);

/* Sleeps until the first thing that was asked for, and begins the next turn. */
void loop_sleep(struct loop *loop);
