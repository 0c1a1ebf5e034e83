/* Threads, and the ways in which they wait for each other. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

#include "base/clock.h"

/*
 * Starts a thread with every signal blocked. With a NULL `thread` it is detached, as any must be
 * that can hang in the kernel or a library. Returns 0 or an errno value.
 */
int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument);
/* False if the thread has not ended by the deadline. */
bool thread_join(pthread_t thread, msec_t deadline);

/* A condition on the monotonic clock. Waiting returns false when the deadline has passed. */
void condition_init(pthread_cond_t *condition);
bool condition_wait(pthread_cond_t *condition, pthread_mutex_t *lock, msec_t deadline);

/* A descriptor that wakes a poll() loop from another thread; -1 if there are none left. */
int wakeup_open(void);
void wakeup_signal(int wakeup_fd);
void wakeup_clear(int wakeup_fd);

/* A descriptor that is readable from a given time until it is set again. 0 is never. */
int timer_open(void);
void timer_set(int timer, msec_t at);
