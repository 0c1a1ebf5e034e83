#include "sysfs/reader.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/number.h"
#include "base/text.h"
#include "sysfs/bonding.h"
#include "sysfs/counters.h"
#include "sysfs/discovery.h"
#include "sysfs/identity.h"

#define PHYS_POLLING 2

enum link_file {
	FILE_STATE,
	FILE_PHYS_STATE,
	FILE_RATE,
	FILE_LID,
	FILE_SM_LID,
	LINK_FILES,
};

static const struct {
	const char *name;
	attribute_parser *parse;
	size_t field;
} link_files[LINK_FILES] = {
	[FILE_STATE] = { "state", parse_port_state, 0 },
	[FILE_PHYS_STATE] = { "phys_state", parse_phys_state, 0 },
	[FILE_RATE] = { "rate", parse_port_rate, 0 },
	[FILE_LID] = { "lid", parse_int32_or_absent, offsetof(struct link, lid) },
	[FILE_SM_LID] = { "sm_lid", parse_int32_or_absent, offsetof(struct link, sm_lid) },
};

struct port_reader {
	struct port_reading reading; /* must be first: port_at() casts from it */
	char folder[16];
	struct stamp stamp;
	struct held_file held[LINK_FILES];
	struct counters counters;
	struct netdev_text netdev, bond; /* either may be empty */
	bool netdev_has_speed;		 /* it has given one, so `rate` is never used again */
	bool lacks_carrier;
};

struct reader {
	struct settings *settings;
	char *name;
	struct probe probe;
	struct identity identity;
	struct stamp stamp;
	struct counters counters;
	struct device_reading reading;
	bool identified;
	bool state_changed; /* in this run */
};

static struct port_reader *port_at(const struct reader *reader, size_t position)
{
	return (struct port_reader *)reader->reading.ports[position];
}

static void release_link_files(struct reader *reader, struct port_reader *port)
{
	for (size_t file = 0; file < LINK_FILES; file++)
		budget_release(reader->probe.budget, &port->held[file]);
}

static void add_port(struct reader *reader, size_t position, uint32_t number)
{
	struct port_reader *port = xcalloc(1, sizeof(*port));

	port->reading = (struct port_reading){ .number = number,
					       .info = unknown_port,
					       .link = unknown_link };
	TEXT_FORMAT(port->folder, "ports/%u", number);
	port->held[FILE_STATE].priority = true;
	reader->probe.budget->claimed++;
	counters_init(&port->counters, port->folder, &port->reading.counters);
	*ARRAY_INSERT(reader->reading.ports, reader->reading.port_count, position) = &port->reading;
	reader->identified = false;
}

static void remove_port(struct reader *reader, size_t position)
{
	struct port_reader *port = port_at(reader, position);

	release_link_files(reader, port);
	reader->probe.budget->claimed--;
	counters_free(&port->counters, &reader->probe);
	free(port->reading.bond);
	free(port);
	ARRAY_REMOVE(reader->reading.ports, reader->reading.port_count, position);
}

static void remove_ports_from(struct reader *reader, size_t position)
{
	while (position < reader->reading.port_count)
		remove_port(reader, position);
}

/* Returns 0 or an errno value. */
static int list_ports(struct reader *reader)
{
	struct listing listing = { 0 };
	int error = probe_list(&reader->probe, "ports", &listing);
	size_t position = 0;

	for (size_t i = 0; i < listing.count; i++) {
		const char *name = listing.names[i];
		uint64_t number;

		if (!parse_decimal(name, &number) || number >= PORTS_PER_INDEX ||
		    (name[0] == '0' && name[1])) {
			if (probe_log_once(&reader->probe, "ports", name))
				log_warning(
					"%s/ports/%s: skipped, since a port's number is from 0 to %d",
					reader->probe.path, name, PORTS_PER_INDEX - 1);
			continue;
		}
		while (position < reader->reading.port_count &&
		       port_at(reader, position)->reading.number < number)
			remove_port(reader, position);
		if (position == reader->reading.port_count ||
		    port_at(reader, position)->reading.number != number)
			add_port(reader, position, (uint32_t)number);
		position++;
	}
	/* No device loses its last port; an empty ports/ means that it is being removed. */
	if (!error && !listing.count && reader->reading.port_count)
		error = ENOENT;
	if (!error)
		remove_ports_from(reader, position);
	listing_clear(&listing);
	return error;
}

/* Releases files that may have been replaced. True if the port's folder itself was. */
static bool check_port_folder(struct reader *reader, struct port_reader *port)
{
	ino_t before = port->stamp.inode;

	/* Looking up the path would be most of a link check's cost. */
	if (reader->reading.level == READ_LINK && port->reading.link.state != STATE_UNKNOWN &&
	    probe_is_current(&reader->probe, &port->held[FILE_STATE]))
		return false;
	if (probe_changed(&reader->probe, port->folder, &port->stamp)) {
		release_link_files(reader, port);
		port->counters.listed = false;
	}
	return port->stamp.inode != before;
}

static void read_link_file(struct probe *probe, struct port_reader *port, enum link_file file,
			   struct link *link)
{
	probe_read(probe, port->folder, link_files[file].name, &port->held[file],
		   link_files[file].parse, (char *)link + link_files[file].field);
}

static void read_state(struct reader *reader, struct port_reader *port, enum read_level level,
		       struct link *link)
{
	read_link_file(&reader->probe, port, FILE_STATE, link);
	if (level > READ_LINK && reader->identity.driver->always_active && *port->netdev.text)
		port->lacks_carrier = text_equal(
			netdev_text(&reader->probe, port->netdev.text, "carrier").text, "0");
	if (port->lacks_carrier && link_is_active(link))
		link->state = STATE_DOWN;
}

/* `rate` is one member's on a bond, and on Linux 6.1 it is 100 Gb/s for any speed above 40. */
static void correct_speed(struct probe *probe, struct port_reader *port, struct link *link)
{
	uint32_t speed = link->speed;

	if (port->reading.bond) {
		speed = port->reading.bond->speed;
	} else if (port->reading.info.speed_from_netdev && *port->netdev.text) {
		uint32_t own = netdev_number(probe, port->netdev.text, "speed");

		port->netdev_has_speed |= own != 0;
		speed = port->netdev_has_speed ? own : speed;
	}
	if (speed != link->speed)
		link->width = ABSENT;
	link->speed = speed;
}

/* Whether a new speed is only what the kernel prints for a link that is down. */
static bool speed_is_made_up(struct reader *reader, struct port_reader *port,
			     const struct link *link)
{
	struct link again = unknown_link;

	read_state(reader, port, READ_LINK, &again);
	if (again.state != link->state)
		return true;
	/*
	 * A port on a bond that we can't see stays active when a member goes down. If `rate` is
	 * that member's, it then shows the driver's idle speed, so compare with the netdev.
	 */
	return !port->reading.bond && port->reading.info.layer == LAYER_ETHERNET &&
	       link->speed == reader->identity.driver->idle_speed &&
	       netdevs_contradict_speed(&reader->probe, link->speed);
}

static void read_link(struct reader *reader, struct port_reader *port, enum read_level level)
{
	struct probe *probe = &reader->probe;
	const struct link *old = &port->reading.link;
	struct link link = unknown_link;

	/* Each of these files is up to five firmware commands, so a check reads one. */
	read_state(reader, port, level, &link);
	bool changed = link.state != old->state;

	reader->state_changed |= changed;
	if (changed)
		probe_reset_backoff(probe);
	else if (level == READ_LINK)
		return;
	read_link_file(probe, port, FILE_PHYS_STATE, &link);
	if (port->lacks_carrier)
		link.phys_state = PHYS_POLLING;
	/* A member's speed takes the host's rtnl lock, so no SNMP request reads it. */
	if (changed || reader->reading.level >= READ_RESCAN) {
		free(port->reading.bond);
		port->reading.bond = *port->bond.text ? bonding_read(probe, port->bond.text) : NULL;
	}
	/* A port that is down prints a made-up rate... */
	if (link_is_active(&link) || link_is_waiting(&link)) {
		read_link_file(probe, port, FILE_RATE, &link);
		correct_speed(probe, port, &link);
	}
	/* ...and so does one that went down between our reads. */
	if (link.speed && link.speed != old->speed && speed_is_made_up(reader, port, &link)) {
		link.speed = 0;
		link.width = ABSENT;
	}
	link.lid = old->lid;
	link.sm_lid = old->sm_lid;
	if (level > READ_LINK) {
		link.lid = link.sm_lid = ABSENT;
		read_link_file(probe, port, FILE_LID, &link);
		read_link_file(probe, port, FILE_SM_LID, &link);
	}
	port->reading.link = link;
}

static void read_identity(struct reader *reader)
{
	struct device_reading *reading = &reader->reading;

	identity_read(&reader->identity, &reader->probe, reading);
	/* In the kernel's sysfs a new file changes no stamp, so list everything again now. */
	reader->counters.listed = false;
	for (size_t i = 0; i < reading->port_count; i++) {
		struct port_reader *port = port_at(reader, i);

		port->counters.listed = false;
		port->netdev = netdev_with_cable(&reader->probe, &port->reading.info);
		port->bond = bonding_find(&reader->probe, reading, &port->reading.info);
		port->reading.info.speed_from_netdev |= *port->bond.text != '\0';
		port->lacks_carrier &= *port->netdev.text != '\0';
	}
	reader->identified = true;
}

static enum device_status read_sample(struct reader *reader)
{
	struct device_reading *reading = &reader->reading;
	struct probe *probe = &reader->probe;

	probe->answered = probe->refused = 0;
	for (size_t i = 0; i < reading->port_count; i++) {
		read_link(reader, port_at(reader, i), READ_SAMPLE);
		counters_read(&port_at(reader, i)->counters, probe, reader->identity.driver,
			      &reader->settings->counters);
	}
	reading->error = probe->last_error;
	if (probe->refused && !probe->answered)
		return DEVICE_UNREADABLE;
	counters_read(&reader->counters, probe, reader->identity.driver,
		      &reader->settings->counters);
	return DEVICE_PRESENT;
}

static void explain_missing_counters(struct reader *reader)
{
	for (size_t i = 0; i < reader->reading.port_count; i++)
		if (counters_exist(&port_at(reader, i)->counters))
			return;
	if (reader->reading.port_count && probe_log_once(&reader->probe, "ports", "."))
		log_info(
			"%s has no counter folders; either its driver keeps none, as siw, or the agent runs outside the host's network namespace",
			reader->name);
}

static bool is_gone(struct reader *reader)
{
	struct stamp stamp = reader->stamp;

	probe_changed(&reader->probe, ".", &stamp);
	return !stamp.inode;
}

static enum device_status mark_gone(struct reader *reader)
{
	reader->identified = false;
	remove_ports_from(reader, 0);
	counters_free(&reader->counters, &reader->probe);
	return DEVICE_GONE;
}

/* Reads more than `reading->level` asks for if the device is new or has changed. */
static enum device_status read_device(struct reader *reader)
{
	struct device_reading *reading = &reader->reading;

	for (size_t i = 0; i < reading->port_count; i++) {
		if (check_port_folder(reader, port_at(reader, i))) {
			reader->identified = false;
			probe_reset_backoff(&reader->probe);
		}
	}
	if (reading->level == READ_LINK && reader->identified) {
		for (size_t i = 0; i < reading->port_count; i++)
			read_link(reader, port_at(reader, i), READ_LINK);
		/* An unreadable device gets no further reads until `state` answers again. */
		if (reading->status == DEVICE_PRESENT || !reader->probe.answered)
			return reading->status;
	}

	if (reading->level == READ_SAMPLE && reader->identified)
		return read_sample(reader);

	reading->error = list_ports(reader);
	reading->level = MAX(reading->level, READ_RESCAN);
	if (probe_changed(&reader->probe, ".", &reader->stamp) || !reader->identified)
		reading->level = READ_IDENTITY;
	if (!reader->stamp.inode)
		return mark_gone(reader);
	for (size_t i = 0; i < reading->port_count; i++)
		if (!port_at(reader, i)->stamp.inode)
			check_port_folder(reader, port_at(reader, i));
	/* Try once to identify an unreadable device, but not again at each check. */
	if (reading->level == READ_IDENTITY && (!reading->error || !reader->identity.driver))
		read_identity(reader);
	/* A device that is being removed loses its files one by one, so discard what we read. */
	if (reading->level == READ_IDENTITY && is_gone(reader))
		return mark_gone(reader);
	reader->identified &= !reading->error;
	return reading->error ? DEVICE_UNREADABLE : read_sample(reader);
}

static bool all_states_known(const struct device_reading *reading)
{
	for (size_t i = 0; i < reading->port_count; i++)
		if (reading->ports[i]->link.state == STATE_UNKNOWN)
			return false;
	return reading->status == DEVICE_PRESENT;
}

bool reader_run(struct reader *reader, enum read_level level)
{
	struct device_reading *reading = &reader->reading;
	bool was_unreadable = reading->status == DEVICE_UNREADABLE;

	probe_begin(&reader->probe);
	/* Not in reader_create(), since this too can hang. */
	if (!reader->identity.driver)
		reader->probe.live = discovery_is_live(reader->probe.root);
	reader->state_changed = false;
	reading->level = level;
	reading->status = read_device(reader);
	probe_end(&reader->probe);
	if (reader->probe.out_of_descriptors)
		reading->level = READ_NONE;
	if (reader->probe.out_of_descriptors ||
	    (was_unreadable && reading->status == DEVICE_PRESENT))
		reader->identified = false;
	if (reading->level == READ_IDENTITY && reading->status == DEVICE_PRESENT)
		explain_missing_counters(reader);
	return reading->level != READ_LINK || reader->state_changed || reader->probe.errors ||
	       !all_states_known(reading);
}

const struct device_reading *reader_reading(const struct reader *reader)
{
	return &reader->reading;
}

unsigned reader_errors(const struct reader *reader)
{
	return reader->probe.errors;
}

msec_t reader_last_progress(const struct reader *reader)
{
	return reader->probe.last_progress;
}

bool reader_is_in_netdev(const struct reader *reader)
{
	return reader->probe.in_netdev;
}

struct reader *reader_create(struct settings *settings, const char *name, struct budget *budget)
{
	struct reader *reader = xcalloc(1, sizeof(*reader));

	reader->settings = settings_hold(settings);
	reader->identity.name = reader->name = xstrdup(name);
	probe_init(&reader->probe, settings->sysfs, name, budget);
	counters_init(&reader->counters, ".", &reader->reading.counters);
	return reader;
}

void reader_configure(struct reader *reader, struct settings *settings)
{
	if (reader->settings == settings)
		return;
	settings_release(reader->settings);
	reader->settings = settings_hold(settings);
	reader->identified = false;
}

void reader_destroy(struct reader *reader)
{
	remove_ports_from(reader, 0);
	counters_free(&reader->counters, &reader->probe);
	probe_free(&reader->probe);
	settings_release(reader->settings);
	free(reader->reading.ports);
	free(reader->name);
	free(reader);
}
