#include "sysfs/counters.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/intern.h"
#include "base/log.h"
#include "base/text.h"

/* port_*_data counts words, whatever the link's width. On hfi1 it counts flits. */
#define OCTETS_IN_WORD 4
#define OCTETS_IN_FLIT 8

static const char *const folder_names[FOLDER_COUNT] = { "counters", "counters_ext", "hw_counters" };

void counters_init(struct counters *counters, const char *parent, struct counter_reading *reading)
{
	*counters = (struct counters){ .reading = reading, .cache_filler = NO_FILE };
	for (size_t folder = 0; folder < FOLDER_COUNT; folder++)
		TEXT_FORMAT(counters->folders[folder], "%s/%s", parent, folder_names[folder]);
}

static void release_files(struct counters *counters, struct probe *probe)
{
	for (size_t i = 0; i < counters->reading->file_count; i++)
		budget_release(probe->budget, &counters->held[i]);
}

void counters_free(struct counters *counters, struct probe *probe)
{
	struct counter_reading *reading = counters->reading;

	release_files(counters, probe);
	free(counters->held);
	free(reading->files);
	free(reading->inputs);
	counters->held = NULL;
	memset(reading, 0, sizeof(*reading));
}

bool counters_exist(const struct counters *counters)
{
	for (size_t folder = 0; folder < FOLDER_COUNT; folder++)
		if (counters->stamps[folder].inode)
			return true;
	return false;
}

static uint16_t find_file(const struct counter_reading *reading, enum counter_folder folder,
			  const char *name)
{
	const struct counter_file wanted = { .name = name, .folder = (uint8_t)folder };
	const struct counter_file *found =
		ARRAY_FIND(&wanted, reading->files, reading->file_count, counter_file_compare);

	return found ? (uint16_t)(found - reading->files) : NO_FILE;
}

static void map_row(struct counter_reading *reading, size_t row, enum counter_folder folder,
		    const char *name, const char *addend, uint16_t factor)
{
	struct column_input mapping = {
		.row = (uint16_t)row,
		.file = find_file(reading, folder, name),
		.addend = addend ? find_file(reading, folder, addend) : NO_FILE,
		.factor = factor,
	};

	/* Half of a sum would be a wrong number. */
	if (mapping.file != NO_FILE && (!addend || mapping.addend != NO_FILE))
		*ARRAY_APPEND(reading->inputs, reading->input_count) = mapping;
}

/* Old vendor stacks have port_rcv_data_64 and port_unicast_rcv_packets, in counters_ext/. */
static void map_traffic(struct counter_reading *reading, size_t row, uint16_t factor, bool wide)
{
	const char *file = catalogue[row].file;
	char other[NAME_SIZE];

	TEXT_FORMAT(other, row < TRAFFIC_ROWS ? "%s_64" : "port_%s", file);
	if (wide)
		map_row(reading, row, FOLDER_STANDARD, file, NULL, factor);
	map_row(reading, row, FOLDER_STANDARD, other, NULL, factor);
	map_row(reading, row, FOLDER_EXTENDED, other, NULL, factor);
	if (!wide)
		map_row(reading, row, FOLDER_STANDARD, file, NULL, factor);
}

void counters_map_rows(struct counter_reading *reading, const struct driver *driver, bool wide)
{
	uint16_t data_factor = driver->omni_path ? OCTETS_IN_FLIT : OCTETS_IN_WORD;

	reading->input_count = 0;
	for (size_t row = 0; row < catalogue_size; row++) {
		enum counter_table table = catalogue[row].table;

		if (table == TABLE_TRAFFIC)
			map_traffic(reading, row, row <= OUT_OCTETS ? data_factor : 1, wide);
		else
			map_row(reading, row,
				table == TABLE_ERROR ? FOLDER_STANDARD : FOLDER_DRIVER,
				catalogue[row].file, NULL, 1);
	}
	for (size_t i = 0; i < driver_count; i++)
		for (const struct spelling *other = drivers[i].spellings; other && other->counter;
		     other++)
			map_row(reading, (size_t)(catalogue_find(other->counter) - catalogue),
				FOLDER_DRIVER, other->file, other->addend, 1);
}

static struct counter_file describe(const char *name, enum counter_folder folder,
				    const struct driver *driver, bool wide)
{
	struct counter_file file = { .name = name, .folder = (uint8_t)folder };
	const struct catalogue_row *row = folder == FOLDER_STANDARD ? catalogue_find(name) : NULL;

	if (folder == FOLDER_DRIVER) {
		file.kind = (uint8_t)driver_counter_kind(driver, name);
	} else if (row && !driver->never_saturates) {
		file.kind = COUNTER_SATURATES;
		file.bits = (uint8_t)(row->table == TABLE_TRAFFIC && wide ? 64 : row->bits);
	}
	return file;
}

static void add_files(struct counters *counters, struct probe *probe, enum counter_folder folder,
		      const struct listing *listing, const struct driver *driver,
		      const struct filter *filter, bool wide)
{
	struct counter_reading *reading = counters->reading;
	const char *path = counters->folders[folder];
	size_t taken = 0, skipped = 0;

	for (size_t i = 0; i < listing->count; i++) {
		const char *name = listing->names[i];

		if (text_equal(name, "lifespan") || !filter_passes(filter, name))
			continue;
		if (folder == FOLDER_STANDARD && driver->unfilled &&
		    !fnmatch(driver->unfilled, name, 0))
			continue;
		bool fits = strlen(name) < NAME_SIZE && text_is_clean(name) &&
			    (taken < MAX_COUNTERS_IN_FOLDER || catalogue_find(name));

		name = fits ? intern(name) : NULL;
		if (name)
			*ARRAY_APPEND(reading->files, reading->file_count) =
				describe(name, folder, driver, wide);
		taken += name != NULL;
		skipped += name == NULL;
	}
	if (skipped && probe_log_once(probe, path, ""))
		log_warning(
			"%s/%s: skipping %zu counters; the limit is %d in a folder and %d names on a host, each up to %d bytes of plain text",
			probe->path, path, skipped, MAX_COUNTERS_IN_FOLDER, INTERN_LIMIT,
			NAME_SIZE - 1);
}

/* The new list takes over the files that the old one holds open. */
static void move_held_files(struct counters *old, struct counters *new)
{
	for (size_t i = 0; i < old->reading->file_count; i++) {
		const struct counter_file *file = &old->reading->files[i];
		uint16_t position = find_file(new->reading, file->folder, file->name);

		if (position == NO_FILE)
			continue;
		new->held[position] = old->held[i];
		old->held[i].fd = 0;
	}
}

static void replace_files(struct counters *counters, struct probe *probe,
			  const struct listing *listings, const struct driver *driver,
			  const struct filter *filter)
{
	bool wide = listing_has(&listings[FOLDER_STANDARD], "unicast_rcv_packets") ||
		    listing_has(&listings[FOLDER_STANDARD], "port_unicast_rcv_packets");
	struct counter_reading *reading = counters->reading, old_reading = *reading;
	struct counters old = { .reading = &old_reading, .held = counters->held };

	*reading = (struct counter_reading){ 0 };
	for (enum counter_folder folder = 0; folder < FOLDER_COUNT; folder++)
		add_files(counters, probe, folder, &listings[folder], driver, filter, wide);
	ARRAY_SORT(reading->files, reading->file_count, counter_file_compare);
	counters->held = xcalloc(reading->file_count, sizeof(*counters->held));
	move_held_files(&old, counters);
	counters_free(&old, probe);
	counters->cache_filler = find_file(reading, FOLDER_DRIVER, "rx_write_requests");
	counters_map_rows(reading, driver, wide);
}

static void list_files(struct counters *counters, struct probe *probe, const struct driver *driver,
		       const struct filter *filter)
{
	struct listing listings[FOLDER_COUNT] = { 0 };

	counters->listed = true;
	for (size_t folder = 0; folder < FOLDER_COUNT; folder++) {
		const char *path = counters->folders[folder];

		if (probe_changed(probe, path, &counters->stamps[folder]))
			release_files(counters, probe);
		int error = counters->stamps[folder].inode
				    ? probe_list(probe, path, &listings[folder])
				    : 0;

		if (!error || error == ENOENT || error == ENOTDIR)
			continue;
		counters->listed = false;
		if (!probe->out_of_descriptors && probe_log_once(probe, path, "."))
			log_warning("cannot list %s/%s: %s", probe->path, path, strerror(error));
	}
	/* A folder that can't be listed for now may still have the files that it had. */
	if (counters->listed || !counters->reading->file_count)
		replace_files(counters, probe, listings, driver, filter);
	for (size_t folder = 0; folder < FOLDER_COUNT; folder++)
		listing_clear(&listings[folder]);
}

static void read_file(struct counters *counters, struct probe *probe, size_t position)
{
	struct counter_file *file = &counters->reading->files[position];
	bool read = probe_read(probe, counters->folders[file->folder], file->name,
			       &counters->held[position], parse_counter, &file->value);

	file->read_at =
		read ? atomic_load_explicit(&probe->last_progress, memory_order_relaxed) : 0;
}

/* A new or replaced folder changes its parent's stamp; the caller then clears `listed`. */
static bool folders_changed(struct counters *counters, struct probe *probe)
{
	for (size_t folder = 0; folder < FOLDER_COUNT; folder++) {
		struct stamp stamp = counters->stamps[folder]; /* list_files() renews it */

		/* Once the kernel has filled a folder, its stamp never changes. */
		if (stamp.inode && !(probe->live && stamp.trusted) &&
		    probe_changed(probe, counters->folders[folder], &stamp))
			return true;
	}
	return false;
}

void counters_read(struct counters *counters, struct probe *probe, const struct driver *driver,
		   const struct filter *filter)
{
	const struct counter_reading *reading = counters->reading;
	size_t next = 0;

	if (!counters->listed || folders_changed(counters, probe))
		list_files(counters, probe, driver, filter);

	for (; next < reading->file_count && reading->files[next].folder != FOLDER_DRIVER; next++)
		read_file(counters, probe, next);
	/*
	 * On mlx5 only a read of this file fills the kernel's cache of hw_counters. Reading it
	 * first saves a firmware command for each of the other files.
	 */
	if (counters->cache_filler != NO_FILE)
		read_file(counters, probe, counters->cache_filler);
	for (; next < reading->file_count; next++)
		if (next != counters->cache_filler)
			read_file(counters, probe, next);
}
