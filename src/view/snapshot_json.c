#include "view/snapshot_json.h"

#include "base/text.h"
#include "view/bond_view.h"
#include "view/card_json.h"
#include "view/detail_json.h"
#include "view/ethernet_json.h"
#include "view/fabric_json.h"
#include "view/gpu_json.h"
#include "view/silence_json.h"

static void describe_device(const struct device *device, json_object *out)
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
}

/* port_xmit_wait is in the error table, but counts the ticks of ordinary congestion. */
static bool is_error(const struct catalogue_row *row)
{
	return row->table == TABLE_ERROR ? !text_equal(row->file, "port_xmit_wait")
					 : text_equal(row->file, "rx_icrc_encapsulated");
}

/* The files of the first two count in other units, which differ by driver. */
static const char *counter_key(size_t row)
{
	static const char *const octets[] = { [IN_OCTETS] = "in_octets", "out_octets" };

	return row <= OUT_OCTETS ? octets[row] : catalogue[row].file;
}

static void describe_counters(const struct port *port, json_object *out)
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
}

static void describe_port(const struct port *port, size_t driver_counters, json_object *out)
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
	put_optional(out, "speed_mbps", (struct optional_u64){ link->speed, link->speed != 0 });
	put_optional(out, "width",
		     (struct optional_u64){ (uint64_t)link->width, link->width >= 0 });
	put_optional(out, "lid", (struct optional_u64){ (uint64_t)link->lid, link->lid >= 0 });
	put_health(out, &port->health);
	for (size_t row = 0; row < TRAFFIC_ROWS; row++)
		put_optional(out, rates[row], port->rates[row]);
	describe_counters(port, out);
	put_number(out, "driver_counters", driver_counters);
}

static void describe_host(const struct snapshot *snapshot, json_object *out)
{
	put_health(out, &snapshot->health);
	put_number(out, "alarm_count", snapshot->alarm_count);
	put_number(out, "events_queued", snapshot->events_queued);
	put_number(out, "events_suppressed", snapshot->events_suppressed);
	put_number(out, "events_throttled", snapshot->events_throttled);
	put_number(out, "events_dropped", snapshot->events_dropped);
	silences_json(snapshot, out);

	json_object *alarms = put_list(out, "alarms");

	for (size_t i = 0; i < snapshot->alarm_count; i++)
		snapshot_json_alarm(&snapshot->alarms[i], add_row(alarms));
}

void snapshot_json_status(const struct snapshot *snapshot, json_object *out)
{
	describe_host(snapshot, out);
	put_number(out, "ports_active", snapshot->ports_active);
	put_number(out, "ports_counted", snapshot->ports_counted);

	json_object *devices = put_list(out, "devices"), *ports = put_list(out, "ports");

	for (size_t i = 0; i < snapshot->device_count; i++) {
		json_object *row = add_row(devices);

		describe_device(&snapshot->devices[i], row);
		detail_json_device(snapshot, &snapshot->devices[i], row);
		card_json(&snapshot->cards, snapshot->devices[i].index, row);
	}
	for (size_t i = 0, next = 0; i < snapshot->port_count; i++) {
		size_t first = next;

		while (next < snapshot->port_counter_count &&
		       snapshot->port_counters[next].owner == snapshot->ports[i].index)
			next++;
		json_object *row = add_row(ports);

		describe_port(&snapshot->ports[i], next - first, row);
		detail_json_port(snapshot, &snapshot->ports[i], first, next, row);
		bond_json_add(snapshot, &snapshot->ports[i], row);
		ethernet_json_port(snapshot, snapshot->ports[i].index, row);
	}
	gpu_json_status(snapshot, out);
	fabric_json_status(&snapshot->fabric, out);
}

static void describe_finding(const struct finding *finding, struct moment time, json_object *out)
{
	put_time(out, "time", time);
	put_text(out, "kind", alarm_kind_name(finding->key.kind));
	put_text(out, "severity", health_name(finding->severity));
	put_text(out, "entity", finding->entity);
	put_text(out, "text", finding->text);
}

void snapshot_json_alarm(const struct alarm *alarm, json_object *out)
{
	put_number(out, "id", alarm->id);
	put_flag(out, "silenced", alarm->silenced);
	describe_finding(&alarm->finding, alarm->raised, out);
}

static void describe_event(const struct event *event, json_object *out)
{
	static const char *const types[] = {
		[EVENT_RAISE] = "raise", "clear", "test", "notice", "reset"
	};

	put_number(out, "sequence", event->sequence);
	put_text(out, "type", types[event->type]);
	put_optional(out, "alarm_id",
		     (struct optional_u64){ event->alarm_id, event->alarm_id != 0 });
	put_text(out, "delivery", delivery_name(event->delivery));
	put_text(out, "clear_reason", clear_reason_name(event->clear_reason));
	describe_finding(&event->finding, event->time, out);
}

void snapshot_json_alarms(const struct snapshot *snapshot, json_object *out)
{
	describe_host(snapshot, out);

	json_object *events = put_list(out, "events");

	for (size_t i = 0; i < snapshot->log_count; i++)
		describe_event(&snapshot->log[i], add_row(events));
}
