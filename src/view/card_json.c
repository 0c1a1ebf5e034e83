#include "view/json_parts.h"

#include "model/card.h"

static void put_degrees(json_object *out, const char *key, int32_t millidegrees, bool known)
{
	json_object_object_add(out, key,
			       known ? json_object_new_int(millidegrees / MILLIDEGREES) : NULL);
}

static void describe_pcie(const struct pcie_row *row, json_object *out)
{
	static const char *const error_keys[LINK_ENDS][AER_CLASSES] = {
		{ "corrected_errors", "nonfatal_errors", "fatal_errors" },
		{ "bridge_corrected_errors", "bridge_nonfatal_errors", "bridge_fatal_errors" },
	};
	const struct pcie_link *link = &row->narrowest;

	put_text(out, "narrowest_link", link->address);
	put_nonnegative(out, "speed_mtps", link->now.speed);
	put_nonnegative(out, "width", link->now.width);
	put_nonnegative(out, "best_speed_mtps", link->best.speed);
	put_nonnegative(out, "best_width", link->best.width);
	put_nonnegative(out, "capacity_mbps", row->capacity);
	for (enum link_end end = 0; end < LINK_ENDS; end++)
		for (enum aer_class kind = 0; kind < AER_CLASSES; kind++)
			put_optional(out, error_keys[end][kind], row->errors[end][kind]);
}

static void describe_reporter(const struct reporter_row *row, json_object *out)
{
	put_text(out, "name", row->part.name);
	put_text(out, "state", row->state == REPORTER_ERROR ? "error" : "healthy");
	put_number(out, "errors", row->errors);
	put_number(out, "recoveries", row->recoveries);
}

static void describe_sensor(const struct sensor_row *row, json_object *out)
{
	put_text(out, "name", row->part.name);
	put_degrees(out, "celsius", row->temperature, row->known);
	put_degrees(out, "warning_celsius", row->warning, row->warning != ABSENT);
	put_degrees(out, "critical_celsius", row->critical, row->critical != ABSENT);
}

void card_json(const struct card_report *report, uint32_t device_index, json_object *out)
{
	json_object_object_add(out, "pcie", NULL);
	json_object *reporters = put_list(out, "reporters"), *sensors = put_list(out, "sensors");

	for (size_t i = 0; i < report->pcie_count; i++)
		if (report->pcie[i].index == device_index)
			describe_pcie(&report->pcie[i], put_object(out, "pcie"));
	for (size_t i = 0; i < report->reporter_count; i++)
		if (report->reporters[i].part.device_index == device_index)
			describe_reporter(&report->reporters[i], add_row(reporters));
	for (size_t i = 0; i < report->sensor_count; i++)
		if (report->sensors[i].part.device_index == device_index)
			describe_sensor(&report->sensors[i], add_row(sensors));
}
