#include "pci/hwmon.h"

#include <errno.h>
#include <inttypes.h>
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
/* A sensor this close to a limit has its limits read again: the transceiver may be a new one. */
#define NEAR_LIMIT (15 * MILLIDEGREES)

struct sensor_files {
	const char *name; /* first, for card_name_compare() */
	char *folder;
	char start[NAME_SIZE]; /* of each file's name, as "temp1" of "temp1_input" */
};

static bool parse_millidegrees(const char *text, void *out)
{
	int32_t size;

	if (!parse_int32(text + (*text == '-'), &size))
		return false;
	*(int32_t *)out = *text == '-' ? -size : size;
	return true;
}

static bool read_temperature(struct probe *probe, const struct sensor_files *files,
			     const char *ending, int32_t *temperature)
{
	char file[NAME_SIZE];

	TEXT_FORMAT(file, "%s_%s", files->start, ending);
	return probe_read(probe, files->folder, file, NULL, parse_millidegrees, temperature) &&
	       *temperature >= COLDEST && *temperature <= HOTTEST;
}

/* A module without a sensor, such as a copper cable, has a limit of 0. */
static int32_t read_limit(struct probe *probe, const struct sensor_files *files, const char *ending)
{
	int32_t limit;

	return read_temperature(probe, files, ending, &limit) && limit > 0 ? limit : ABSENT;
}

static void read_limits(struct probe *probe, const struct sensor_files *files,
			struct sensor *sensor)
{
	unsigned refused = probe->refused;

	sensor->high = read_limit(probe, files, "max");
	sensor->critical = read_limit(probe, files, "crit");
	if (sensor->critical == ABSENT)
		sensor->critical = read_limit(probe, files, "emergency");
	/* Without its limit a hot sensor would pass for a healthy one. */
	sensor->known &= probe->refused == refused;
}

static void add_sensor(struct hwmon *hwmon, struct probe *probe, const char *folder,
		       uint64_t number)
{
	struct sensor_files files;
	char label[NAME_SIZE], name[NAME_SIZE];

	TEXT_FORMAT(files.start, "temp%" PRIu64, number);
	TEXT_FORMAT(label, "%s_label", files.start);
	probe_optional_text(probe, folder, label, name, sizeof(name));
	if (!*name)
		TEXT_COPY(name, files.start);
	FOR_EACH (other, hwmon->files, hwmon->count)
		if (text_equal(other->name, name))
			TEXT_FORMAT(name, "sensor%zu", hwmon->count + 1);
	files.name = intern(name);
	if (!files.name || hwmon->count == MAX_SENSORS)
		return;
	files.folder = xstrdup(folder);
	*ARRAY_APPEND(hwmon->files, hwmon->count) = files;
}

static void find_sensors(struct hwmon *hwmon, struct probe *probe, const char *function,
			 struct card_reading *reading)
{
	FOR_EACH (chip, hwmon->chips.names, hwmon->chips.count) {
		struct listing names = { 0 };
		char folder[PATH_MAX];
		uint64_t number;

		TEXT_FORMAT(folder, "%s/hwmon/%s", function, *chip);
		probe_list(probe, folder, &names);
		FOR_EACH (name, names.names, names.count) {
			const char *end =
				text_starts(*name, "temp")
					? scan_unsigned(*name + strlen("temp"), 10, &number)
					: NULL;

			if (end && text_equal(end, "_input"))
				add_sensor(hwmon, probe, folder, number);
		}
		listing_clear(&names);
	}
	ARRAY_SORT(hwmon->files, hwmon->count, card_name_compare);
	free(reading->sensors);
	reading->sensors = xcalloc(hwmon->count, sizeof(*reading->sensors));
	reading->sensor_count = hwmon->count;
	for (size_t i = 0; i < hwmon->count; i++)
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
		hwmon_clear(hwmon);
		hwmon->chips = chips;
		find_sensors(hwmon, probe, function, reading);
	} else {
		listing_clear(&chips);
	}
	for (size_t i = 0; i < reading->sensor_count; i++) {
		struct sensor *sensor = &reading->sensors[i];
		const struct sensor_files *files = &hwmon->files[i];
		bool was_known = sensor->known;

		sensor->known = read_temperature(probe, files, "input", &sensor->temperature);
		if (sensor->known && (!was_known || is_near(sensor, sensor->high) ||
				      is_near(sensor, sensor->critical)))
			read_limits(probe, files, sensor);
	}
}

void hwmon_clear(struct hwmon *hwmon)
{
	listing_clear(&hwmon->chips);
	FOR_EACH (files, hwmon->files, hwmon->count)
		free(files->folder);
	free(hwmon->files);
	hwmon->files = NULL;
	hwmon->count = 0;
}
