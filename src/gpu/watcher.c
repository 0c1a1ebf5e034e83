/* What the monitor and the thread share: orders one way, news the other, and the sign of a hang. */
#include "gpu/watcher.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "base/thread.h"
#include "base/watchdog.h"
#include "gpu/shift.h"

#define FROZEN_AFTER (2 * SECONDS)

/* With this many untaken, the thread waits and further events stay with the driver. */
#define EVENT_LIMIT 4096

struct gpu_watcher {
	int wakeup_fd;
	pthread_mutex_t lock; /* for all that follows */
	pthread_cond_t changed;
	struct orders orders;
	bool running;
	struct gpu_news news;
	msec_t taken_at;
	msec_t busy_since; /* 0 outside NVML */
	enum activity activity;
	bool told_stuck;
};

static void free_orders(struct orders *orders)
{
	free(orders->library);
	free(orders->sysfs);
	orders->library = orders->sysfs = NULL;
}

/* With the lock held. Places that were not taken yet stay, since most surveys have none. */
static void replace_survey(struct gpu_watcher *watcher, struct gpu_survey survey)
{
	struct gpu_survey *old = &watcher->news.survey;

	if (!survey.places) {
		survey.places = old->places;
		survey.place_count = old->place_count;
		old->places = NULL;
	}
	gpu_survey_clear(old);
	*old = survey;
	watcher->told_stuck = false;
	wakeup_signal(watcher->wakeup_fd);
}

/* The thread's side. */

bool watcher_take_orders(struct gpu_watcher *watcher, struct orders *orders)
{
	free_orders(orders);
	pthread_mutex_lock(&watcher->lock);
	bool on = watcher->orders.library != NULL;

	if (on) {
		*orders = watcher->orders;
		orders->library = xstrdup(watcher->orders.library);
		orders->sysfs = xstrdup(watcher->orders.sysfs);
	}
	watcher->running = on;
	pthread_cond_broadcast(&watcher->changed);
	pthread_mutex_unlock(&watcher->lock);
	return on;
}

bool watcher_rest(struct gpu_watcher *watcher, const struct orders *orders, msec_t until)
{
	pthread_mutex_lock(&watcher->lock);
	watcher->busy_since = 0;
	while (watcher->orders.number == orders->number && until > clock_now())
		condition_wait(&watcher->changed, &watcher->lock, until);
	bool go_on = watcher->orders.number == orders->number;

	pthread_mutex_unlock(&watcher->lock);
	return go_on;
}

void watcher_mark_busy(struct gpu_watcher *watcher, enum activity activity)
{
	pthread_mutex_lock(&watcher->lock);
	watcher->busy_since = clock_now();
	watcher->activity = activity;
	pthread_mutex_unlock(&watcher->lock);
}

bool watcher_has_told_stuck(struct gpu_watcher *watcher)
{
	pthread_mutex_lock(&watcher->lock);
	bool notified = watcher->told_stuck;

	pthread_mutex_unlock(&watcher->lock);
	return notified;
}

void watcher_post_survey(struct gpu_watcher *watcher, struct gpu_survey survey)
{
	pthread_mutex_lock(&watcher->lock);
	watcher->busy_since = 0;
	replace_survey(watcher, survey);
	pthread_mutex_unlock(&watcher->lock);
}

void watcher_post_event(struct gpu_watcher *watcher, struct gpu_survey survey,
			const struct gpu_event *event)
{
	pthread_mutex_lock(&watcher->lock);
	while (watcher->news.event_count >= EVENT_LIMIT && watcher->orders.library)
		pthread_cond_wait(&watcher->changed, &watcher->lock);
	/* NVML has just answered, and more calls may follow. */
	watcher->busy_since = clock_now();
	*ARRAY_APPEND(watcher->news.events, watcher->news.event_count) = *event;
	replace_survey(watcher, survey);
	pthread_mutex_unlock(&watcher->lock);
}

/* The monitor's side. */

struct gpu_watcher *gpu_watcher_create(int wakeup_fd)
{
	struct gpu_watcher *watcher = xcalloc(1, sizeof(*watcher));

	watcher->wakeup_fd = wakeup_fd;
	pthread_mutex_init(&watcher->lock, NULL);
	condition_init(&watcher->changed);
	return watcher;
}

static void start_thread(struct gpu_watcher *watcher)
{
	struct gpu_survey failure = { .status = GPU_FAILING };
	int problem = thread_start(NULL, "gpu", shift_run, watcher);

	watcher->running = !problem;
	if (!problem)
		return;
	TEXT_FORMAT(failure.reason, "cannot start a thread: %s; reload to try again",
		    strerror(problem));
	replace_survey(watcher, failure);
}

void gpu_watcher_configure(struct gpu_watcher *watcher, const struct settings *settings)
{
	struct orders *orders = &watcher->orders;

	pthread_mutex_lock(&watcher->lock);
	free_orders(orders);
	orders->number++;
	if (settings && settings->gpu) {
		orders->library = xstrdup(settings->gpu_library);
		orders->sysfs = xstrdup(settings->sysfs);
		orders->sample_interval = settings->sample_interval;
		if (!watcher->running)
			start_thread(watcher);
	} else {
		/* If it still hangs at the next `gpu on`, that is news again. */
		watcher->told_stuck = false;
	}
	pthread_cond_broadcast(&watcher->changed);
	pthread_mutex_unlock(&watcher->lock);
}

/* With the lock held, and no other news. A thread that hangs can't say so itself. */
static void look_for_hang(struct gpu_watcher *watcher, msec_t now)
{
	struct gpu_survey *survey = &watcher->news.survey;
	bool hangs = watcher->busy_since && now - watcher->busy_since >= STUCK_AFTER;

	if (!hangs || watcher->told_stuck || !watcher->orders.library)
		return;
	watcher->told_stuck = true;
	survey->status = GPU_STUCK;
	survey->only_slow = watcher->activity != IN_WAIT;
	TEXT_FORMAT(survey->reason, "%s has hung for more than %ds",
		    watcher->activity == IN_WAIT ? "NVML's wait for events" : "a call to NVML",
		    (int)(STUCK_AFTER / SECONDS));
}

struct gpu_news gpu_watcher_take(struct gpu_watcher *watcher, msec_t now)
{
	pthread_mutex_lock(&watcher->lock);
	/* If the whole process has stood still, that was not NVML's doing. */
	if (watcher->busy_since && now - watcher->taken_at >= FROZEN_AFTER)
		watcher->busy_since = now;
	watcher->taken_at = now;
	if (!watcher->news.survey.status)
		look_for_hang(watcher, now);
	struct gpu_news news = watcher->news;

	watcher->news = (struct gpu_news){ 0 };
	if (news.event_count >= EVENT_LIMIT)
		pthread_cond_broadcast(&watcher->changed);
	pthread_mutex_unlock(&watcher->lock);
	return news;
}

void gpu_news_clear(struct gpu_news *news)
{
	gpu_survey_clear(&news->survey);
	free(news->events);
	*news = (struct gpu_news){ 0 };
}

bool gpu_watcher_wait(struct gpu_watcher *watcher, msec_t deadline)
{
	pthread_mutex_lock(&watcher->lock);
	while (watcher->running && condition_wait(&watcher->changed, &watcher->lock, deadline))
		;
	bool ended = !watcher->running;

	pthread_mutex_unlock(&watcher->lock);
	return ended;
}
