#include "pci/hwmon.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/intern.h"
#include "base/number.h"
#include "base/text.h"

#define MAX_SENSORS 32
/* Past these a number is a driver's way to say that it has none. */
#define COLDEST (-60 * MILLIDEGREES)
#define HOTTEST (200 * MILLIDEGREES)
/* This close to a limit it is read again, since the module may have been exchanged. */
#define NEAR_LIMIT (15 * MILLIDEGREES)

struct sensor_files {
	const char *name; /* first, for card_part_compare() */
	size_t chip;
	uint64_t number; /* of "temp1_input" */
};

struct sensor_path {
	char folder[PATH_MAX], file[NAME_SIZE];
};

static struct sensor_path path_of(const struct hwmon *hwmon, const char *function,
				  const struct sensor_files *files, const char *ending)
{
	struct sensor_path path;

	TEXT_FORMAT(path.folder, "%s/hwmon/%s", function, hwmon->chips.names[files->chip]);
	TEXT_FORMAT(path.file, "temp%llu_%s", (unsigned long long)files->number, ending);
	return path;
}

static bool parse_millidegrees(const char *text, void *out)
{
	int32_t size;

	if (!parse_int32(text + (*text == '-'), &size))
		return false;
	*(int32_t *)out = *text == '-' ? -size : size;
	return true;
}

static bool read_temperature(struct probe *probe, struct sensor_path path, int32_t *temperature)
{
	return probe_read(probe, path.folder, path.file, NULL, parse_millidegrees, temperature) &&
	       *temperature >= COLDEST && *temperature <= HOTTEST;
}

/* A module without a sensor, such as a copper cable, has a limit of 0. */
static int32_t read_limit(struct probe *probe, struct sensor_path path)
{
	int32_t limit;

	return read_temperature(probe, path, &limit) && limit > 0 ? limit : ABSENT;
}

static void read_limits(const struct hwmon *hwmon, struct probe *probe, const char *function,
			const struct sensor_files *files, struct sensor *sensor)
{
	unsigned refused = probe->refused;
	int32_t high = read_limit(probe, path_of(hwmon, function, files, "max"));
	int32_t critical = read_limit(probe, path_of(hwmon, function, files, "crit"));

	if (critical == ABSENT)
		critical = read_limit(probe, path_of(hwmon, function, files, "emergency"));
	sensor->high = high;
	sensor->critical = critical;
	/* Without its limit a hot sensor would pass for a healthy one. */
	sensor->known &= probe->refused == refused;
}

static void add_sensor(struct hwmon *hwmon, struct probe *probe, const char *function,
		       struct sensor_files files, size_t *count)
{
	struct sensor_path label = path_of(hwmon, function, &files, "label");
	char name[NAME_SIZE];

	probe_optional_text(probe, label.folder, label.file, name, sizeof(name));
	if (!*name)
		TEXT_FORMAT(name, "%.*s", (int)strcspn(label.file, "_"), label.file);
	for (size_t i = 0; i < *count; i++)
		if (text_equal(hwmon->files[i].name, name))
			TEXT_FORMAT(name, "sensor%zu", *count + 1);
	files.name = intern(name);
	if (files.name && *count < MAX_SENSORS)
		*ARRAY_APPEND(hwmon->files, *count) = files;
}

static void find_sensors(struct hwmon *hwmon, struct probe *probe, const char *function,
			 struct card_reading *reading)
{
	struct listing names = { 0 };
	size_t count = 0;

	free(hwmon->files);
	hwmon->files = NULL;
	for (size_t chip = 0; chip < hwmon->chips.count; chip++) {
		struct sensor_files files = { .chip = chip };

		probe_list(probe, path_of(hwmon, function, &files, "").folder, &names);
		for (size_t i = 0; i < names.count; i++) {
			const char *name = names.names[i];
			const char *end =
				text_starts(name, "temp")
					? scan_unsigned(name + strlen("temp"), 10, &files.number)
					: NULL;

			if (end && text_equal(end, "_input"))
				add_sensor(hwmon, probe, function, files, &count);
		}
		listing_clear(&names);
	}
	if (count)
		qsort(hwmon->files, count, sizeof(*hwmon->files), card_part_compare);
	free(reading->sensors);
	reading->sensors = xcalloc(count, sizeof(*reading->sensors));
	reading->sensor_count = count;
	for (size_t i = 0; i < count; i++)
		reading->sensors[i] =
			(struct sensor){ hwmon->files[i].name, .high = ABSENT, .critical = ABSENT };
}

static bool is_near(const struct sensor *sensor, int32_t limit)
{
	return limit != ABSENT && sensor->temperature >= limit - NEAR_LIMIT;
}

void hwmon_read(struct hwmon *hwmon, struct probe *probe, const char *function, bool rescan,
		struct card_reading *reading)
{
	struct listing chips = { 0 };
	char folder[PATH_MAX];

	TEXT_FORMAT(folder, "%s/hwmon", function);
	int error = probe_list(probe, folder, &chips);

	if ((!error || error == ENOENT) && (rescan || !listing_equal(&chips, &hwmon->chips))) {
		listing_clear(&hwmon->chips);
		hwmon->chips = chips;
		find_sensors(hwmon, probe, function, reading);
	} else {
		listing_clear(&chips);
	}
	for (size_t i = 0; i < reading->sensor_count; i++) {
		struct sensor *sensor = &reading->sensors[i];
		const struct sensor_files *files = &hwmon->files[i];
		bool was_known = sensor->known;

		sensor->known = read_temperature(probe, path_of(hwmon, function, files, "input"),
						 &sensor->temperature);
		if (sensor->known && (!was_known || is_near(sensor, sensor->high) ||
				      is_near(sensor, sensor->critical)))
			read_limits(hwmon, probe, function, files, sensor);
	}
}

void hwmon_free(struct hwmon *hwmon)
{
	listing_clear(&hwmon->chips);
	free(hwmon->files);
}
