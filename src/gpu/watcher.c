#include "gpu/watcher.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "base/thread.h"
#include "gpu/census.h"
#include "gpu/places.h"
#include "model/reading.h"

/* A wait can't be interrupted, so this is also how long a reload or a stop may take. */
#define WAIT_TIMEOUT 500
/* A wait may time out early; one that always does so at once must not spin. */
#define SHORTEST_ROUND 20
#define LONGEST_PATROL_INTERVAL (1 * MINUTES)
#define PLACES_INTERVAL (1 * MINUTES)
/* The set keeps its events while a wait fails, so NVML is loaded anew only after this many. */
#define WAITS_BEFORE_RELOAD 3
/* With this many untaken, the thread waits and further events stay with the driver. */
#define EVENT_LIMIT 4096

struct orders {
	uint64_t number;
	char *library, *sysfs; /* NULL for `gpu off` */
	msec_t patrol_interval;
};

struct gpu_watcher {
	int bell;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct orders orders;
	bool running;
	struct gpu_news news;
	msec_t busy_since; /* 0 outside NVML */
	msec_t taken_at;
	bool in_wait, told_stuck;
};

/* The thread's own state, for one set of orders. */
struct shift {
	struct gpu_watcher *watcher;
	struct orders orders;
	struct census census;
	struct backoff backoff;
	unsigned failed_waits;	 /* in a row */
	bool recovering;	 /* GPU_WATCHING is held back until a wait has worked */
	enum gpu_status failure; /* the status until then */
	struct error why;
	msec_t patrol_at, places_at;
};

static void mark_busy(struct gpu_watcher *watcher, msec_t since, bool in_wait)
{
	pthread_mutex_lock(&watcher->lock);
	watcher->busy_since = since;
	watcher->in_wait = in_wait;
	pthread_mutex_unlock(&watcher->lock);
}

/* Sleeps until then, or not at all for 0. False as soon as there are new orders. */
static bool rest(const struct shift *shift, msec_t until)
{
	struct gpu_watcher *watcher = shift->watcher;

	pthread_mutex_lock(&watcher->lock);
	watcher->busy_since = 0;
	while (watcher->orders.number == shift->orders.number && until > clock_now())
		condition_wait(&watcher->changed, &watcher->lock, until);
	bool go_on = watcher->orders.number == shift->orders.number;

	pthread_mutex_unlock(&watcher->lock);
	return go_on;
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
	bell_ring(watcher->bell);
}

static void post_survey(const struct shift *shift, struct gpu_survey survey)
{
	pthread_mutex_lock(&shift->watcher->lock);
	shift->watcher->busy_since = 0;
	replace_survey(shift->watcher, survey);
	pthread_mutex_unlock(&shift->watcher->lock);
}

/* A failure has the list too, or GPUs whose wait has never worked would have no alarms. */
static struct gpu_survey survey_of(const struct shift *shift, bool failing)
{
	const struct census *census = &shift->census;
	struct gpu_survey survey = {
		.status = failing ? shift->failure : GPU_WATCHING,
		.gpus = xcopy(census->sightings, census->count, sizeof(*census->sightings)),
		.gpu_count = census->count,
	};

	TEXT_COPY(survey.reason, failing ? shift->why.text : "");
	return survey;
}

static void post_gpus(struct shift *shift)
{
	struct gpu_survey survey = survey_of(shift, shift->recovering);

	if (clock_now() >= shift->places_at) {
		shift->places_at = clock_now() + PLACES_INTERVAL;
		places_find(shift->orders.sysfs, &survey);
	}
	post_survey(shift, survey);
}

static void post_failure(struct shift *shift, enum gpu_status status, const struct error *error)
{
	shift->failure = status;
	shift->why = *error;
	struct gpu_survey survey = survey_of(shift, true);

	survey.no_hardware = !shift->census.count && places_lack_gpus(shift->orders.sysfs);
	post_survey(shift, survey);
	shift->recovering = true;
	backoff_fail(&shift->backoff, clock_now());
}

static void post_event(void *context, const struct gpu_event *event)
{
	struct shift *shift = context;
	struct gpu_watcher *watcher = shift->watcher;

	pthread_mutex_lock(&watcher->lock);
	while (watcher->news.event_count >= EVENT_LIMIT && watcher->orders.library)
		pthread_cond_wait(&watcher->changed, &watcher->lock);
	/*
	 * The rules must know the GPU and its instances, or they would blame too much. Only the
	 * round's own wait shows a recovery: a drain may be the last call before a long rest.
	 */
	if (!gpu_part_is_whole(event->part) || shift->recovering)
		replace_survey(watcher, survey_of(shift, shift->recovering && !watcher->in_wait));
	*ARRAY_APPEND(watcher->news.events, watcher->news.event_count) = *event;
	pthread_mutex_unlock(&watcher->lock);
	bell_ring(watcher->bell);
	/* An event of no known GPU may be that of a new one. */
	if (!*event->uuid)
		shift->patrol_at = 0;
}

static bool was_thought_stuck(struct gpu_watcher *watcher)
{
	pthread_mutex_lock(&watcher->lock);
	bool told = watcher->told_stuck;

	pthread_mutex_unlock(&watcher->lock);
	return told;
}

static void plan_patrol(struct shift *shift)
{
	shift->patrol_at = clock_earlier(clock_now() + shift->orders.patrol_interval,
					 census_next_retry(&shift->census));
}

static bool patrol(struct shift *shift)
{
	struct error error;

	mark_busy(shift->watcher, clock_now(), false);
	if (!census_patrol(&shift->census, &error)) {
		post_failure(shift, GPU_FAILING, &error);
		return false;
	}
	plan_patrol(shift);
	post_gpus(shift);
	return true;
}

/* One wait, and what follows from it. False if NVML is to be loaded anew, or orders came. */
static bool do_round(struct shift *shift)
{
	bool listening = census_has_listeners(&shift->census);
	enum wait_result result = WAIT_QUIET;
	msec_t began = clock_now();
	struct error error;

	if (listening) {
		mark_busy(shift->watcher, began, true);
		result = census_wait(&shift->census, WAIT_TIMEOUT, &error);
	}
	if (result == WAIT_FAILED) {
		post_failure(shift, GPU_FAILING, &error);
		return ++shift->failed_waits < WAITS_BEFORE_RELOAD &&
		       rest(shift, shift->backoff.retry_at);
	}
	if (result != WAIT_LOST_GPU && (shift->recovering || was_thought_stuck(shift->watcher))) {
		shift->recovering = false;
		shift->failed_waits = 0;
		shift->patrol_at = 0;
	}
	if ((result == WAIT_LOST_GPU || clock_now() >= shift->patrol_at) && !patrol(shift))
		return false;
	if (!listening)
		return rest(shift, shift->patrol_at);
	return rest(shift, result == WAIT_EVENT ? 0 : began + SHORTEST_ROUND);
}

static void use_library(struct shift *shift)
{
	struct error error;

	mark_busy(shift->watcher, clock_now(), false);
	enum gpu_status status = census_open(&shift->census, shift->orders.library, &error);

	shift->failed_waits = 0;
	shift->places_at = 0;
	plan_patrol(shift);
	if (status != GPU_WATCHING) {
		post_failure(shift, status, &error);
	} else {
		/* Only a failing call may still be the matter. */
		if (shift->failure != GPU_FAILING) {
			shift->failure = GPU_STARTING;
			TEXT_COPY(shift->why.text, "NVML is loaded, and is being tried");
		}
		post_gpus(shift);
	}
	while (status == GPU_WATCHING && do_round(shift))
		;
	mark_busy(shift->watcher, clock_now(), false);
	census_drain(&shift->census);
	census_close(&shift->census);
}

static void free_orders(struct orders *orders)
{
	free(orders->library);
	free(orders->sysfs);
	orders->library = orders->sysfs = NULL;
}

/* False if there is nothing to do, and then the thread must end. */
static bool take_orders(struct gpu_watcher *watcher, struct orders *orders)
{
	pthread_mutex_lock(&watcher->lock);
	bool on = watcher->orders.library != NULL;

	if (on) {
		*orders = watcher->orders;
		orders->library = xstrdup(orders->library);
		orders->sysfs = xstrdup(orders->sysfs);
	}
	watcher->running = on;
	pthread_cond_broadcast(&watcher->changed);
	pthread_mutex_unlock(&watcher->lock);
	return on;
}

static void *run(void *argument)
{
	struct shift shift = { .watcher = argument,
			       .recovering = true,
			       .census = { .deliver = post_event, .context = &shift } };

	while (take_orders(shift.watcher, &shift.orders)) {
		shift.backoff = (struct backoff){ 0 };
		do
			use_library(&shift);
		while (rest(&shift, shift.backoff.retry_at));
		free_orders(&shift.orders);
	}
	return NULL;
}

struct gpu_watcher *gpu_watcher_create(int bell)
{
	struct gpu_watcher *watcher = xcalloc(1, sizeof(*watcher));

	watcher->bell = bell;
	pthread_mutex_init(&watcher->lock, NULL);
	condition_init(&watcher->changed);
	return watcher;
}

static void start_thread(struct gpu_watcher *watcher)
{
	struct gpu_survey failure = { .status = GPU_FAILING };
	int problem = thread_start(NULL, "gpu", run, watcher);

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
		orders->patrol_interval = MIN(settings->sample_interval, LONGEST_PATROL_INTERVAL);
		if (!watcher->running)
			start_thread(watcher);
	} else {
		/* If it still hangs at the next `gpu on`, that is news again. */
		watcher->told_stuck = false;
	}
	pthread_cond_broadcast(&watcher->changed);
	pthread_mutex_unlock(&watcher->lock);
}

struct gpu_news gpu_watcher_take(struct gpu_watcher *watcher, msec_t now)
{
	pthread_mutex_lock(&watcher->lock);
	struct gpu_news news = watcher->news;

	watcher->news = (struct gpu_news){ 0 };
	if (watcher->busy_since && now - watcher->taken_at >= FROZEN_AFTER)
		watcher->busy_since = now;
	watcher->taken_at = now;
	if (!news.survey.status && !news.event_count && watcher->orders.library &&
	    !watcher->told_stuck && watcher->busy_since &&
	    now - watcher->busy_since >= STUCK_AFTER) {
		watcher->told_stuck = true;
		news.survey.status = GPU_STUCK;
		news.survey.only_slow = !watcher->in_wait;
		TEXT_FORMAT(news.survey.reason, "%s has hung for more than %ds",
			    watcher->in_wait ? "NVML's wait for events" : "a call to NVML",
			    (int)(STUCK_AFTER / SECONDS));
	}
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
