#include "base/text.h"
#include "view/json_parts.h"

static void put_named(const struct named_counter *counter, json_object *counters,
		      json_object *gauges)
{
	if (counter->known && text_is_clean(counter->name))
		put_number(counter->gauge ? gauges : counters, counter->name, counter->value);
}

static void describe_device(const struct snapshot *snapshot, const struct device *device,
			    json_object *out)
{
	const struct device_info *info = &device->info;

	put_text(out, "name", info->name);
	put_number(out, "index", device->index);
	put_text(out, "status", device_status_name(device->status));
	put_health(out, &device->health);
	put_text(out, "vendor", info->vendor);
	put_text(out, "model", info->model);
	put_text(out, "firmware", info->firmware);
	put_text(out, "driver", info->driver);
	put_text(out, "driver_version", info->driver_version);
	put_text(out, "pci_address", info->pci_address);
	put_text(out, "node_guid", info->node_guid);
	put_flag(out, "virtual_function", info->virtual_function);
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
	card_json(&snapshot->cards, device->index, out);
}

/* port_xmit_wait is in the error table, but counts the ticks of ordinary congestion. */
static bool is_error(const struct catalogue_row *row)
{
	return row->table == TABLE_ERROR ? !text_equal(row->file, "port_xmit_wait")
					 : text_equal(row->file, "rx_icrc_encapsulated");
}

/* The key is the file's name, except for octets: their files count in a unit of the driver's. */
static const char *counter_key(size_t row)
{
	static const char *const octets[] = { [IN_OCTETS] = "in_octets", "out_octets" };

	return row <= OUT_OCTETS ? octets[row] : catalogue[row].file;
}

/* The port's named counters are those of the snapshot from `first` up to `end`. */
static void describe_counters(const struct snapshot *snapshot, const struct port *port,
			      size_t first, size_t end, json_object *out)
{
	json_object *counters = put_object(out, "counters");
	struct optional_u64 errors = { 0 };

	for (size_t row = 0; row < catalogue_size; row++) {
		struct optional_u64 counter = port->counters[row];

		if (!counter.known)
			continue;
		put_number(counters, counter_key(row), counter.value);
		if (!is_error(&catalogue[row]))
			continue;
		errors.known = true;
		if (__builtin_add_overflow(errors.value, counter.value, &errors.value))
			errors.value = UINT64_MAX;
	}
	put_optional(out, "errors", errors);
	put_text(out, "saturated", port->saturated);
	put_number(out, "driver_counters", end - first);

	json_object *others = put_object(out, "other_counters"),
		    *gauges = put_object(out, "gauges");

	for (size_t i = first; i < end; i++)
		if (!json_object_object_get(counters, snapshot->port_counters[i].name))
			put_named(&snapshot->port_counters[i], others, gauges);
}

static void describe_bond(const struct snapshot *snapshot, const struct port *port,
			  json_object *out)
{
	json_object *list = NULL;

	for (size_t i = 0; i < snapshot->bond_member_count; i++) {
		const struct bond_member_row *row = &snapshot->bond_members[i];
		const struct bond_member *member = &row->member;

		if (row->port_index != port->index)
			continue;
		if (!list) {
			json_object *bond = put_object(out, "bond");

			put_text(bond, "name", row->bond);
			list = put_list(bond, "members");
		}
		json_object *object = add_row(list);

		put_text(object, "name", member->name);
		put_text(object, "state", member_state_name(member->state));
		put_if(object, "speed_mbps", member->speed, member->speed != 0);
	}
	if (!list)
		json_object_object_add(out, "bond", NULL);
}

static void describe_port(const struct snapshot *snapshot, const struct port *port, size_t first,
			  size_t end, json_object *out)
{
	static const char *const rates[TRAFFIC_ROWS] = { "in_kbps", "out_kbps", "in_pps",
							 "out_pps" };
	const struct link *link = &port->link;

	put_text(out, "name", port->name);
	put_number(out, "index", port->index);
	put_number(out, "device_index", port->device_index);
	put_text(out, "role", port_role_name(port->info.role));
	put_text(out, "link_layer", link_layer_name(port->info.layer));
	put_text(out, "interfaces", port->info.interfaces);
	put_text(out, "state", port_state_name(link->state));
	put_text(out, "phys_state", phys_state_name(link->phys_state));
	put_if(out, "speed_mbps", link->speed, link->speed != 0);
	put_nonnegative(out, "width", link->width);
	put_nonnegative(out, "lid", link->lid);
	put_health(out, &port->health);
	for (size_t row = 0; row < TRAFFIC_ROWS; row++)
		put_optional(out, rates[row], port->rates[row]);
	describe_counters(snapshot, port, first, end, out);
	put_number(out, "number", port->number);
	put_nonnegative(out, "sm_lid", port->link.sm_lid);
	put_text(out, "gid", port->info.gid);
	put_if(out, "if_index", port->info.if_index, port->info.if_index != 0);
	put_nonnegative(out, "counter_lifespan_ms", port->info.counter_lifespan);
	put_percent(out, "in_utilization_percent", port->in_utilization);
	put_percent(out, "out_utilization_percent", port->out_utilization);
	put_if(out, "last_change_ms", (uint64_t)port->last_change, port->last_change != 0);
	put_number(out, "discontinuity_ms", (uint64_t)port->discontinuity);
	describe_bond(snapshot, port, out);
	ethernet_json(snapshot, port->index, out);
}

void ports_json(const struct snapshot *snapshot, json_object *out)
{
	json_object *devices = put_list(out, "devices"), *ports = put_list(out, "ports");
	size_t next = 0;

	FOR_EACH (device, snapshot->devices, snapshot->device_count)
		describe_device(snapshot, device, add_row(devices));
	FOR_EACH (port, snapshot->ports, snapshot->port_count) {
		size_t first = next;

		while (next < snapshot->port_counter_count &&
		       snapshot->port_counters[next].owner == port->index)
			next++;
		describe_port(snapshot, port, first, next, add_row(ports));
	}
}
