/* What an event counts for, and the faults that it latches. */
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "health/gpu/internal.h"

/* Further faults count for the whole GPU, so that odd instance ids can't add alarms forever. */
#define MAX_LATCHES (2 * (size_t)MAX_INSTANCES)
#define SHORTEST_SUSPICION (3 * SECONDS)
#define LONGEST_SUSPICION (10 * MINUTES)

static void count(struct gpu_counts *counts, struct last_xid *last, const struct gpu_event *event,
		  bool ignored, struct moment now)
{
	counts->critical_xids += event->kind == GPU_XID && !ignored;
	counts->ignored_xids += ignored;
	counts->single_bit += event->kind == GPU_SINGLE_BIT;
	counts->double_bit += event->kind == GPU_DOUBLE_BIT;
	if (event->kind == GPU_XID)
		*last = (struct last_xid){ true, event->xid, now };
}

struct gpu_latch *gpu_find_latch(const struct watched_gpu *gpu, struct gpu_part part)
{
	for (size_t i = 0; i < gpu->latch_count; i++)
		if (!gpu_part_compare(&gpu->latches[i].part, &part))
			return &gpu->latches[i];
	return NULL;
}

bool gpu_latch_only_warns(const struct gpus *gpus, const struct gpu_latch *latch)
{
	return xid_only_warns(latch->xid, gpus->overrides) && !latch->later_xid;
}

bool gpu_has_failed(const struct gpus *gpus, const struct watched_gpu *gpu)
{
	for (size_t i = 0; i < gpu->latch_count; i++)
		if (!gpu->latches[i].confined && !gpu_latch_only_warns(gpus, &gpu->latches[i]))
			return true;
	return false;
}

/* The first cause stays, since later errors mostly follow from it. True if anything is new. */
static bool add_to_latch(struct gpu_latch *known, const struct gpu_latch *fault)
{
	bool spreads = known->confined && !fault->confined;
	/* A later Xid that asks for a reboot is never replaced, since the advice depends on it. */
	bool other_xid = fault->xid && fault->xid != known->xid && fault->xid != known->later_xid &&
			 xid_action(known->later_xid) != XID_REBOOT;

	known->confined &= fault->confined;
	if (other_xid)
		known->later_xid = fault->xid;
	return spreads || other_xid;
}

/* True if anything is new. */
static bool latch(const struct gpus *gpus, struct watched_gpu *gpu, const struct gpu_event *event,
		  bool confined)
{
	struct gpu_latch fault = { gpu->known.index, event->part, confined,
				   event->kind,	     event->xid,  0 };
	bool warns = gpu_latch_only_warns(gpus, &fault);

	/* A warning is the whole GPU's too: NOC tools take any alarm of an instance as critical. */
	if (warns || fault.xid == XID_FALLEN_OFF_BUS ||
	    (!gpu_find_latch(gpu, fault.part) && gpu->latch_count >= MAX_LATCHES)) {
		fault.part = WHOLE_GPU;
		fault.confined = false;
	}
	struct gpu_latch *known = gpu_find_latch(gpu, fault.part);

	if (!known)
		known = ARRAY_APPEND(gpu->latches, gpu->latch_count);
	else if (warns)
		return false;
	else if (!gpu_latch_only_warns(gpus, known))
		return add_to_latch(known, &fault);
	*known = fault;
	return true;
}

/* The event may be any GPU's, so all are unknown for a while, and longer if it recurs. */
static void suspect_all(struct gpus *gpus, const struct gpu_event *event, msec_t now)
{
	msec_t least = MAX(gpus->settings->hold_down, SHORTEST_SUSPICION);

	if (!gpus->suspect_until || now - gpus->suspect_until >= LONGEST_SUSPICION)
		gpus->suspect_for = least;
	else if (!gpus->all_suspect)
		gpus->suspect_for = MAX(MIN(2 * gpus->suspect_for, LONGEST_SUSPICION), least);
	gpus->suspect_until = now + gpus->suspect_for;
	gpus->all_suspect = true;
	if (event->kind == GPU_XID)
		TEXT_FORMAT(gpus->suspect_reason, "NVML reported Xid %u for no known GPU",
			    event->xid);
	else
		TEXT_COPY(gpus->suspect_reason, "NVML reported an ECC error for no known GPU");
}

/* False if no listed instance is in that part. */
static bool count_for_instances(struct watched_gpu *gpu, struct gpu_part part,
				const struct gpu_event *event, bool ignored, struct moment now)
{
	bool found = false;

	FOR_EACH (instance, gpu->instances, gpu->instance_count) {
		if (!gpu_part_contains(part, instance->part))
			continue;
		count(&instance->counts, &instance->last_xid, event, ignored, now);
		found = true;
	}
	return found;
}

void gpus_add_event(struct gpus *gpus, const struct gpu_event *event, struct moment now)
{
	struct watched_gpu *gpu = gpu_find(gpus, event->uuid);
	bool ignored = event->kind == GPU_XID &&
		       xid_is_ignored(event->xid, gpus->overrides, gpus->settings);
	bool fault =
		!ignored && event->kind != GPU_SINGLE_BIT && !xid_checks_are_off(gpus->overrides);

	gpus->unchecked = true;
	if (!gpu) {
		/* Whichever GPU it was, such an Xid would have raised nothing. */
		if (!ignored)
			suspect_all(gpus, event, now.monotonic);
		host_changed(gpus->host, false);
		return;
	}
	bool confined = !gpu_part_is_whole(event->part) &&
			count_for_instances(gpu, event->part, event, ignored, now);

	if (!confined)
		count_for_instances(gpu, WHOLE_GPU, event, ignored, now);
	count(&gpu->counts, &gpu->known.last_xid, event, ignored, now);
	if (event->xid == XID_CONTAINED)
		gpu_note_contained_error(gpus, gpu);
	bool latched_anew = fault && latch(gpus, gpu, event, confined);

	host_changed(gpus->host, latched_anew);
}
