#include "sysfs/reader.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/number.h"
#include "base/text.h"
#include "sysfs/counters.h"
#include "sysfs/discovery.h"
#include "sysfs/link.h"

struct port_reader {
	struct port_reading reading; /* first, so that the device's list of readings leads here */
	char folder[16];
	struct stamp stamp;
	int held_folder;
	struct link_files link_files;
	struct counters counters;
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
	bool state_changed; /* in this pass */
};

static struct port_reader *port_at(const struct reader *reader, size_t position)
{
	return (struct port_reader *)reader->reading.ports[position];
}

static void release_link_files(struct reader *reader, struct port_reader *port)
{
	budget_release(reader->probe.budget, &port->held_folder);
	link_files_release(&port->link_files, &reader->probe);
}

static void add_port(struct reader *reader, size_t position, uint32_t number)
{
	struct port_reader *port = xcalloc(1, sizeof(*port));

	port->reading = (struct port_reading){ number, unknown_port, unknown_link, { 0 } };
	TEXT_FORMAT(port->folder, "ports/%u", number);
	port->held_folder = NOT_HELD;
	link_files_init(&port->link_files, port->folder);
	counters_init(&port->counters, port->folder, &port->reading.counters);
	*ARRAY_INSERT(reader->reading.ports, reader->reading.port_count, position) = &port->reading;
	reader->identified = false;
}

static void remove_port(struct reader *reader, size_t position)
{
	struct port_reader *port = port_at(reader, position);

	release_link_files(reader, port);
	counters_free(&port->counters, &reader->probe);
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
			if (probe_first_complaint(&reader->probe, "ports", name))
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
	/* No device loses its last port. That is how a folder reads while it is being removed. */
	if (!error && !listing.count && reader->reading.port_count)
		error = ENOENT;
	if (!error)
		remove_ports_from(reader, position);
	listing_clear(&listing);
	return error;
}

/* Walking the path would be most of a link check's cost. A port that leaves fails its read. */
static bool seems_untouched(struct reader *reader, const struct port_reader *port)
{
	struct stamp stamp = port->stamp;

	return port->held_folder != NOT_HELD && port->reading.link.state != STATE_UNKNOWN &&
	       !probe_changed(&reader->probe, port->folder, port->held_folder, &stamp);
}

/* Lets go of files that may have been replaced. True if the port's folder itself was. */
static bool check_port_folder(struct reader *reader, struct port_reader *port)
{
	ino_t before = port->stamp.inode;

	if (reader->reading.level == READ_LINK && seems_untouched(reader, port))
		return false;
	if (probe_changed(&reader->probe, port->folder, NOT_HELD, &port->stamp)) {
		release_link_files(reader, port);
		port->counters.listed = false;
	} else if (port->held_folder == NOT_HELD && port->link_files.held[FILE_STATE] != NOT_HELD) {
		port->held_folder = probe_hold_folder(&reader->probe, port->folder);
	}
	return port->stamp.inode != before;
}

static void read_link(struct reader *reader, struct port_reader *port, enum read_level level)
{
	reader->state_changed |= link_files_read(&port->link_files, &reader->probe,
						 &reader->identity, level, &port->reading);
}

static void read_identity(struct reader *reader)
{
	struct device_reading *reading = &reader->reading;

	reader->probe.live = discovery_is_live(reader->settings->sysfs);
	identity_read(&reader->identity, &reader->probe,
		      reading->port_count ? port_at(reader, 0)->folder : "ports/1", &reading->info);
	/* Real sysfs doesn't stamp a folder for a new file, so list everything again now. */
	reader->counters.listed = false;
	for (size_t i = 0; i < reading->port_count; i++) {
		struct port_reader *port = port_at(reader, i);

		release_link_files(reader, port);
		port->counters.listed = false;
		identity_read_port(&reader->identity, &reader->probe, port->folder,
				   reading->port_count > 1, &port->reading);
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
	if (reader->reading.port_count && probe_first_complaint(&reader->probe, "ports", "."))
		log_info(
			"%s has no counter folders; either its driver keeps none, as siw, or the agent runs outside the host's network namespace",
			reader->name);
}

static bool is_gone(struct reader *reader)
{
	struct stamp stamp = reader->stamp;

	probe_changed(&reader->probe, ".", NOT_HELD, &stamp);
	return !stamp.inode;
}

static enum device_status let_go(struct reader *reader)
{
	reader->identified = false;
	remove_ports_from(reader, 0);
	counters_free(&reader->counters, &reader->probe);
	return DEVICE_GONE;
}

static enum device_status read_device(struct reader *reader)
{
	struct device_reading *reading = &reader->reading;

	for (size_t i = 0; i < reading->port_count; i++) {
		if (check_port_folder(reader, port_at(reader, i))) {
			reader->identified = false;
			probe_forgive(&reader->probe);
		}
	}
	if (reading->level == READ_LINK && reader->identified) {
		for (size_t i = 0; i < reading->port_count; i++)
			read_link(reader, port_at(reader, i), READ_LINK);
		/* One that refuses every read is left in peace until it answers this one. */
		if (reading->status == DEVICE_PRESENT || !reader->probe.answered)
			return reading->status;
	}

	if (reading->level == READ_SAMPLE && reader->identified)
		return read_sample(reader);

	reading->error = list_ports(reader);
	reading->level = MAX(reading->level, READ_RESCAN);
	if (probe_changed(&reader->probe, ".", NOT_HELD, &reader->stamp) || !reader->identified)
		reading->level = READ_IDENTITY;
	if (!reader->stamp.inode)
		return let_go(reader);
	for (size_t i = 0; i < reading->port_count; i++)
		if (!port_at(reader, i)->stamp.inode)
			check_port_folder(reader, port_at(reader, i));
	/* The key of an unreadable device is worth one try, not one at each check. */
	if (reading->level == READ_IDENTITY && (!reading->error || !reader->identity.driver))
		read_identity(reader);
	/* Files vanish one by one from a device that is being removed; that is no new identity. */
	if (reading->level == READ_IDENTITY && is_gone(reader))
		return let_go(reader);
	reader->identified &= !reading->error;
	return reading->error ? DEVICE_UNREADABLE : read_sample(reader);
}

bool reader_run(struct reader *reader, enum read_level level)
{
	struct device_reading *reading = &reader->reading;
	bool was_unreadable = reading->status == DEVICE_UNREADABLE;

	probe_begin(&reader->probe);
	reader->state_changed = false;
	reading->level = level;
	reading->status = read_device(reader);
	probe_end(&reader->probe);
	if (reader->probe.starved)
		reading->level = READ_NONE;
	if (reader->probe.starved || (was_unreadable && reading->status == DEVICE_PRESENT))
		reader->identified = false;
	if (reading->level == READ_IDENTITY && reading->status == DEVICE_PRESENT)
		explain_missing_counters(reader);
	return reading->level != READ_LINK || reader->state_changed || reader->probe.errors;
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
