/* The watcher's thread: when it loads NVML, waits, calls the roll and tries again. */
#include "gpu/shift.h"

#include "base/text.h"
#include "gpu/census.h"
#include "gpu/places.h"

/* A wait can't be interrupted, so this is also how long a reload or a stop may take. */
#define WAIT_TIMEOUT 500
/* A wait may time out early; one that always does so at once must not spin. */
#define SHORTEST_ROUND 20
#define LONGEST_ROLL_CALL_INTERVAL (1 * MINUTES)
#define PLACES_INTERVAL (1 * MINUTES)
/* The set keeps its events while a wait fails, so NVML is loaded anew only after this many. */
#define WAITS_BEFORE_RELOAD 3

struct shift {
	struct gpu_watcher *watcher;
	struct orders orders;
	struct census census;
	enum gpu_status status; /* GPU_WATCHING only once a round's wait has worked */
	char reason[TEXT_SIZE];
	bool in_wait;
	struct backoff backoff;
	unsigned failed_waits;		/* in a row */
	msec_t roll_call_at, places_at; /* 0 is at once */
};

static void set_status(struct shift *shift, enum gpu_status status, const char *reason)
{
	shift->status = status;
	TEXT_COPY(shift->reason, reason);
}

/* A failure has the list too, or GPUs whose wait has never worked would have no alarms. */
static struct gpu_survey survey_of(const struct shift *shift)
{
	struct gpu_survey survey = { .status = shift->status };

	TEXT_COPY(survey.reason, shift->reason);
	census_describe(&shift->census, &survey);
	return survey;
}

static void post_gpus(struct shift *shift)
{
	struct gpu_survey survey = survey_of(shift);

	if (clock_now() >= shift->places_at) {
		shift->places_at = clock_now() + PLACES_INTERVAL;
		places_find(shift->orders.sysfs, &survey);
	}
	watcher_post_survey(shift->watcher, survey);
}

static void post_failure(struct shift *shift, enum gpu_status status, const struct error *error)
{
	set_status(shift, status, error->text);
	struct gpu_survey survey = survey_of(shift);

	survey.no_hardware = !shift->census.count && places_lack_gpus(shift->orders.sysfs);
	watcher_post_survey(shift->watcher, survey);
	backoff_fail(&shift->backoff, clock_now());
}

/* If that ends a start, a failure or a hang, a roll call follows and tells the monitor. */
static void note_working_wait(struct shift *shift)
{
	if (shift->status == GPU_WATCHING && !watcher_has_told_stuck(shift->watcher))
		return;
	set_status(shift, GPU_WATCHING, "");
	shift->failed_waits = 0;
	shift->roll_call_at = 0;
}

static void post_event(void *context, const struct gpu_event *event)
{
	struct shift *shift = context;

	/* A drain shows no recovery: it may be the last call before a long rest. */
	if (shift->in_wait)
		note_working_wait(shift);
	/* The GPU or its instance may be new since the last survey, and the rules must know it. */
	watcher_post_event(shift->watcher, survey_of(shift), event);
	/* An event of no known GPU may be that of a new one. */
	if (!*event->uuid)
		shift->roll_call_at = 0;
}

static void plan_roll_call(struct shift *shift)
{
	msec_t interval = MIN(shift->orders.sample_interval, LONGEST_ROLL_CALL_INTERVAL);

	shift->roll_call_at =
		clock_earlier(clock_now() + interval, census_next_retry(&shift->census));
}

static bool call_roll(struct shift *shift)
{
	struct error error;

	watcher_mark_busy(shift->watcher, IN_OTHER_CALL);
	if (!census_call_roll(&shift->census, &error)) {
		post_failure(shift, GPU_FAILING, &error);
		return false;
	}
	plan_roll_call(shift);
	post_gpus(shift);
	return true;
}

static enum wait_result wait_for_event(struct shift *shift, struct error *error)
{
	watcher_mark_busy(shift->watcher, IN_WAIT);
	shift->in_wait = true;
	enum wait_result result = census_wait(&shift->census, WAIT_TIMEOUT, error);

	shift->in_wait = false;
	return result;
}

static bool rest(const struct shift *shift, msec_t until)
{
	return watcher_rest(shift->watcher, &shift->orders, until);
}

/* One wait, and what follows from it. False if NVML is to be loaded anew, or orders came. */
static bool do_round(struct shift *shift)
{
	bool listening = census_has_listeners(&shift->census);
	msec_t began = clock_now();
	struct error error;
	enum wait_result result = listening ? wait_for_event(shift, &error) : WAIT_QUIET;

	if (result == WAIT_FAILED) {
		post_failure(shift, GPU_FAILING, &error);
		return ++shift->failed_waits < WAITS_BEFORE_RELOAD &&
		       rest(shift, shift->backoff.retry_at);
	}
	if (result == WAIT_LOST_GPU)
		shift->roll_call_at = 0;
	else
		note_working_wait(shift);
	if (clock_now() >= shift->roll_call_at && !call_roll(shift))
		return false;
	if (!listening)
		return rest(shift, shift->roll_call_at);
	return rest(shift, result == WAIT_EVENT ? 0 : began + SHORTEST_ROUND);
}

static void watch(struct shift *shift)
{
	/* Loading has disproved every failure but that of a later call. */
	if (shift->status != GPU_WATCHING && shift->status != GPU_FAILING)
		set_status(shift, GPU_STARTING, "NVML is loaded, and is being tried");
	shift->failed_waits = 0;
	shift->places_at = 0;
	plan_roll_call(shift);
	post_gpus(shift);
	while (do_round(shift))
		;
}

static void use_library(struct shift *shift)
{
	struct error error;

	watcher_mark_busy(shift->watcher, IN_OTHER_CALL);
	enum gpu_status status = census_open(&shift->census, shift->orders.library, &error);

	if (status == GPU_WATCHING)
		watch(shift);
	else
		post_failure(shift, status, &error);
	watcher_mark_busy(shift->watcher, IN_OTHER_CALL);
	census_close(&shift->census);
}

void *shift_run(void *watcher)
{
	struct shift shift = { .watcher = watcher,
			       .status = GPU_STARTING,
			       .census = { .deliver = post_event, .context = &shift } };

	while (watcher_take_orders(watcher, &shift.orders)) {
		shift.backoff = (struct backoff){ 0 };
		do
			use_library(&shift);
		while (rest(&shift, shift.backoff.retry_at));
	}
	return NULL;
}
