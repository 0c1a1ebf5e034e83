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

/* The first cause stays, since later errors mostly follow from it. True if anything is new. */
static bool latch(struct watched_gpu *gpu, const struct gpu_event *event, bool confined)
{
	struct gpu_part part = event->part;

	if (!gpu_find_latch(gpu, part) && gpu->latch_count >= MAX_LATCHES) {
		part = WHOLE_GPU;
		confined = false;
	}
	struct gpu_latch *known = gpu_find_latch(gpu, part);

	if (!known) {
		*ARRAY_APPEND(gpu->latches, gpu->latch_count) = (struct gpu_latch){
			.gpu_index = gpu->known.index,
			.part = part,
			.confined = confined,
			.cause = event->kind,
			.xid = event->xid,
		};
		return true;
	}
	bool spreads = known->confined && !confined;
	bool other_xid = event->xid && event->xid != known->xid && event->xid != known->later_xid;

	known->confined &= confined;
	if (other_xid)
		known->later_xid = event->xid;
	return spreads || other_xid;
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

	for (size_t i = 0; i < gpu->instance_count; i++) {
		struct gpu_instance *instance = &gpu->instances[i];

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
	bool ignored =
		event->kind == GPU_XID && xid_is_ignored(event->xid, gpus->policy, gpus->settings);
	bool fault = !ignored && event->kind != GPU_SINGLE_BIT && !gpus->policy->checks_off;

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
	bool latched_anew = fault && latch(gpu, event, confined);

	host_changed(gpus->host, latched_anew);
}
