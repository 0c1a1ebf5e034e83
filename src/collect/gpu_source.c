/* NVIDIA GPUs, from NVML. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"
#include "collect/source.h"
#include "gpu/gpu_thread.h"
#include "health/gpu/gpus.h"

struct gpu_source_state {
	struct gpus *gpus;
	struct gpu_thread *thread;
	struct xid_overrides overrides;
	bool overrides_read; /* at the first `gpu on` */
	bool on;
	char logged[TEXT_SIZE]; /* the state that was last logged */
};

static void *create(struct host *host, const struct saved_state *saved, struct loop *loop)
{
	struct gpu_source_state *state = xcalloc(1, sizeof(*state));

	state->gpus = gpus_create(host, saved);
	state->thread = gpu_thread_create(loop->wakeup_fd);
	return state;
}

static void log_malformed(const char *variable, const char *entry)
{
	log_warning("%s: \"%s\" is not an Xid, and is skipped", variable, entry);
}

static struct xid_list read_variable(const char *variable)
{
	const char *text = getenv(variable);

	return xid_list_parse(variable, text ? text : "", log_malformed);
}

static void read_overrides(struct gpu_source_state *state)
{
	state->overrides_read = true;
	state->overrides.disabled = read_variable(DISABLE_VARIABLE);
	state->overrides.enabled = read_variable(ENABLE_VARIABLE);
	if (xid_checks_are_off(&state->overrides))
		log_info(DISABLE_VARIABLE " turns the GPU checks off; events are only counted");
}

static void configure(void *self, struct settings *settings, msec_t now)
{
	struct gpu_source_state *state = self;

	if (settings->gpu && !state->overrides_read)
		read_overrides(state);
	state->on = settings->gpu;
	if (!state->on)
		*state->logged = '\0';
	gpus_configure(state->gpus, settings, &state->overrides, now);
	gpu_thread_configure(state->thread, settings);
}

/* One line for each change, however often loading is tried. */
static void log_status(struct gpu_source_state *state, const struct gpu_reading *reading)
{
	char status[TEXT_SIZE];

	if (reading->status == GPU_STARTING)
		return;
	if (reading->status == GPU_WATCHING)
		TEXT_FORMAT(status, "NVML lists %zu GPU%s", reading->gpu_count,
			    plural(reading->gpu_count));
	else
		TEXT_COPY(status, reading->reason);
	if (text_equal(status, state->logged))
		return;
	TEXT_COPY(state->logged, status);
	if (reading->status == GPU_WATCHING || reading->status == GPU_RELEASED)
		log_info("%s", status);
	else
		log_warning("GPUs are not watched: %s; will keep trying", status);
}

static void take_results(struct gpu_source_state *state, struct moment now)
{
	struct gpu_results results = gpu_thread_take(state->thread);

	if (results.reading.status && state->on) {
		log_status(state, &results.reading);
		gpus_observe(state->gpus, &results.reading);
	}
	for (size_t i = 0; i < results.event_count; i++)
		gpus_add_event(state->gpus, &results.events[i], now);
	gpu_reading_clear(&results.reading);
	free(results.events);
}

static void run(void *self, struct loop *loop)
{
	struct gpu_source_state *state = self;

	gpu_thread_watch(state->thread, loop);
	take_results(state, loop->schedule.now);
	gpus_check(state->gpus, &loop->schedule);
}

static void report(void *self, struct snapshot *snapshot)
{
	gpus_report(((struct gpu_source_state *)self)->gpus, snapshot);
}

static void save(void *self, struct saved_state *saved)
{
	gpus_save(((struct gpu_source_state *)self)->gpus, saved);
}

static bool clear(void *self, const struct alarm *alarm, struct moment now, struct error *error)
{
	return gpus_clear(((struct gpu_source_state *)self)->gpus, alarm, now, error);
}

static bool forget(void *self, const char *name, struct moment now)
{
	(void)now;
	return gpus_forget(((struct gpu_source_state *)self)->gpus, name);
}

static bool repaired(void *self, const char *name, struct moment now)
{
	return gpus_repaired(((struct gpu_source_state *)self)->gpus, name, now);
}

static bool release(void *self, msec_t until)
{
	struct gpu_source_state *state = self;

	if (state->on)
		gpu_thread_release(state->thread, until);
	return state->on;
}

static bool stop(void *self, msec_t deadline)
{
	struct gpu_source_state *state = self;

	bool ended = gpu_thread_stop(state->thread, deadline);

	/* A fault that is latched now gets its alarm at the next start. */
	take_results(state, moment_now());
	return ended;
}

const struct source gpu_source = {
	.create = create,
	.configure = configure,
	.run = run,
	.report = report,
	.save = save,
	.clear = clear,
	.scope = SCOPE_GPU,
	.forget = forget,
	.repaired = repaired,
	.release = release,
	.stop = stop,
};
