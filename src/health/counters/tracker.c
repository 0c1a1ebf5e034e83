#include "health/counters/tracker.h"

#include <stdlib.h>

#include "base/alloc.h"

#define WRAP ((uint64_t)1 << 32)
/* No counter rises more between two samples: this is over half an hour of octets at 1.6 Tb/s. */
#define LARGEST_RISE ((uint64_t)1 << 49)

bool tracked_is_saturated(const struct tracked *tracked)
{
	const struct counter_file *file = &tracked->file;

	return file->kind == COUNTER_SATURATES && file->read_at &&
	       file->value == UINT64_MAX >> (64 - file->bits);
}

/* A fall from just below 2^64 to just above 0 is a wrap, which subtraction gets right. */
static bool has_fallen(const struct tracked *old, const struct counter_file *file)
{
	return old->file.read_at && file->read_at && file->kind != COUNTER_GAUGE &&
	       file->value < old->file.value &&
	       (file->value - old->file.value > LARGEST_RISE || tracked_is_saturated(old));
}

/*
 * The size of the fall decides, and not the old value: the kernel adds per-QP counters to a
 * 32-bit counter's file, so its value can be above 2^32.
 */
static bool could_be_wrap(const struct tracked *old, const struct counter_file *file)
{
	uint64_t fall = old->file.value - file->value;

	return file->kind == COUNTER_WRAPS && fall > WRAP / 2 && fall <= WRAP;
}

/*
 * Only a large fall is taken for a restart from zero. A small one may be a glitch, and adding
 * the whole new value would then double the total.
 */
static bool is_far_below(const struct tracked *old, const struct counter_file *file)
{
	return file->value <= old->file.value / 2;
}

/* A folder's counters start again together, so one sure reset explains every other fall. */
void fall_evidence_add(struct fall_evidence *evidence, const struct tracked *old,
		       const struct counter_file *file)
{
	if (has_fallen(old, file) && file->folder == FOLDER_DRIVER)
		evidence->driver_restarted |= !could_be_wrap(old, file);
	else if (has_fallen(old, file))
		evidence->port_was_reset |= is_far_below(old, file);
}

void tracked_advance(struct tracked *tracked, const struct counter_file *file,
		     struct fall_evidence evidence)
{
	uint64_t added = file->value - tracked->file.value;

	tracked->rise_from = tracked->file.read_at;
	if (!has_fallen(tracked, file)) {
		tracked->rise = tracked->file.read_at ? added : 0;
	} else if (could_be_wrap(tracked, file) && !evidence.driver_restarted) {
		added += WRAP;
		/* It might still have been a reset, and only this much is true either way. */
		tracked->rise = file->value < WRAP ? file->value : 0;
	} else {
		bool from_zero = is_far_below(tracked, file) || tracked_is_saturated(tracked) ||
				 (evidence.port_was_reset && file->folder != FOLDER_DRIVER);

		tracked->rise = added = from_zero ? file->value : 0;
		tracked->was_reset = true;
	}
	tracked->total += added;
	tracked->file = *file;
	tracked->fresh = true;
	tracked->was_usable |= !tracked_is_saturated(tracked);
}

/* The position of `file` at or after `position`, where it is added if it is new. */
static size_t locate(struct tracker *tracker, size_t position, const struct counter_file *file)
{
	int order = 1;

	while (position < tracker->count &&
	       (order = counter_file_compare(&tracker->files[position].file, file)) < 0)
		position++;
	if (order) {
		struct tracked *added = ARRAY_INSERT(tracker->files, tracker->count, position);

		added->file = *file;
		added->file.value = 0;
		added->file.read_at = 0;
	}
	return position;
}

void tracker_sample(struct tracker *tracker, const struct counter_reading *reading,
		    size_t *positions)
{
	struct fall_evidence evidence = { .driver_restarted = tracker->interrupted };

	for (size_t i = 0, next = 0; i < reading->file_count; i++) {
		const struct counter_file *file = &reading->files[i];
		size_t position = locate(tracker, next, file);

		fall_evidence_add(&evidence, &tracker->files[position], file);
		next = position + 1;
	}
	tracker_suspend(tracker, false);
	tracker->interrupted = false;
	for (size_t position = 0, i = 0; position < tracker->count; position++) {
		struct tracked *tracked = &tracker->files[position];
		const struct counter_file *file =
			i < reading->file_count ? &reading->files[i] : NULL;

		tracked->listed = file && file->name == tracked->file.name &&
				  file->folder == tracked->file.folder;
		if (!tracked->listed)
			continue;
		if (file->read_at)
			tracked_advance(tracked, file, evidence);
		if (positions)
			positions[i] = position;
		i++;
	}
}

void tracker_suspend(struct tracker *tracker, bool device_restarts)
{
	tracker->interrupted |= device_restarts;
	for (size_t i = 0; i < tracker->count; i++) {
		tracker->files[i].fresh = tracker->files[i].was_reset = false;
		tracker->files[i].rise = 0;
	}
}

void tracker_free(struct tracker *tracker)
{
	free(tracker->files);
	*tracker = (struct tracker){ 0 };
}

const struct tracked *tracker_find(const struct tracker *tracker, const char *name)
{
	const struct tracked *found = NULL;

	for (size_t i = 0; i < tracker->count && !(found && found->fresh); i++) {
		const struct tracked *tracked = &tracker->files[i];

		if (tracked->file.name == name && tracked->listed &&
		    tracked->file.kind != COUNTER_GAUGE)
			found = tracked;
	}
	return found;
}
