/* Makes a snapshot. Health is derived from the alarms here, so the two can't disagree. */

#include "base/alloc.h"
#include "base/text.h"
#include "health/ports/internal.h"

/* Appends to `rows`, or only counts if that is NULL. */
static void report_named(const struct tracker *tracker, uint32_t owner, struct named_counter *rows,
			 size_t *count)
{
	FOR_EACH (tracked, tracker->files, tracker->count) {
		bool gauge = tracked->file.kind == COUNTER_GAUGE;

		if (!tracked->listed || tracked->file.folder != FOLDER_DRIVER)
			continue;
		if (rows)
			rows[*count] = (struct named_counter){
				.owner = owner,
				.gauge = gauge,
				.known = tracked->fresh,
				.name = tracked->file.name,
				.value = gauge ? tracked->file.value : tracked->total,
			};
		++*count;
	}
}

static void report_health(const struct host *host, enum alarm_scope scope, uint32_t subject,
			  const char *entity, const struct verdict *verdict, struct health *health,
			  struct health *unknown)
{
	health->level = verdict->level;
	if (*verdict->reason)
		TEXT_FORMAT(health->reason, "%s%s%s", entity, *entity ? ": " : "", verdict->reason);
	if (verdict->level == HEALTH_UNKNOWN)
		health_worsen(unknown, HEALTH_UNKNOWN, health->reason);
	alarms_worsen(&host->alarms, scope, subject, health);
}

static void report_port(const struct host *host, const struct watched_port *watched,
			struct port *port, struct health *unknown)
{
	port->index = watched->index;
	port->device_index = watched->index / PORTS_PER_INDEX;
	port->number = watched->index % PORTS_PER_INDEX;
	memcpy(port->name, watched->name, sizeof(port->name));
	port->info = watched->info;
	port->link = watched->link;
	port->last_change = watched->last_change;
	columns_report(&watched->columns, port);
	report_health(host, SCOPE_PORT, port->index, port->name, &watched->verdict, &port->health,
		      unknown);
}

static void report_bond(const struct watched_port *port, struct snapshot *snapshot)
{
	for (uint32_t i = 0; port->bond && i < port->bond->member_count; i++) {
		struct bond_member_row *row =
			ARRAY_APPEND(snapshot->bond_members, snapshot->bond_member_count);

		row->port_index = port->index;
		row->number = i + 1;
		TEXT_COPY(row->bond, port->bond->name);
		row->member = port->bond->members[i];
	}
}

static void report_device(const struct host *host, const struct watched_device *watched,
			  struct snapshot *snapshot)
{
	struct device *device = &snapshot->devices[snapshot->device_count++];

	device->index = watched->index;
	device->status = watched->status;
	device->info = watched->info;
	report_health(host, SCOPE_DEVICE, device->index, device->info.name, &watched->verdict,
		      &device->health, &snapshot->unknown);
	report_named(&watched->tracker, device->index, snapshot->device_counters,
		     &snapshot->device_counter_count);
	FOR_EACH (watched_port, watched->ports, watched->port_count) {
		struct port *port = &snapshot->ports[snapshot->port_count++];

		report_port(host, watched_port, port, &snapshot->unknown);
		report_named(&watched_port->columns.tracker, port->index, snapshot->port_counters,
			     &snapshot->port_counter_count);
		report_bond(watched_port, snapshot);
		if (!role_is_duplicate(port->info.role)) {
			snapshot->ports_counted++;
			snapshot->ports_active += link_is_active(&port->link);
		}
		health_worsen(&device->health, port->health.level, port->health.reason);
	}
	health_worsen(&snapshot->health, device->health.level, device->health.reason);
	snapshot->sampled = clock_earlier(snapshot->sampled, watched->sampled);
}

static void allocate_rows(const struct host *host, struct snapshot *snapshot)
{
	size_t ports = 0, port_counters = 0, device_counters = 0;

	FOR_EACH (device, host->devices, host->device_count) {
		if (!device->has_rows)
			continue;
		ports += device->port_count;
		report_named(&device->tracker, 0, NULL, &device_counters);
		FOR_EACH (port, device->ports, device->port_count)
			report_named(&port->columns.tracker, 0, NULL, &port_counters);
	}
	snapshot->devices = xcalloc(host->device_count, sizeof(*snapshot->devices));
	snapshot->ports = xcalloc(ports, sizeof(*snapshot->ports));
	snapshot->port_counters = xcalloc(port_counters, sizeof(*snapshot->port_counters));
	snapshot->device_counters = xcalloc(device_counters, sizeof(*snapshot->device_counters));
}

struct snapshot *host_report(const struct host *host)
{
	struct snapshot *snapshot = snapshot_create();
	const struct outbox *outbox = &host->alarms.outbox;

	allocate_rows(host, snapshot);
	FOR_EACH (device, host->devices, host->device_count)
		if (device->has_rows)
			report_device(host, device, snapshot);
	health_worsen(&snapshot->health, host->verdict.level, host->verdict.reason);
	if (host->verdict.level == HEALTH_UNKNOWN)
		health_worsen(&snapshot->unknown, HEALTH_UNKNOWN, host->verdict.reason);
	if (!host->reconciled)
		health_worsen(&snapshot->unknown, HEALTH_UNKNOWN,
			      "the devices have not been read yet");

	snapshot->alarms = alarms_copy(&host->alarms, &snapshot->alarm_count);
	for (size_t i = 0; i < snapshot->alarm_count; i++)
		health_worsen(&snapshot->health, snapshot->alarms[i].finding.severity,
			      snapshot->alarms[i].finding.text);
	snapshot->log = xcopy(outbox->log, outbox->log_count, sizeof(*outbox->log));
	snapshot->log_count = outbox->log_count;
	snapshot->silences = silences_copy(&host->alarms.silences, &snapshot->silence_count);
	snapshot->last_sequence = outbox->last_sequence;
	snapshot->events_queued = (uint32_t)outbox->queue_count;
	snapshot->events_suppressed = outbox->suppressed;
	snapshot->events_throttled = host->alarms.throttled;
	snapshot->events_dropped = outbox->dropped;
	snapshot->lifespan = (uint32_t)host->settings->lifespan;
	return snapshot;
}
