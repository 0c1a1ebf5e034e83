#include "view/detail_json.h"

#include "base/number.h"
#include "base/text.h"

static void put_percent(json_object *out, const char *key, struct optional_u64 hundredths)
{
	double percent = (double)hundredths.value / 100;
	struct number_text digits;

	TEXT_FORMAT(digits.text, "%.2f", percent);
	json_object_object_add(
		out, key, hundredths.known ? json_object_new_double_s(percent, digits.text) : NULL);
}

static void put_named(const struct named_counter *counter, json_object *counters,
		      json_object *gauges)
{
	if (counter->known && text_is_clean(counter->name))
		put_number(counter->gauge ? gauges : counters, counter->name, counter->value);
}

void detail_json_device(const struct snapshot *snapshot, const struct device *device,
			json_object *out)
{
	const struct device_info *info = &device->info;

	put_nonnegative(out, "node_type", info->node_type);
	put_text(out, "system_guid", info->system_guid);
	put_text(out, "description", info->description);
	put_text(out, "vendor_id", info->vendor_id);
	put_text(out, "product_id", info->product_id);
	put_text(out, "board_id", info->board_id);
	put_nonnegative(out, "numa_node", info->numa_node);
	put_nonnegative(out, "pcie_speed_mtps", info->pcie_speed);
	put_nonnegative(out, "pcie_max_speed_mtps", info->pcie_max_speed);
	put_nonnegative(out, "pcie_width", info->pcie_width);
	put_nonnegative(out, "pcie_max_width", info->pcie_max_width);

	json_object *counters = put_object(out, "counters"), *gauges = put_object(out, "gauges");

	for (size_t i = 0; i < snapshot->device_counter_count; i++)
		if (snapshot->device_counters[i].owner == device->index)
			put_named(&snapshot->device_counters[i], counters, gauges);
}

void detail_json_port(const struct snapshot *snapshot, const struct port *port, size_t first,
		      size_t end, json_object *out)
{
	json_object *counters = put_object(out, "other_counters");
	json_object *gauges = put_object(out, "gauges");
	json_object *with_column = json_object_object_get(out, "counters");

	for (size_t i = first; i < end; i++)
		if (!json_object_object_get(with_column, snapshot->port_counters[i].name))
			put_named(&snapshot->port_counters[i], counters, gauges);
	put_number(out, "number", port->number);
	put_nonnegative(out, "sm_lid", port->link.sm_lid);
	put_text(out, "gid", port->info.gid);
	put_optional(out, "if_index",
		     (struct optional_u64){ port->info.if_index, port->info.if_index != 0 });
	put_nonnegative(out, "counter_lifespan_ms", port->info.counter_lifespan);
	put_percent(out, "in_utilization_percent", port->in_utilization);
	put_percent(out, "out_utilization_percent", port->out_utilization);
	put_optional(out, "last_change_ms",
		     (struct optional_u64){ (uint64_t)port->last_change, port->last_change != 0 });
	put_number(out, "discontinuity_ms", (uint64_t)port->discontinuity);
}
