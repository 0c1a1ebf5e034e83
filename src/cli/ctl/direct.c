#include "cli/ctl/direct.h"

#include <poll.h>
#include <sys/param.h>

#include "../subagent/devices.h"
#include "base/alloc.h"
#include "base/text.h"
#include "base/thread.h"
#include "cli/ctl/worker.h"
#include "view/snapshot_json.h"

/* Rates take two samples, and a person is waiting. */
#define SAMPLE_GAP 500
/* The longest sleep while a report is being made, so that its deadline is kept. */
#define STEP 20
#define NO_DESCRIPTOR (-1)

/* In the worker. */
static struct {
	const struct options *options;
	struct host *host;
	struct devices *devices;
	int wakeup_fd;
} sampler;

static void start(void)
{
	const struct options *options = sampler.options;
	struct settings *settings = options->settings;
	struct moment now = moment_now();

	settings->sample_interval = options->watch ? options->interval : SAMPLE_GAP;
	/* What is wrong at the first look has most likely been so for long. */
	settings->hold_down = 0;
	sampler.wakeup_fd = wakeup_open();
	sampler.host = host_create(settings, &(struct saved_state){ 0 }, now);
	sampler.devices = devices_create(sampler.host, settings, sampler.wakeup_fd, now.monotonic);
}

/* One turn of the daemon's loop, and its sleep. Returns whether `fd` has become readable. */
static bool step(int fd)
{
	struct pollfd inputs[] = { { fd, POLLIN, 0 },
				   { sampler.wakeup_fd, POLLIN, 0 },
				   { devices_timer(sampler.devices), POLLIN, 0 } };
	struct moment now = moment_now();

	wakeup_clear(sampler.wakeup_fd);
	msec_t wait = devices_run(sampler.devices, now) - now.monotonic;

	host_check(sampler.host, now);
	poll(inputs, COUNT_OF(inputs),
	     (int)MIN(MAX(wait, 0), fd == NO_DESCRIPTOR ? STEP : SECONDS));
	return inputs[0].revents;
}

static void refresh(msec_t deadline)
{
	devices_refresh(sampler.devices, clock_now());
	do
		step(NO_DESCRIPTOR);
	while (!devices_refreshed(sampler.devices) && clock_now() < deadline);
}

/* A device that is late may yet answer, or turn out to be stuck. */
static bool awaits_a_device(void)
{
	struct snapshot *snapshot = host_report(sampler.host);
	bool awaits = false;

	for (size_t i = 0; i < snapshot->device_count; i++)
		awaits |= snapshot->devices[i].status != DEVICE_PRESENT &&
			  snapshot->devices[i].health.level == HEALTH_UNKNOWN;
	snapshot_release(snapshot);
	return awaits;
}

static void take_first_samples(msec_t deadline)
{
	msec_t gap = sampler.options->settings->sample_interval, started = clock_now();

	refresh(deadline);
	/* The next sample counts for the rates only if it comes half a gap after the first. */
	msec_t earliest = clock_now() + gap / 2;
	msec_t sampled_at = started + ((earliest - started) / gap + 1) * gap + STEP;

	while (!sampler.options->watch && clock_now() < deadline &&
	       (clock_now() < sampled_at || awaits_a_device()))
		step(NO_DESCRIPTOR);
	step(NO_DESCRIPTOR);
}

static void answer(void *context, const char *request, json_object *reply)
{
	msec_t deadline = clock_now() + sampler.options->timeout;

	(void)context, (void)request;
	if (!sampler.host) {
		start();
		take_first_samples(deadline);
	}
	refresh(deadline);

	struct snapshot *snapshot = host_report(sampler.host);

	json_object_object_add(reply, "daemon", NULL);
	snapshot_json_status(snapshot, reply);
	snapshot_release(snapshot);
}

static void keep_sampling(void *context, int fd)
{
	(void)context;
	while (!step(fd))
		;
}

static struct worker worker = { .answer = answer, .idle = keep_sampling };

json_object *direct_status(const struct options *options, struct error *error)
{
	/* The worker keeps to the timeout by itself, with what it has by then. */
	const msec_t patience = options->timeout + 10 * SECONDS;
	json_object *reply;

	sampler.options = options;
	int problem = worker_ask(&worker, "status", clock_now() + patience, &reply);

	if (problem)
		fail(error, "cannot read %s: %s", options->settings->sysfs, strerror(problem));
	return reply;
}

void direct_stop(void)
{
	worker_abandon(&worker);
}
