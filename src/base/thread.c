#include "base/thread.h"

#include <signal.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* The usual 8 MiB would add up under strict overcommit when many devices hang together. */
#define STACK_SIZE ((size_t)1 << 20)

int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument)
{
	pthread_attr_t attributes;
	pthread_t started;
	sigset_t all, before;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int error = pthread_create(&started, &attributes, run, argument);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
	if (error)
		return error;
	pthread_setname_np(started, name);
	if (thread)
		*thread = started;
	return thread ? 0 : pthread_detach(started);
}

bool thread_join(pthread_t thread, msec_t deadline)
{
	while (pthread_tryjoin_np(thread, NULL)) {
		if (clock_now() >= deadline)
			return false;
		usleep(1000);
	}
	return true;
}

void condition_init(pthread_cond_t *condition)
{
	pthread_condattr_t attributes;

	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(condition, &attributes);
	pthread_condattr_destroy(&attributes);
}

bool condition_wait(pthread_cond_t *condition, pthread_mutex_t *lock, msec_t deadline)
{
	struct timespec until = clock_timespec(deadline);

	return pthread_cond_timedwait(condition, lock, &until) == 0;
}

int wakeup_open(void)
{
	return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
}

void wakeup_signal(int wakeup_fd)
{
	eventfd_write(wakeup_fd, 1);
}

void wakeup_clear(int wakeup_fd)
{
	eventfd_t count;

	eventfd_read(wakeup_fd, &count);
}

int timer_open(void)
{
	return timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
}

void timer_set(int timer, msec_t at)
{
	const struct itimerspec once = { .it_value = clock_timespec(at) };

	timerfd_settime(timer, TFD_TIMER_ABSTIME, &once, NULL);
}
