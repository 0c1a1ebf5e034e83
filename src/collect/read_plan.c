#include "collect/read_plan.h"

#include <sys/param.h>

#define IDENTITY_INTERVAL (5 * MINUTES)
#define FOLLOW_INTERVAL 10

/* The first multiple of the interval after `time`. A reader that is late doesn't catch up. */
static msec_t next_after(const struct read_plan *plan, msec_t time, msec_t interval)
{
	return time + interval - (time - plan->epoch) % interval;
}

static msec_t next_link_check(const struct read_plan *plan)
{
	return next_after(plan, plan->last_read,
			  plan->follow_until ? FOLLOW_INTERVAL : plan->link_interval);
}

static msec_t next_sample(const struct read_plan *plan)
{
	return next_after(plan, plan->last_sample, plan->sample_interval);
}

msec_t read_plan_next(const struct read_plan *plan, msec_t now)
{
	return plan->wanted ? now : MIN(next_link_check(plan), next_sample(plan));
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
	/* The kernel's event may also have been that the netdev has a new name. */
	if (plan->follow_until && now >= plan->follow_until) {
		plan->wanted = READ_IDENTITY;
		plan->follow_until = 0;
	}
}

struct read_step read_plan_take(struct read_plan *plan, msec_t now)
{
	struct read_step step = { .level = READ_LINK };
	bool link_is_due = now >= next_link_check(plan);

	want_what_is_due(plan, now);
	plan->last_read = now;
	/*
	 * Sampling a thousand devices takes a good part of a second. So a link check that is due
	 * goes first, and the sample queues up again behind the other devices' link checks; but
	 * only once, or on a slow host it would never have its turn.
	 */
	plan->postponed = link_is_due && plan->wanted > READ_LINK && !plan->postponed;
	if (plan->wanted && !plan->postponed) {
		step = (struct read_step){ plan->wanted, true, plan->sample_is_periodic };
		plan->wanted = READ_NONE;
		plan->sample_is_periodic = false;
	}
	return step;
}
