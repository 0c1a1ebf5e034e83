#include "health/counters/columns.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"

static void measure(struct meter *meter, enum traffic_row row, uint64_t value, msec_t at,
		    msec_t interval)
{
	msec_t elapsed = at - meter->at;

	/* The sample after a late one can follow it too closely to mean much. */
	if (meter->at && (!interval || elapsed < interval / 2))
		return;
	if (meter->at) {
		/* Bits in a millisecond are kb/s. */
		double unit = row <= OUT_OCTETS ? 8 : SECONDS;
		double rate = (double)(value - meter->value) * unit / (double)elapsed + 0.5;

		meter->rate =
			(struct optional_u64){ rate < UINT32_MAX ? (uint64_t)rate : UINT32_MAX,
					       true };
	}
	meter->value = value;
	meter->at = at;
}

static void fill(struct columns *columns, const struct column_input *source,
		 const struct tracked *file, const struct tracked *addend, msec_t interval,
		 msec_t now)
{
	struct counter_column *column = &columns->rows[source->row];
	bool same_source =
		column->source == file->file.name && column->source_folder == file->file.folder;
	/* All of this wraps at 2^64, as a Counter64 does. */
	uint64_t offered = (file->total + (addend ? addend->total : 0)) * source->factor;
	uint64_t value = column->value;

	if (!file->fresh || (addend && !addend->fresh))
		return;
	/* Another source counts from another origin, so a change of source adds nothing. */
	if (!column->source || same_source)
		value += offered - column->source_value;
	bool broken = !same_source || file->was_reset || (addend && addend->was_reset);

	*column = (struct counter_column){
		.value = value,
		.source_value = offered,
		.source = file->file.name,
		.source_folder = file->file.folder,
		.known = true,
	};
	/* Only a column's reset is a discontinuity: another file that falls may be a gauge. */
	if (broken)
		columns->discontinuity = now;
	if (source->row >= TRAFFIC_ROWS)
		return;
	if (broken || tracked_is_saturated(file))
		columns->meters[source->row] = (struct meter){ 0 };
	if (!tracked_is_saturated(file))
		measure(&columns->meters[source->row], source->row, value, file->file.read_at,
			interval);
}

void columns_sample(struct columns *columns, const struct counter_reading *reading, msec_t interval,
		    msec_t now)
{
	size_t *positions = xcalloc(reading->file_count, sizeof(*positions));

	tracker_sample(&columns->tracker, reading, positions);
	for (size_t row = 0; row < catalogue_size; row++)
		columns->rows[row].known = false;
	FOR_EACH (source, reading->inputs, reading->input_count) {
		const struct tracked *files = columns->tracker.files;

		if (!columns->rows[source->row].known)
			fill(columns, source, &files[positions[source->file]],
			     source->addend == NO_FILE ? NULL : &files[positions[source->addend]],
			     interval, now);
	}
	for (size_t row = 0; row < TRAFFIC_ROWS; row++)
		if (!columns->rows[row].known)
			columns->meters[row] = (struct meter){ 0 };
	free(positions);
}

void columns_suspend(struct columns *columns, bool device_restarts)
{
	tracker_suspend(&columns->tracker, device_restarts);
	for (size_t row = 0; row < catalogue_size; row++)
		columns->rows[row].known = false;
	memset(columns->meters, 0, sizeof(columns->meters));
}

const struct tracked *columns_find(const struct columns *columns, const char *name,
				   const struct catalogue_row *row)
{
	const struct tracked *file = tracker_find(&columns->tracker, name);

	/* No fallback for traffic: another file may have another unit, or be half of a sum. */
	if (file || !row || row - catalogue < TRAFFIC_ROWS)
		return file;
	return tracker_find(&columns->tracker, columns->rows[row - catalogue].source);
}

static struct optional_u64 sum(struct optional_u64 a, struct optional_u64 b)
{
	return (struct optional_u64){ a.value + b.value, a.known && b.known };
}

static struct optional_u64 utilization(struct optional_u64 kbps, uint32_t mbps)
{
	if (!kbps.known || !mbps)
		return (struct optional_u64){ 0 };
	return (struct optional_u64){ (kbps.value * 10 + mbps / 2) / mbps, true };
}

static void report_saturation(const struct tracker *tracker, struct port *port)
{
	FOR_EACH (tracked, tracker->files, tracker->count) {
		size_t used = strlen(port->saturated);

		if (!tracked->fresh || tracked->file.folder != FOLDER_STANDARD)
			continue;
		port->has_standard_counters = true;
		if (tracked_is_saturated(tracked) &&
		    used + 1 + strlen(tracked->file.name) < sizeof(port->saturated))
			TEXT_APPEND(port->saturated, "%s%s", used ? "," : "", tracked->file.name);
	}
}

void columns_report(const struct columns *columns, struct port *port)
{
	for (size_t row = 0; row < catalogue_size; row++)
		port->counters[row] =
			(struct optional_u64){ columns->rows[row].value, columns->rows[row].known };
	for (size_t row = 0; row < TRAFFIC_ROWS; row++)
		port->rates[row] = columns->meters[row].rate;
	port->total_octets = sum(port->counters[IN_OCTETS], port->counters[OUT_OCTETS]);
	port->total_packets = sum(port->counters[IN_PACKETS], port->counters[OUT_PACKETS]);
	port->in_utilization = utilization(port->rates[IN_OCTETS], port->link.speed);
	port->out_utilization = utilization(port->rates[OUT_OCTETS], port->link.speed);
	port->discontinuity = columns->discontinuity;
	report_saturation(&columns->tracker, port);
}
