#include "fabric/traffic.h"

#include <stdlib.h>

#include "base/alloc.h"

struct traffic traffic_shift(struct hosts hosts)
{
	return (struct traffic){ .stage_count = hosts.count ? hosts.count - 1 : 0,
				 .shift = hosts,
				 .pairs = xcalloc(hosts.count, sizeof(struct pair)) };
}

const struct pair *traffic_stage(struct traffic *pattern, size_t stage, size_t *count)
{
	if (pattern->stage_ends) {
		size_t start = stage ? pattern->stage_ends[stage - 1] : 0;

		*count = pattern->stage_ends[stage] - start;
		return pattern->pairs + start;
	}
	const struct hosts *hosts = &pattern->shift;

	*count = 0;
	for (size_t from = 0, to = stage + 1; from < hosts->count; from++, to++) {
		if (to == hosts->count)
			to = 0;
		if (hosts->lids[from] != GAP && hosts->lids[to] != GAP)
			pattern->pairs[(*count)++] =
				(struct pair){ hosts->lids[from], hosts->lids[to] };
	}
	return pattern->pairs;
}

void traffic_free(struct traffic *pattern)
{
	free(pattern->pairs);
	free(pattern->stage_ends);
}

static size_t open_stage_size(const struct traffic *pattern)
{
	return pattern->pair_count -
	       (pattern->stage_count ? pattern->stage_ends[pattern->stage_count - 1] : 0);
}

bool traffic_add_pair(struct traffic *pattern, struct pair pair)
{
	if (open_stage_size(pattern) == MAX_STAGE_PAIRS || pattern->pair_count == MAX_FILE_PAIRS)
		return false;

	struct pair *added = ARRAY_APPEND(pattern->pairs, pattern->pair_count);

	*added = pair;
	return true;
}

void traffic_end_stage(struct traffic *pattern)
{
	if (!open_stage_size(pattern))
		return;

	size_t *end = ARRAY_APPEND(pattern->stage_ends, pattern->stage_count);

	*end = pattern->pair_count;
}

bool traffic_all_pairs(struct hosts hosts, struct traffic *pattern, struct error *error)
{
	*pattern = (struct traffic){ 0 };
	for (size_t from = 0; from < hosts.count; from++)
		for (size_t to = 0; to < hosts.count; to++) {
			struct pair pair = { hosts.lids[from], hosts.lids[to] };

			if (from != to && pair.source != GAP && pair.destination != GAP &&
			    !traffic_add_pair(pattern, pair))
				return fail(error, "a stage can have at most %d pairs",
					    MAX_STAGE_PAIRS);
		}
	traffic_end_stage(pattern);
	return true;
}
