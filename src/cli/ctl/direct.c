#include "cli/ctl/direct.h"

#include "base/text.h"
#include "cli/ctl/output.h"
#include "cli/ctl/worker.h"
#include "collect/collector.h"
#include "view/snapshot_json.h"

/* Rates take two samples, and a person is waiting. */
#define SAMPLE_GAP 500
/* So that a sample has begun by the time that was planned for it. */
#define SAMPLE_SLACK 20

/* In the worker. */
static struct {
	const struct options *options;
	struct loop loop;
	struct collector *collector;
} sampler;

static void start(void)
{
	const struct options *options = sampler.options;
	struct settings *settings = options->settings;

	settings->sample_interval = options->watch ? options->interval : SAMPLE_GAP;
	/* What is wrong at the first look has most likely been so for long. */
	settings->hold_down = 0;
	if (!loop_init(&sampler.loop))
		_exit(EXIT_FAILED);
	sampler.collector = collector_create(sysfs_sources, settings, &(struct saved_state){ 0 },
					     &sampler.loop);
}

/* Sleeps as the daemon's loop does, but not past the deadline (0 for none), and runs one turn. */
static void run_turn(msec_t deadline)
{
	schedule_at(&sampler.loop.schedule, deadline);
	loop_sleep(&sampler.loop);
	collector_run(sampler.collector, &sampler.loop);
}

static void refresh(msec_t deadline)
{
	collector_refresh(sampler.collector);
	run_turn(clock_now());
	while (!collector_is_refreshed(sampler.collector) && clock_now() < deadline)
		run_turn(deadline);
}

/* A device that is slow may yet answer, or turn out to be stuck. */
static bool awaits_a_device(void)
{
	struct snapshot *snapshot = collector_report(sampler.collector);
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
	msec_t sampled_at = started + ((earliest - started) / gap + 1) * gap + SAMPLE_SLACK;

	while (!sampler.options->watch && clock_now() < deadline &&
	       (clock_now() < sampled_at || awaits_a_device()))
		run_turn(clock_now() < sampled_at ? clock_earlier(sampled_at, deadline) : deadline);
}

static void answer(void *context, const char *request, json_object *reply)
{
	msec_t deadline = clock_now() + sampler.options->timeout;

	(void)context, (void)request;
	if (!sampler.collector) {
		start();
		take_first_samples(deadline);
	}
	refresh(deadline);

	struct snapshot *snapshot = collector_report(sampler.collector);

	/* Without the daemon's saved state, a port that has died looks like one never cabled. */
	health_worsen(&snapshot->health, HEALTH_UNKNOWN,
		      "without rdma-snmpd, not every fault can be seen");
	json_object_object_add(reply, "daemon", NULL);
	snapshot_json_status(snapshot, reply);
	snapshot_release(snapshot);
}

static void keep_sampling(void *context, int fd)
{
	(void)context;
	/* This call only adds `fd` to the next poll(); its result is from the previous poll(). */
	loop_readable(&sampler.loop, fd);
	do
		run_turn(0);
	while (!loop_readable(&sampler.loop, fd));
}

static struct worker worker = { .answer = answer, .idle = keep_sampling };

json_object *direct_status(const struct options *options, struct error *error)
{
	/* The worker keeps to the timeout by itself, with what it has by then. */
	const msec_t wait_limit = options->timeout + 10 * SECONDS;
	json_object *reply;

	sampler.options = options;
	int problem = worker_ask(&worker, "status", clock_now() + wait_limit, &reply);

	if (problem)
		fail(error, "cannot read %s: %s", options->settings->sysfs, strerror(problem));
	return reply;
}

json_object *direct_status_or_quit(const struct options *options)
{
	struct error error;
	json_object *status = direct_status(options, &error);

	if (!status)
		quit(EXIT_FAILED, "%s", error.text);
	return status;
}

void direct_stop(void)
{
	worker_abandon(&worker);
}
