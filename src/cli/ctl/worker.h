/*
 * A child process for whatever reads sysfs. A thread would not do: a read that waits for firmware
 * can't be interrupted, and a process doesn't end before its last thread. The child is killed
 * when its parent ends.
 */
#pragma once

#include <json.h>
#include <sys/types.h>

#include "base/clock.h"

struct worker {
	/* Both run in the child. `answer` adds to the reply. */
	void (*answer)(void *context, const char *request, json_object *reply);
	/* Called when there is no request, and must return once `fd` has one. May be NULL. */
	void (*idle)(void *context, int fd);
	void *context;

	pid_t pid; /* 0 while there is no child */
	int fd;
};

/* Starts the child if need be, and abandons it if it fails. Returns 0 or an errno value. */
int worker_ask(struct worker *worker, const char *request, msec_t deadline, json_object **reply);

/* Kills the child, and doesn't wait for it to end. */
void worker_abandon(struct worker *worker);
