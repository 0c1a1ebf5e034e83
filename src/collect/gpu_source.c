/* NVIDIA GPUs, from NVML. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"
#include "collect/source.h"
#include "gpu/watcher.h"
#include "health/gpu/gpus.h"

struct gpu_duty {
	struct gpus *gpus;
	struct gpu_watcher *watcher; /* NULL until the first `gpu on` */
	struct xid_policy policy;
	int wakeup_fd;
	bool on;
	char logged[TEXT_SIZE]; /* the state that the log last told of */
};

static void *create(struct host *host, const struct saved_state *saved, struct loop *loop)
{
	struct gpu_duty *duty = xcalloc(1, sizeof(*duty));

	duty->gpus = gpus_create(host, saved, saved->rebooted);
	duty->wakeup_fd = loop->wakeup_fd;
	return duty;
}

static void log_malformed(const char *entry)
{
	log_warning(XID_POLICY_VARIABLE ": \"%s\" is not an Xid, and is skipped", entry);
}

static void read_policy(struct gpu_duty *duty)
{
	const char *text = getenv(XID_POLICY_VARIABLE);

	duty->policy = xid_policy_parse(text ? text : "", log_malformed);
	if (duty->policy.checks_off)
		log_info(XID_POLICY_VARIABLE " turns the GPU checks off; events are only counted");
}

static void configure(void *self, struct settings *settings, msec_t now)
{
	struct gpu_duty *duty = self;

	if (settings->gpu && !duty->watcher) {
		read_policy(duty);
		duty->watcher = gpu_watcher_create(duty->wakeup_fd);
	}
	duty->on = settings->gpu;
	if (!duty->on)
		*duty->logged = '\0';
	gpus_configure(duty->gpus, settings, &duty->policy, now);
	if (duty->watcher)
		gpu_watcher_configure(duty->watcher, settings);
}

/* One line for each change, however often loading is tried. */
static void log_survey(struct gpu_duty *duty, const struct gpu_survey *survey)
{
	char state[TEXT_SIZE];

	if (survey->status == GPU_STARTING)
		return;
	if (survey->status == GPU_WATCHING)
		TEXT_FORMAT(state, "NVML lists %zu GPU%s", survey->gpu_count,
			    plural(survey->gpu_count));
	else
		TEXT_COPY(state, survey->reason);
	if (text_equal(state, duty->logged))
		return;
	TEXT_COPY(duty->logged, state);
	if (survey->status == GPU_WATCHING)
		log_info("%s", state);
	else
		log_warning("GPUs are not watched: %s; will keep trying", state);
}

static void take_news(struct gpu_duty *duty, struct moment now)
{
	struct gpu_news news = gpu_watcher_take(duty->watcher, now.monotonic);

	if (news.survey.status && duty->on) {
		log_survey(duty, &news.survey);
		gpus_observe(duty->gpus, &news.survey);
	}
	for (size_t i = 0; i < news.event_count; i++)
		gpus_hear(duty->gpus, &news.events[i], now);
	gpu_news_clear(&news);
}

static void run(void *self, struct loop *loop)
{
	struct gpu_duty *duty = self;
	struct moment now = loop->schedule.now;

	if (duty->watcher)
		take_news(duty, now);
	gpus_check(duty->gpus, now);
	if (duty->on)
		schedule_at(&loop->schedule, now.monotonic + 1 * SECONDS);
}

static void report(void *self, struct snapshot *snapshot)
{
	gpus_report(((struct gpu_duty *)self)->gpus, snapshot);
}

static void save(void *self, struct saved_state *saved)
{
	gpus_save(((struct gpu_duty *)self)->gpus, saved);
}

static bool clear(void *self, const struct alarm *alarm, struct moment now, struct error *error)
{
	return gpus_clear(((struct gpu_duty *)self)->gpus, alarm, now, error);
}

static bool stop(void *self, msec_t deadline)
{
	struct gpu_duty *duty = self;

	if (!duty->watcher)
		return true;
	gpu_watcher_configure(duty->watcher, NULL);
	bool ended = gpu_watcher_wait(duty->watcher, deadline);

	/* A fault that is latched now gets its alarm at the next start. */
	take_news(duty, moment_now());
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
	.stop = stop,
};
