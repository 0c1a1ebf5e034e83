#include "slot.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"

static bool read_slot(struct job *job)
{
	struct slot *slot = (struct slot *)job;

	return reader_run(slot->reader, slot->running);
}

struct slot *slot_create(const char *name, struct settings *settings, struct budget *budget)
{
	struct slot *slot = xcalloc(1, sizeof(*slot));

	slot->job.run = read_slot;
	slot->name = xstrdup(name);
	slot->reader = reader_create(settings, name, budget);
	slot->listed = slot->arriving = slot->owes_refresh = true;
	slot->wanted = READ_IDENTITY;
	return slot;
}

void slot_destroy(struct slot *slot)
{
	reader_destroy(slot->reader);
	free(slot->name);
	free(slot);
}

void slot_want(struct slot *slot, enum read_level level)
{
	slot->wanted = MAX(slot->wanted, level);
}

/* Submits what is wanted, or a link check that leaves it wanted. */
static void submit(struct slot *slot, struct pool *pool, enum read_level level)
{
	bool overtakes = level < slot->wanted;

	slot->running = level;
	slot->reading = NULL;
	slot->periodic = slot->wants_periodic && !overtakes;
	slot->serves_refresh = slot->owes_refresh && !overtakes;
	slot->link_due = false;
	slot->may_be_overtaken &= !overtakes;
	if (!overtakes) {
		slot->wanted = READ_NONE;
		slot->wants_periodic = false;
	}
	pool_submit(pool, &slot->job, level == READ_LINK);
}

void slot_begin(struct slot *slot, struct pool *pool, struct settings *settings, bool crowded)
{
	/* Only once for each sample, or link checks that follow each other would starve it. */
	bool link_first = crowded && slot->link_due && slot->may_be_overtaken && slot->index;

	if (link_first && slot->running > READ_LINK && pool_withdraw(pool, &slot->job)) {
		slot_want(slot, slot->running);
		slot->wants_periodic |= slot->periodic;
		slot->running = READ_NONE;
	}
	/* The reading of one that waits for its index must stay as it is. */
	if (slot->running || !slot->wanted || (slot->arriving && slot->reading))
		return;
	reader_configure(slot->reader, settings);
	submit(slot, pool, link_first ? READ_LINK : slot->wanted);
}

bool slot_is_late(const struct slot *slot, msec_t now)
{
	msec_t started = slot->job.started;

	return slot->running && started && now - started >= LATE_AFTER;
}

msec_t slot_blocked_for(const struct slot *slot, msec_t now)
{
	msec_t started = slot->job.started;

	return slot->running && started ? now - MAX(started, reader_last_progress(slot->reader))
					: 0;
}
