#include "gpu_duty.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/text.h"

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

void gpu_duty_configure(struct gpu_duty *duty, const struct settings *settings, int wakeup_fd,
			msec_t now)
{
	if (settings->gpu && !duty->watcher) {
		read_policy(duty);
		duty->watcher = gpu_watcher_create(wakeup_fd);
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

void gpu_duty_run(struct gpu_duty *duty, struct moment now)
{
	if (duty->watcher)
		take_news(duty, now);
	gpus_check(duty->gpus, now);
}

bool gpu_duty_stop(struct gpu_duty *duty, struct moment now, msec_t deadline)
{
	if (!duty->watcher)
		return true;
	gpu_watcher_configure(duty->watcher, NULL);
	bool ended = gpu_watcher_wait(duty->watcher, deadline);

	/* A fault that is latched now gets its alarm at the next start. */
	take_news(duty, now);
	return ended;
}
