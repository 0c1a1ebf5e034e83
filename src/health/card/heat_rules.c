/* The rule on a card's temperatures. */
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "health/card/internal.h"

/* How far it must cool below a limit, so that an alarm doesn't chatter. */
#define HYSTERESIS (3 * MILLIDEGREES)

struct heat_limits heat_limits_of(const struct sensor *sensor, const struct settings *settings)
{
	int32_t margin = (int32_t)settings->heat_margin * MILLIDEGREES;
	struct heat_limits limits = { sensor->high, sensor->critical };

	if (sensor->critical > margin &&
	    (sensor->high == ABSENT || sensor->high > sensor->critical - margin))
		limits.warning = sensor->critical - margin;
	return limits;
}

static bool has_reached(const struct sensor *sensor, int32_t limit, bool had_reached)
{
	return limit != ABSENT && sensor->temperature >= limit - (had_reached ? HYSTERESIS : 0);
}

static uint32_t degrees(int32_t millidegrees)
{
	return (uint32_t)MAX(millidegrees, 0) / MILLIDEGREES;
}

static void check_sensor(struct check *check, const struct sensor *sensor)
{
	const struct heat_limits limits = heat_limits_of(sensor, check->settings);
	struct alarm_key key = check_key(check, ALARM_HEAT);

	TEXT_COPY(key.counter, sensor->name);
	const struct alarm *alarm = alarms_keep(check->alarms, &key);
	enum health_level before = alarm ? alarm->finding.severity : HEALTH_OK, level = HEALTH_OK;

	if (has_reached(sensor, limits.critical, before == HEALTH_CRITICAL))
		level = HEALTH_CRITICAL;
	else if (has_reached(sensor, limits.warning, alarm))
		level = HEALTH_WARNING;
	/* A text that followed each degree would have the state file written at each sample. */
	if (!sensor->known || level == before)
		return;
	int32_t limit = limits.critical != ABSENT ? limits.critical : limits.warning;
	struct finding finding = check_finding(check, &key, level);

	TEXT_APPEND(finding.text, "the sensor %s is at %u C", sensor->name,
		    degrees(sensor->temperature));
	if (level == HEALTH_OK)
		TEXT_APPEND(finding.text, "; back to normal");
	else
		TEXT_APPEND(finding.text, ", and its limit is %u C; check the fans and the airflow",
			    degrees(limit));
	finding.facts[0] = degrees(sensor->temperature);
	finding.facts[1] = degrees(limit);
	check_raise_or_clear(check, &finding, level != HEALTH_OK);
}

/* Each of a card's functions shows the chip's sensor, under the same name. */
static const struct sensor *hottest_of_name(const struct card *card, const char *name)
{
	const struct sensor *hottest = NULL;

	for (size_t i = 0; i < card->device_count; i++) {
		const struct card_reading *values = values_of(card->devices[i]);

		FOR_EACH (sensor, values->sensors, values->sensor_count)
			if (sensor->name == name &&
			    (!hottest || !hottest->known ||
			     (sensor->known && sensor->temperature > hottest->temperature)))
				hottest = sensor;
	}
	return hottest;
}

void heat_check(struct check *check, const struct card *card)
{
	for (size_t i = 0; i < card->device_count; i++) {
		const struct card_reading *values = values_of(card->devices[i]);

		FOR_EACH (sensor, values->sensors, values->sensor_count)
			if (sensor == hottest_of_name(card, sensor->name))
				check_sensor(check, sensor);
	}
}
