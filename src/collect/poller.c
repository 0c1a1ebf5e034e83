#include "collect/poller.h"

#include <sys/param.h>

/* A refresh doesn't wait for a read that has lasted this long. Just under REFRESH_DEADLINE. */
#define SLOW_AFTER 400

static msec_t plan_next_run(struct poller *poller, msec_t now)
{
	poller->job.may_run_early = poller->plan.wanted > READ_LINK;
	return read_plan_next(&poller->plan, now);
}

static msec_t run(struct job *job, msec_t now)
{
	struct poller *poller = (struct poller *)job;
	struct read_step step = read_plan_take(&poller->plan, now);

	if (!poller->read(poller, step.level) && !step.always_report)
		return plan_next_run(poller, now);
	poller->result = step;
	return JOB_DONE;
}

void poller_init(struct poller *poller, bool (*read)(struct poller *, enum read_level),
		 msec_t epoch, msec_t now)
{
	poller->job.run = run;
	poller->read = read;
	poller->plan = (struct read_plan){ .epoch = epoch, .last_read = now, .last_sample = now };
	poller_request(poller, READ_IDENTITY);
}

void poller_request(struct poller *poller, enum read_level level)
{
	poller->requested = MAX(poller->requested, level);
	poller->request_pending = true;
}

bool poller_collect(struct poller *poller)
{
	poller->in_pool = poller->slow = false;
	poller->request_pending &= poller->requested || poller->plan.wanted;
	return poller->result.level != READ_NONE;
}

bool poller_reclaim(struct poller *poller, struct pool *pool)
{
	if (poller->in_pool && poller->requested)
		poller->in_pool = !pool_recall(pool, &poller->job);
	return !poller->in_pool;
}

void poller_submit(struct poller *poller, struct pool *pool, const struct settings *settings,
		   msec_t now)
{
	struct read_plan *plan = &poller->plan;

	plan->link_interval = settings->link_interval;
	plan->sample_interval = settings->sample_interval;
	plan->wanted = MAX(plan->wanted, poller->requested);
	plan->fast_poll_until = MAX(plan->fast_poll_until, poller->fast_poll_until);
	poller->requested = poller->result.level = READ_NONE;
	poller->fast_poll_until = 0;
	poller->in_pool = true;
	pool_submit(pool, &poller->job, plan_next_run(poller, now));
}

void poller_check_slow(struct poller *poller, struct schedule *schedule)
{
	msec_t started = poller->job.started;

	poller->slow = started && schedule_reached(schedule, started + SLOW_AFTER);
}
