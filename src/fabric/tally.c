#include "fabric/tally.h"

#include <stdlib.h>

#include "base/alloc.h"

void histogram_add(struct histogram *histogram, uint32_t flows, uint64_t samples)
{
	size_t low = 0, high = histogram->count;

	if (!samples)
		return;
	while (low < high) {
		size_t middle = (low + high) / 2;

		if (histogram->bars[middle].flows < flows)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == histogram->count || histogram->bars[low].flows != flows) {
		struct bar *bar = ARRAY_INSERT(histogram->bars, histogram->count, low);

		bar->flows = flows;
	}
	histogram->bars[low].samples += samples;
}

static uint64_t sort_key(struct ending ending)
{
	return (uint64_t)(ending.outcome == OUTCOME_NO_DATA) << 63 | (uint64_t)ending.node << 24 |
	       (uint64_t)ending.lid << 8 | ending.outcome;
}

static int compare_faults(const void *left, const void *right)
{
	uint64_t a = sort_key(((const struct fault *)left)->ending);
	uint64_t b = sort_key(((const struct fault *)right)->ending);

	return (a > b) - (a < b);
}

void faults_settle(struct faults *faults)
{
	struct fault *groups = faults->groups;
	size_t kept = 0;

	if (!faults->count)
		return;
	qsort(groups, faults->count, sizeof(*groups), compare_faults);
	for (size_t i = 0; i < faults->count; i++) {
		if (kept && !compare_faults(&groups[kept - 1], &groups[i])) {
			groups[kept - 1].pairs += groups[i].pairs;
		} else if (kept < MAX_FAULTS) {
			groups[kept++] = groups[i];
		} else {
			faults->cut = true;
			break;
		}
	}
	faults->count = kept;
}

static bool is_past_cut(const struct faults *faults, struct ending ending)
{
	return faults->cut && sort_key(ending) > sort_key(faults->groups[MAX_FAULTS - 1].ending);
}

bool faults_may_have(const struct faults *faults, struct ending ending)
{
	const struct fault wanted = { .ending = ending };

	return is_past_cut(faults, ending) ||
	       (faults->count &&
		bsearch(&wanted, faults->groups, faults->count, sizeof(wanted), compare_faults));
}

void faults_add(struct faults *faults, struct ending ending, uint64_t pairs)
{
	if (is_past_cut(faults, ending))
		return;
	/* Twice the limit, so that one sort makes room for as many again. */
	if (!faults->groups)
		faults->groups = xcalloc(2 * (size_t)MAX_FAULTS, sizeof(*faults->groups));
	faults->groups[faults->count++] = (struct fault){ ending, pairs };
	if (faults->count == 2 * (size_t)MAX_FAULTS)
		faults_settle(faults);
}
