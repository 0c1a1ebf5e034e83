#include "simulation.h"

#include <errno.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/intern.h"
#include "base/text.h"
#include "sysfs/counters.h"
#include "unit.h"

#define PHYS_POLLING 2

struct simulation sim;

static const struct counter_file counter_files[SIM_COUNTERS] = {
	{ "link_downed", FOLDER_STANDARD, COUNTER_SATURATES, 8, 0, 0 },
	{ "symbol_error", FOLDER_STANDARD, COUNTER_SATURATES, 16, 0, 0 },
	{ "port_rcv_data", FOLDER_STANDARD, COUNTER_SATURATES, 32, 0, 0 },
	{ "out_of_sequence", FOLDER_DRIVER, COUNTER_WRAPS, 0, 0, 0 },
	{ "rx_write_requests", FOLDER_DRIVER, COUNTER_WRAPS, 0, 0, 0 },
};

static uint64_t checked_revision;
static struct counter_file files[SIM_COUNTERS];
static struct counter_reading counters = { .files = files, .file_count = SIM_COUNTERS };

static struct moment moment(void)
{
	return (struct moment){ sim.now, sim.now / SECONDS };
}

static struct settings *parse_settings(const char *text)
{
	struct error error;
	char *copy = xstrdup(text);
	struct settings *settings =
		settings_parse(&(struct settings_source){ 0 }, copy, strlen(copy), &error);

	ck_assert_msg(settings, "%s", error.text);
	free(copy);
	return settings;
}

void sim_start(size_t devices, const char *settings)
{
	sim = (struct simulation){ .now = 1000 * SECONDS, .device_count = devices };
	for (size_t i = 0; i < devices; i++) {
		sim.devices[i] = (struct sim_device){ .status = DEVICE_PRESENT,
						      .state = STATE_ACTIVE,
						      .speed = 400000 };
		TEXT_FORMAT(sim.devices[i].name, "mlx5_%zu", i);
	}
	for (size_t i = 0; i < SIM_COUNTERS; i++) {
		files[i] = counter_files[i];
		files[i].name = intern(files[i].name);
	}
	counters_map_rows(&counters, &(struct driver){ 0 }, false);
	sim.settings = parse_settings(settings);
	sim.host = host_create(sim.settings, &(struct saved_state){ 0 }, moment());
}

void sim_start_healthy(const char *settings)
{
	sim_start(1, settings);
	expect_after(1 * MINUTES, "");
}

void sim_stop(void)
{
	host_destroy(sim.host);
	settings_release(sim.settings);
	free(sim.received);
}

static void read_device(struct sim_device *device, enum read_level level, bool periodic)
{
	struct port_reading port = { 1, unknown_port, unknown_link, counters, device->bond };
	struct port_reading *ports = &port;
	struct device_reading reading = {
		.level = level,
		.status = device->status,
		.error = EIO,
		.info = unknown_device,
		.ports = &ports,
		.port_count = 1,
	};

	TEXT_COPY(reading.info.name, device->name);
	TEXT_FORMAT(reading.info.key, "pci 0000:%02zx:00.0", (size_t)(device - sim.devices));
	reading.info.virtual_function = device->virtual_function;
	if (device->layer)
		port.info.layer = device->layer;
	port.link.state = device->state;
	port.link.phys_state = device->state == STATE_DOWN ? PHYS_POLLING : PHYS_LINK_UP;
	port.link.speed = device->state == STATE_DOWN ? 0 : device->speed;
	for (size_t i = 0; i < SIM_COUNTERS; i++) {
		files[i].value = device->counters[i];
		files[i].read_at = device->counters_fail ? 0 : sim.now;
	}
	if (!device->index) {
		struct attachment attachment = { device->name, &reading.info, 0 };

		host_attach(sim.host, &attachment, 1, moment());
		device->index = attachment.index;
		reading.level = READ_IDENTITY;
	}
	if (device->status == DEVICE_STUCK)
		host_observe_stuck(sim.host, device->index, false, moment());
	else
		host_observe(sim.host, device->index, &reading, periodic, moment());
}

/* Returns whether the host has been told anything. */
static bool poll_device(struct sim_device *device, bool sample)
{
	bool present = device->status == DEVICE_PRESENT;
	bool quiet = present && device->was_present && device->index &&
		     device->state == device->observed_state && device->state != STATE_UNKNOWN;

	device->was_present = present;
	device->observed_state = device->state;
	if (device->status == DEVICE_GONE) {
		if (!device->index)
			return false;
		host_detach(sim.host, device->index);
		device->index = 0;
	} else if (sample || !quiet) {
		read_device(device, sample ? READ_IDENTITY : READ_LINK, sample);
	}
	return sample || !quiet;
}

static void tick(void)
{
	struct outbox *outbox = &host_alarms(sim.host)->outbox;
	struct schedule schedule = { .now = moment() };
	bool changed = host_report_revision(sim.host) != checked_revision;

	for (size_t i = 0; i < sim.device_count; i++)
		changed |= poll_device(&sim.devices[i], sim.now % (10 * SECONDS) == 0);
	if (changed)
		host_reconcile(sim.host, moment());
	if (changed || schedule_reached(&schedule, sim.next_turn)) {
		host_check(sim.host, &schedule);
		sim.next_turn = schedule.next;
		checked_revision = host_report_revision(sim.host);
	}
	while (!sim.snmpd_away && outbox_next(outbox)) {
		*ARRAY_APPEND(sim.received, sim.received_count) = *outbox_next(outbox);
		outbox_accepted(outbox);
	}
}

void sim_run(msec_t duration)
{
	for (msec_t end = sim.now + duration; sim.now < end; sim.now += SECONDS)
		tick();
}

msec_t sim_sleep_after(msec_t duration)
{
	sim_run(duration);
	return sim.next_turn ? sim.next_turn - (sim.now - 1 * SECONDS) : 0;
}

void sim_bounce(void)
{
	sim.devices[0].state = STATE_DOWN;
	sim.devices[0].counters[LINK_DOWNED]++;
	sim_run(2 * SECONDS);
	sim.devices[0].state = STATE_ACTIVE;
	sim_run(2 * SECONDS);
}

void sim_reload(const char *text)
{
	struct settings *old = sim.settings;

	sim.settings = parse_settings(text);
	host_configure(sim.host, sim.settings);
	settings_release(old);
}

void sim_restart(void)
{
	struct saved_state saved = { 0 };
	struct error error;
	size_t size;

	host_save(sim.host, &saved);
	char *text = state_format(&saved, &size);

	saved_state_clear(&saved);
	host_destroy(sim.host);
	ck_assert_msg(state_parse(text, size, &saved, &error), "%s", error.text);
	sim.host = host_create(sim.settings, &saved, moment());
	checked_revision = 0;
	saved_state_clear(&saved);
	free(text);
	for (size_t i = 0; i < sim.device_count; i++)
		sim.devices[i].index = 0;
}

const char *sim_events(void)
{
	static const char *const signs[] = {
		[EVENT_RAISE] = "+", "-", "test ", "suppressed ", "reset "
	};
	static char events[4096];

	*events = '\0';
	for (; sim.seen_count < sim.received_count; sim.seen_count++) {
		const struct event *event = &sim.received[sim.seen_count];

		TEXT_APPEND(events, "%s%s%s %s", *events ? ", " : "", signs[event->type],
			    alarm_kind_name(event->finding.key.kind), event->finding.entity);
	}
	return events;
}

const struct event *sim_last_event(void)
{
	ck_assert_uint_gt(sim.received_count, 0);
	return &sim.received[sim.received_count - 1];
}

const struct port *sim_port(void)
{
	static struct port port;
	struct snapshot *snapshot = host_report(sim.host);

	ck_assert_uint_gt(snapshot->port_count, 0);
	port = snapshot->ports[0];
	snapshot_release(snapshot);
	return &port;
}
