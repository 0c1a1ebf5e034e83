#include "collect/poller.h"

#include <sys/param.h>

/* Just short of REFRESH_DEADLINE. */
#define LATE_AFTER 400

static msec_t run(struct job *job, msec_t now)
{
	struct poller *poller = (struct poller *)job;
	struct read_step step = read_plan_take(&poller->plan, now);

	if (!poller->read(poller, step.level) && !step.was_wanted)
		return read_plan_next(&poller->plan, now);
	poller->result = step;
	return JOB_DONE;
}

void poller_init(struct poller *poller, bool (*read)(struct poller *, enum read_level),
		 msec_t epoch, msec_t now)
{
	poller->job.run = run;
	poller->read = read;
	/* `postponed`, since there is no link to check before the first read has found the ports.
	 */
	poller->plan = (struct read_plan){
		.epoch = epoch, .last_read = now, .last_sample = now, .postponed = true
	};
	poller_request(poller, READ_IDENTITY);
}

void poller_request(struct poller *poller, enum read_level level)
{
	poller->requested = MAX(poller->requested, level);
	poller->unanswered = true;
}

bool poller_collect(struct poller *poller)
{
	poller->in_pool = poller->late = false;
	poller->unanswered &= poller->requested || poller->plan.wanted;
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
	plan->follow_until = MAX(plan->follow_until, poller->follow_until);
	poller->requested = poller->result.level = READ_NONE;
	poller->follow_until = 0;
	poller->in_pool = true;
	pool_submit(pool, &poller->job, read_plan_next(plan, now));
}

void poller_watch(struct poller *poller, struct schedule *schedule)
{
	msec_t started = poller->job.started;

	poller->late = started && schedule_reached(schedule, started + LATE_AFTER);
}
