/* The cards' rows, and the totals in them. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/intern.h"
#include "base/text.h"
#include "health/card/internal.h"

static const char *const end_names[LINK_ENDS] = { "function", "bridge" };

/* A tracker knows a counter by its interned name. */
static const char *total_name(const char *owner, const char *counter)
{
	char name[2 * NAME_SIZE];

	TEXT_FORMAT(name, "%s %s", owner, counter);
	return intern(name);
}

static void add_total(struct counter_reading *totals, const char *name, uint64_t value,
		      msec_t read_at)
{
	if (name)
		*ARRAY_APPEND(totals->files, totals->file_count) =
			(struct counter_file){ .name = name, .value = value, .read_at = read_at };
}

void card_track_totals(struct card_device *device, const struct card_reading *reading)
{
	struct counter_reading totals = { 0 };

	for (enum link_end end = 0; end < LINK_ENDS; end++)
		for (enum aer_class kind = 0; kind < AER_CLASSES; kind++)
			if (reading->pcie.errors[end].known[kind])
				add_total(&totals,
					  total_name(end_names[end], pcie_counters[kind].name),
					  reading->pcie.errors[end].counts[kind], reading->read_at);
	FOR_EACH (reporter, reading->reporters, reading->reporter_count) {
		add_total(&totals, total_name(reporter->name, "errors"), reporter->errors,
			  reading->read_at);
		add_total(&totals, total_name(reporter->name, "recoveries"), reporter->recoveries,
			  reading->read_at);
	}
	ARRAY_SORT(totals.files, totals.file_count, counter_file_compare);
	tracker_sample(&device->totals, &totals, NULL);
	free(totals.files);
}

static struct optional_u64 total_of(const struct card_device *device, const char *owner,
				    const char *counter)
{
	const struct tracked *tracked = tracker_find(&device->totals, total_name(owner, counter));

	return (struct optional_u64){ tracked ? tracked->total : 0, tracked != NULL };
}

static void report_pcie(const struct card_device *device, struct pcie_row *row)
{
	const struct pcie_link *narrowest = pcie_narrowest(&device->reading->pcie);

	row->index = device->index;
	row->narrowest = narrowest ? *narrowest
				   : (struct pcie_link){ "", unknown_pcie_mode, unknown_pcie_mode };
	row->capacity = narrowest ? (int32_t)pcie_capacity(narrowest->now) : ABSENT;
	for (enum link_end end = 0; end < LINK_ENDS; end++)
		for (enum aer_class kind = 0; kind < AER_CLASSES; kind++)
			row->errors[end][kind] =
				total_of(device, end_names[end], pcie_counters[kind].name);
}

static void report_device(const struct cards *cards, const struct card_device *device,
			  struct card_report *report)
{
	const struct card_reading *values = values_of(device);

	if (pcie_has_values(&values->pcie))
		report_pcie(device, ARRAY_APPEND(report->pcie, report->pcie_count));
	FOR_EACH (reporter, values->reporters, values->reporter_count) {
		*ARRAY_APPEND(report->reporters, report->reporter_count) = (struct reporter_row){
			.part = { device->index, reporter->name },
			.state = reporter->in_error ? REPORTER_ERROR : REPORTER_HEALTHY,
			.errors = total_of(device, reporter->name, "errors").value,
			.recoveries = total_of(device, reporter->name, "recoveries").value,
		};
	}
	FOR_EACH (sensor, values->sensors, values->sensor_count) {
		struct heat_limits limits = heat_limits_of(sensor, cards->settings);

		*ARRAY_APPEND(report->sensors, report->sensor_count) = (struct sensor_row){
			.part = { device->index, sensor->name },
			.known = sensor->known,
			.temperature = sensor->temperature,
			.warning = limits.warning,
			.critical = limits.critical,
		};
	}
}

void cards_report(const struct cards *cards, struct card_report *report)
{
	for (size_t i = 0; i < cards->device_count; i++)
		report_device(cards, cards->devices[i], report);
}

void cards_report_unread(const struct cards *cards, struct health *unknown)
{
	char reason[TEXT_SIZE];

	if (!alarm_is_enabled(cards->settings, ALARM_PCIE) &&
	    !alarm_is_enabled(cards->settings, ALARM_FIRMWARE) &&
	    !alarm_is_enabled(cards->settings, ALARM_HEAT))
		return;
	for (size_t i = 0; i < cards->device_count; i++) {
		const struct card_device *device = cards->devices[i];

		if (!device->card->first || !device->is_target || device->state != NOT_READ_YET)
			continue;
		TEXT_FORMAT(reason, "%s: its card has not been read yet", device->name);
		health_worsen(unknown, HEALTH_UNKNOWN, reason);
	}
}
