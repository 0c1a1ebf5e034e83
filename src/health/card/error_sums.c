#include "health/card/error_sums.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/intern.h"
#include "base/text.h"

struct summed_part {
	char name[ENTITY_SIZE];
	size_t counter;
	uint64_t total;
	msec_t read_at;
};

void error_sums_configure(struct error_sums *sums, const struct settings *settings,
			  enum alarm_scope scope, uint32_t subject, const char *name)
{
	const struct alarm_key owner = { .scope = scope, .subject = subject, .kind = sums->kind };

	thresholds_configure_source(&sums->thresholds, settings, owner, name, sums->counters,
				    sums->count);
}

static struct summed_part *find_part(struct error_sums *sums, const char *name, size_t counter)
{
	for (size_t i = 0; i < sums->part_count; i++)
		if (sums->parts[i].counter == counter && text_equal(sums->parts[i].name, name))
			return &sums->parts[i];
	return NULL;
}

void error_sums_add(struct error_sums *sums, const char *part, size_t counter, uint64_t total,
		    msec_t read_at)
{
	struct summed_part *known = find_part(sums, part, counter);
	struct counter_file *sum = &sums->totals[counter];

	if (!known) {
		known = ARRAY_APPEND(sums->parts, sums->part_count);
		*known = (struct summed_part){ .counter = counter, .total = total };
		TEXT_COPY(known->name, part);
	}
	/* Two functions both read their bridge, and the earlier reading may come in last. */
	if (total < known->total && read_at <= known->read_at)
		return;
	if (total > known->total)
		sum->value += total - known->total;
	known->total = total;
	known->read_at = MAX(known->read_at, read_at);
	sum->read_at = MAX(sum->read_at, read_at);
}

void error_sums_sample(struct error_sums *sums)
{
	struct counter_file files[MAX_SUMS];
	struct counter_reading reading = { .files = files };

	for (size_t i = 0; i < sums->count; i++) {
		struct counter_file *sum = &sums->totals[i];

		sum->name = sum->name ? sum->name : intern(sums->counters[i].name);
		if (sum->name && sum->read_at)
			files[reading.file_count++] = *sum;
	}
	ARRAY_SORT(files, reading.file_count, counter_file_compare);
	tracker_sample(&sums->tracker, &reading, NULL);
	thresholds_observe(&sums->thresholds, &sums->tracker, NULL);
	sums->sampled = true;
}

void error_sums_check(struct check *check, const struct error_sums *sums)
{
	bool entity_sampled = check->sampled;

	check->sampled = sums->sampled;
	thresholds_check(check, &sums->thresholds, &sums->tracker, NULL);
	check->sampled = entity_sampled;
}

void error_sums_forget_totals(struct error_sums *sums)
{
	sums->part_count = 0;
}

void error_sums_restart(struct check *check, struct error_sums *sums)
{
	error_sums_forget_totals(sums);
	thresholds_restart(check, &sums->thresholds);
}

void error_sums_free(struct error_sums *sums)
{
	thresholds_free(&sums->thresholds);
	tracker_free(&sums->tracker);
	free(sums->parts);
}
