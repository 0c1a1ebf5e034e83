#include "collect/read_plan.h"

#include <sys/param.h>

#define IDENTITY_INTERVAL (5 * MINUTES)
#define FAST_POLL_INTERVAL 10
/* Where link checks alone take all the time, samples must still get their turn. */
#define MAX_POSTPONEMENTS 8

/* The first multiple of the interval after `time`. A reader that is late doesn't catch up. */
static msec_t next_after(const struct read_plan *plan, msec_t time, msec_t interval)
{
	return time + interval - (time - plan->epoch) % interval;
}

static msec_t next_link_check(const struct read_plan *plan)
{
	return next_after(plan, plan->last_read,
			  plan->fast_poll_until ? FAST_POLL_INTERVAL : plan->link_interval);
}

static msec_t next_sample(const struct read_plan *plan)
{
	return next_after(plan, plan->last_sample, plan->sample_interval);
}

msec_t read_plan_next(const struct read_plan *plan, msec_t now)
{
	return plan->wanted == READ_LINK ? now : MIN(next_link_check(plan), next_sample(plan));
}

static void want_what_is_due(struct read_plan *plan, msec_t now)
{
	if (now >= next_sample(plan)) {
		bool identity_is_due =
			now >= next_after(plan, plan->last_sample, IDENTITY_INTERVAL);

		plan->wanted = MAX(plan->wanted, identity_is_due ? READ_IDENTITY : READ_RESCAN);
		plan->sample_is_periodic = true;
		plan->last_sample = now;
	}
	/* Fast polling ends with an identity read, since its netlink event may be a rename. */
	if (plan->fast_poll_until && now >= plan->fast_poll_until) {
		plan->wanted = READ_IDENTITY;
		plan->fast_poll_until = 0;
	}
}

struct read_step read_plan_take(struct read_plan *plan, msec_t now)
{
	struct read_step step = { .level = READ_LINK };
	bool link_is_due = now >= next_link_check(plan);

	want_what_is_due(plan, now);
	plan->last_read = now;
	/* Sampling a large host can take seconds, so link checks that are due go first. */
	if (link_is_due && plan->wanted > READ_LINK && plan->postponements++ < MAX_POSTPONEMENTS)
		return step;
	if (plan->wanted) {
		step = (struct read_step){ plan->wanted, true, plan->sample_is_periodic };
		plan->postponements = 0;
		plan->wanted = READ_NONE;
		plan->sample_is_periodic = false;
	}
	return step;
}
