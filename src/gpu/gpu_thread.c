#include "gpu/gpu_thread.h"

#include <errno.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "base/thread.h"
#include "base/watchdog.h"
#include "gpu/nvml_session.h"
#include "gpu/pci_location.h"

/* A wait can't be interrupted, so this is also how long a reload or a stop may take. */
#define WAIT_TIMEOUT 500
/* NVML may end a wait early; if it always does so at once, we must not spin. */
#define SHORTEST_WAIT 20
/* The loop is woken to watch a call only once it has taken this long. */
#define SLOW_CALL (2 * SECONDS)
#define LONGEST_RESCAN_INTERVAL (1 * MINUTES)
#define LOCATE_INTERVAL (1 * MINUTES)
/* The set keeps its events while a wait fails, so NVML is loaded anew only after this many. */
#define MAX_FAILED_WAITS 3
/* With this many untaken, the thread waits and further events stay with the driver. */
#define EVENT_LIMIT 4096

enum activity {
	IDLE,
	IN_WAIT, /* for events, which has a timeout */
	IN_OTHER_CALL,
};

/* What the loop and the thread share. */
struct gpu_thread {
	char *sysfs; /* set before the thread starts; a reload can't change it */
	int wakeup_fd;
	int slow_call_timer; /* fires SLOW_CALL after the thread began a call */

	pthread_mutex_t lock; /* for all that follows */
	pthread_cond_t changed;
	char *library; /* NULL for `gpu off` */
	msec_t sample_interval;
	msec_t released_until;
	bool reloaded, must_release; /* until the thread has seen it */
	bool running;
	struct gpu_results results;
	enum activity activity;
	msec_t busy_since; /* 0 while idle */
	struct watchdog watchdog;
	bool reported_stuck; /* the latest reading says that NVML hangs */
};

/* What only the thread uses. */
struct worker {
	struct gpu_thread *shared;
	char *library;
	msec_t rescan_interval;
	struct nvml_session session;
	struct gpu_bus bus;
	struct probe probe;
	enum gpu_status status; /* GPU_WATCHING only once a wait has worked */
	char reason[TEXT_SIZE];
	struct backoff backoff;
	unsigned failed_waits;	     /* in a row */
	msec_t rescan_at, locate_at; /* 0 is at once */
};

/* With the lock held. */
static void set_activity(struct gpu_thread *thread, enum activity activity)
{
	thread->activity = activity;
	thread->busy_since = activity == IDLE ? 0 : clock_now();
	timer_set(thread->slow_call_timer, activity == IDLE ? 0 : thread->busy_since + SLOW_CALL);
}

/* With the lock held. Locations that were not taken yet stay, since most readings have none. */
static void replace_reading(struct gpu_thread *thread, struct gpu_reading reading)
{
	struct gpu_reading *old = &thread->results.reading;

	if (!reading.locations) {
		reading.locations = old->locations;
		reading.location_count = old->location_count;
		old->locations = NULL;
	}
	gpu_reading_clear(old);
	*old = reading;
	thread->reported_stuck = false;
	wakeup_signal(thread->wakeup_fd);
}

/* The thread's side. */

static void begin_call(struct worker *worker, enum activity activity)
{
	pthread_mutex_lock(&worker->shared->lock);
	set_activity(worker->shared, activity);
	pthread_mutex_unlock(&worker->shared->lock);
}

/* Hands the loop a reading, with the status and the GPUs added, and the event if there is one. */
static void post(struct worker *worker, struct gpu_reading reading, const struct gpu_event *event)
{
	struct gpu_thread *thread = worker->shared;
	struct gpu_results *results = &thread->results;

	reading.status = worker->status;
	TEXT_COPY(reading.reason, worker->reason);
	reading.bus = worker->bus;
	/* List the GPUs after a failure too: the rules can only alarm on GPUs that they know. */
	session_describe(&worker->session, &reading);
	pthread_mutex_lock(&thread->lock);
	while (results->event_count >= EVENT_LIMIT && thread->library)
		pthread_cond_wait(&thread->changed, &thread->lock);
	if (event)
		*ARRAY_APPEND(results->events, results->event_count) = *event;
	replace_reading(thread, reading);
	/* NVML has just answered, so the time towards a hang begins again. */
	set_activity(thread, thread->activity);
	pthread_mutex_unlock(&thread->lock);
}

/*
 * Doesn't sleep if `until` is 0. A reload ends the sleep, and makes the rescan and all retries
 * due at once. False if NVML must be released.
 */
static bool sleep_until(struct worker *worker, msec_t until)
{
	struct gpu_thread *thread = worker->shared;

	pthread_mutex_lock(&thread->lock);
	while (!thread->must_release && !thread->reloaded && until > clock_now()) {
		set_activity(thread, IDLE);
		condition_wait(&thread->changed, &thread->lock, until);
	}
	if (thread->reloaded) {
		worker->rescan_interval = thread->sample_interval;
		worker->rescan_at = worker->locate_at = 0;
		worker->backoff = (struct backoff){ 0 };
		session_reset_backoff(&worker->session);
	}
	thread->reloaded = false;
	bool go_on = !thread->must_release;

	pthread_mutex_unlock(&thread->lock);
	return go_on;
}

static void set_status(struct worker *worker, enum gpu_status status, const char *reason)
{
	worker->status = status;
	TEXT_COPY(worker->reason, reason);
}

/* Also plans the next rescan. */
static void post_gpus(struct worker *worker)
{
	struct gpu_reading reading = { 0 };
	msec_t now = clock_now(), interval = MIN(worker->rescan_interval, LONGEST_RESCAN_INTERVAL);

	worker->rescan_at = clock_earlier(now + interval, session_next_retry(&worker->session));
	worker->bus = pci_list_gpus(worker->shared->sysfs);
	if (now >= worker->locate_at) {
		worker->locate_at = now + LOCATE_INTERVAL;
		for (unsigned i = 0; i < worker->session.count; i++)
			pci_locate_gpu(worker->shared->sysfs,
				       worker->session.devices[i].observed.identity.pci_address,
				       &reading);
		pci_locate_rdma_devices(worker->shared->sysfs, &reading);
	}
	post(worker, reading, NULL);
}

static void post_failure(struct worker *worker, enum gpu_status status, const struct error *error)
{
	bool no_hardware = !worker->session.count;

	worker->bus = pci_list_gpus(worker->shared->sysfs);
	for (size_t i = 0; i < worker->bus.count; i++)
		no_hardware &= worker->bus.gpus[i].passed_through;
	set_status(worker, status, error->text);
	post(worker, (struct gpu_reading){ .no_hardware = no_hardware }, NULL);
	backoff_fail(&worker->backoff, clock_now());
}

/*
 * A wait for events has worked. After a start, a failure or a hang, this makes a rescan due, whose
 * reading tells the loop that the GPUs are watched.
 */
static void note_working_wait(struct worker *worker)
{
	pthread_mutex_lock(&worker->shared->lock);
	bool was_watching = worker->status == GPU_WATCHING && !worker->shared->reported_stuck;

	pthread_mutex_unlock(&worker->shared->lock);
	if (was_watching)
		return;
	set_status(worker, GPU_WATCHING, "");
	worker->failed_waits = 0;
	worker->rescan_at = 0;
}

static void post_event(void *context, const struct gpu_event *event)
{
	struct worker *worker = context;

	/* Events are also fetched just before NVML is released, and those don't mean recovery. */
	if (worker->shared->activity == IN_WAIT)
		note_working_wait(worker);
	/* With a reading, since the rules may not know the GPU or its MIG instance yet. */
	post(worker, (struct gpu_reading){ 0 }, event);
	/* An event of no known GPU may be that of a new one. */
	if (!*event->uuid)
		worker->rescan_at = 0;
}

static void read_states(struct worker *worker)
{
	for (unsigned i = 0; i < worker->session.count; i++) {
		struct nvml_device *device = &worker->session.devices[i];
		struct gpu_observation *observed = &device->observed;

		if (observed->coverage == COVERAGE_FAILED)
			continue;
		/* Many GPUs may take long together, so each gets the time of one call. */
		begin_call(worker, IN_OTHER_CALL);
		observed->state = nvml_device_read_state(device);
		observed->state.pcie = pci_read_links(
			worker->shared->sysfs, observed->identity.pci_address, &worker->probe);
	}
}

/* One wait for an event, and a rescan if it is due. False if NVML must be released. */
static bool watch_once(struct worker *worker)
{
	bool listening = session_is_listening(&worker->session);
	enum wait_result result = WAIT_QUIET;
	msec_t began = clock_now();
	struct error error;

	if (listening) {
		begin_call(worker, IN_WAIT);
		result = session_wait(&worker->session, WAIT_TIMEOUT, &error);
	}
	if (result == WAIT_FAILED) {
		post_failure(worker, GPU_FAILING, &error);
		return ++worker->failed_waits < MAX_FAILED_WAITS &&
		       sleep_until(worker, worker->backoff.retry_at);
	}
	if (result == WAIT_LOST_GPU)
		worker->rescan_at = 0;
	else
		note_working_wait(worker);
	if (clock_now() >= worker->rescan_at) {
		begin_call(worker, IN_OTHER_CALL);
		if (!session_rescan(&worker->session, &error)) {
			post_failure(worker, GPU_FAILING, &error);
			return false;
		}
		read_states(worker);
		post_gpus(worker);
	}
	if (!listening)
		return sleep_until(worker, worker->rescan_at);
	return sleep_until(worker, result == WAIT_EVENT ? 0 : began + SHORTEST_WAIT);
}

static void run_session(struct worker *worker)
{
	struct error error;

	if (worker->status == GPU_RELEASED) {
		set_status(worker, GPU_STARTING, "NVML is being loaded");
		post(worker, (struct gpu_reading){ 0 }, NULL);
	}
	begin_call(worker, IN_OTHER_CALL);
	enum gpu_status status = session_open(&worker->session, worker->library, &error);

	if (status == GPU_WATCHING) {
		/* A missing library or driver is over now; GPU_FAILING lasts until a wait works. */
		if (worker->status != GPU_WATCHING && worker->status != GPU_FAILING)
			set_status(worker, GPU_STARTING, "NVML is loaded, and is being tried");
		worker->failed_waits = 0;
		worker->locate_at = 0;
		post_gpus(worker);
		while (watch_once(worker))
			;
	} else {
		post_failure(worker, status, &error);
	}
	begin_call(worker, IN_OTHER_CALL);
	session_close(&worker->session);
}

static void stay_released(struct worker *worker, msec_t until)
{
	set_status(worker, GPU_RELEASED, "rdma-snmpctl release-gpus has released NVML for a while");
	post(worker, (struct gpu_reading){ 0 }, NULL);
	while (clock_now() < until && sleep_until(worker, until))
		;
}

/* Until NVML must be released. */
static void run_sessions(struct worker *worker)
{
	do
		run_session(worker);
	while (sleep_until(worker, worker->backoff.retry_at));
}

static void *run_thread(void *argument)
{
	struct gpu_thread *thread = argument;
	struct worker worker = { .shared = thread,
				 .status = GPU_STARTING,
				 .session = { .deliver = post_event, .context = &worker } };

	pci_probe_init(&worker.probe);
	pthread_mutex_lock(&thread->lock);
	while (thread->library) {
		msec_t released_until = thread->released_until;

		worker.library = xstrdup(thread->library);
		worker.rescan_interval = thread->sample_interval;
		worker.backoff = (struct backoff){ 0 };
		thread->must_release = thread->reloaded = false;
		pthread_mutex_unlock(&thread->lock);
		if (clock_now() < released_until)
			stay_released(&worker, released_until);
		else
			run_sessions(&worker);
		free(worker.library);
		pthread_mutex_lock(&thread->lock);
	}
	probe_free(&worker.probe);
	set_activity(thread, IDLE);
	thread->running = false;
	pthread_cond_broadcast(&thread->changed);
	pthread_mutex_unlock(&thread->lock);
	return NULL;
}

/* The loop's side. */

struct gpu_thread *gpu_thread_create(int wakeup_fd)
{
	struct gpu_thread *thread = xcalloc(1, sizeof(*thread));

	thread->wakeup_fd = wakeup_fd;
	thread->slow_call_timer = -1;
	pthread_mutex_init(&thread->lock, NULL);
	condition_init(&thread->changed);
	return thread;
}

/* With the lock held. */
static void start(struct gpu_thread *thread)
{
	struct gpu_reading failure = { .status = GPU_FAILING };

	if (thread->slow_call_timer < 0)
		thread->slow_call_timer = timer_open();
	int problem =
		thread->slow_call_timer < 0 ? errno : thread_start(NULL, "gpu", run_thread, thread);

	thread->running = !problem;
	if (!problem)
		return;
	TEXT_FORMAT(failure.reason, "cannot start a thread: %s; reload to try again",
		    strerror(problem));
	replace_reading(thread, failure);
}

/* With the lock held. NULL ends the thread. */
static void set_library(struct gpu_thread *thread, const char *library)
{
	thread->must_release |=
		!library || !thread->library || !text_equal(library, thread->library);
	free(thread->library);
	thread->library = library ? xstrdup(library) : NULL;
	if (!library) {
		thread->released_until = 0;
		/* If NVML still hangs at the next `gpu on`, that must be reported again. */
		thread->reported_stuck = false;
	}
	pthread_cond_broadcast(&thread->changed);
}

void gpu_thread_configure(struct gpu_thread *thread, const struct settings *settings)
{
	pthread_mutex_lock(&thread->lock);
	if (!thread->sysfs)
		thread->sysfs = xstrdup(settings->sysfs);
	thread->sample_interval = settings->sample_interval;
	thread->reloaded = true;
	set_library(thread, settings->gpu ? settings->gpu_library : NULL);
	if (settings->gpu && !thread->running)
		start(thread);
	pthread_mutex_unlock(&thread->lock);
}

void gpu_thread_release(struct gpu_thread *thread, msec_t until)
{
	pthread_mutex_lock(&thread->lock);
	thread->must_release |= clock_now() < MAX(until, thread->released_until);
	thread->released_until = until;
	pthread_cond_broadcast(&thread->changed);
	pthread_mutex_unlock(&thread->lock);
}

void gpu_thread_watch(struct gpu_thread *thread, struct loop *loop)
{
	pthread_mutex_lock(&thread->lock);
	bool slow = thread->busy_since &&
		    loop->schedule.now.monotonic >= thread->busy_since + SLOW_CALL;

	/* Once a call is slow, the watchdog schedules the loop's turns, so stop the timer. */
	if (slow)
		timer_set(thread->slow_call_timer, 0);
	if (slow && thread->library && !thread->reported_stuck &&
	    watchdog_expired(&thread->watchdog, thread->busy_since, &loop->schedule)) {
		struct gpu_reading stuck = { .status = GPU_STUCK,
					     .only_slow = thread->activity != IN_WAIT };

		TEXT_FORMAT(stuck.reason, "%s has hung for more than %ds",
			    stuck.only_slow ? "a call to NVML" : "NVML's wait for events",
			    (int)(STUCK_AFTER / SECONDS));
		replace_reading(thread, stuck);
		thread->reported_stuck = true;
	}
	pthread_mutex_unlock(&thread->lock);
	loop_readable(loop, thread->slow_call_timer);
}

struct gpu_results gpu_thread_take(struct gpu_thread *thread)
{
	pthread_mutex_lock(&thread->lock);
	struct gpu_results results = thread->results;

	thread->results = (struct gpu_results){ 0 };
	if (results.event_count >= EVENT_LIMIT)
		pthread_cond_broadcast(&thread->changed);
	pthread_mutex_unlock(&thread->lock);
	return results;
}

bool gpu_thread_stop(struct gpu_thread *thread, msec_t deadline)
{
	pthread_mutex_lock(&thread->lock);
	set_library(thread, NULL);
	while (thread->running && condition_wait(&thread->changed, &thread->lock, deadline))
		;
	bool ended = !thread->running;

	pthread_mutex_unlock(&thread->lock);
	return ended;
}
