/* rdma-snmpctl repaired: an operator says that what has been counted so far is over. */
#include "base/text.h"
#include "health/ports/internal.h"

void check_end_repaired(struct check *check, const struct alarm_key *key)
{
	const struct alarm *alarm = alarms_keep(check->alarms, key);

	if (!alarm)
		return;
	struct finding finding = alarm->finding;

	TEXT_FORMAT(
		finding.text,
		"%s: the %s alarm%s%s was ended by rdma-snmpctl repaired; counting starts afresh",
		check->label, alarm_kind_name(key->kind), *key->counter ? " on " : "",
		key->counter);
	alarms_clear(check->alarms, &finding, check->now);
}

static void restart_thresholds(struct check *check, struct threshold_states *states)
{
	for (size_t i = 0; i < states->count; i++) {
		window_clear(&states->rules[i].rises);
		check_end_repaired(check, &states->rules[i].key);
	}
}

static void repair_port(struct host *host, const struct watched_device *device,
			struct watched_port *port, struct schedule *schedule)
{
	struct check check = check_begin(&host->alarms, host->settings, schedule, port->name, 0);

	check.label = port->label;
	/* What the repair itself caused is still to be read, so the next sample is a baseline. */
	port->errors_count = false;
	link_restart_flap(&check, port);
	restart_thresholds(&check, &port->thresholds);
	for (size_t i = 0; i < host->added_rule_count; i++)
		visit_repaired(&host->added_rules[i], device, port, &check);
}

static void repair_device(struct host *host, struct watched_device *device,
			  struct schedule *schedule)
{
	struct check check =
		check_begin(&host->alarms, host->settings, schedule, device->info.name, 0);

	device->just_repaired = true;
	restart_thresholds(&check, &device->thresholds);
	for (size_t i = 0; i < host->added_rule_count; i++)
		visit_repaired(&host->added_rules[i], device, NULL, &check);
}

bool host_repaired(struct host *host, const char *name, struct moment now)
{
	struct schedule schedule = { .now = now };
	bool found = false;

	for (size_t i = 0; i < host->device_count; i++) {
		struct watched_device *device = host->devices[i];
		bool whole = device->has_rows && text_equal(device->info.name, name);

		for (size_t at = 0; at < device->port_count && device->has_rows; at++) {
			if (whole || text_equal(device->ports[at]->name, name)) {
				repair_port(host, device, device->ports[at], &schedule);
				found = device->unchecked = true;
			}
		}
		if (whole) {
			repair_device(host, device, &schedule);
			found = device->unchecked = true;
		}
	}
	host->saved_revision += found;
	return found;
}
