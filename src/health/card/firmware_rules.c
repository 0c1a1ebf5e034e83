/* The rules on a card's firmware: its health reporters, and its version. */
#include "base/alloc.h"
#include "base/text.h"
#include "health/card/internal.h"

const struct source_counter firmware_counter = {
	"firmware_errors", "the firmware has recovered; see devlink health show and the kernel log"
};

void firmware_observe(struct error_sums *sums, const char *address,
		      const struct card_reading *reading)
{
	FOR_EACH (reporter, reading->reporters, reading->reporter_count) {
		char part[ENTITY_SIZE];

		TEXT_FORMAT(part, "%s %s", address, reporter->name);
		if (reporter_is_firmware(reporter))
			error_sums_add(sums, part, 0, reporter->errors, reading->read_at);
	}
	error_sums_sample(sums);
}

/* What the firmware reporters of all the card's functions say. */
struct survey {
	bool found, has_holes;
	const char *failed, *address; /* the first that is in error, or NULL */
};

static struct survey survey_reporters(const struct card *card)
{
	struct survey survey = { 0 };

	for (size_t i = 0; i < card->device_count; i++) {
		const struct card_device *device = card->devices[i];
		const struct card_reading *values = values_of(device);

		survey.has_holes |= device->was_found && !device->reporters_known;
		FOR_EACH (reporter, values->reporters, values->reporter_count) {
			if (!reporter_is_firmware(reporter))
				continue;
			survey.found = true;
			if (reporter->in_error && !survey.failed) {
				survey.failed = reporter->name;
				survey.address = device->address;
			}
		}
	}
	return survey;
}

/* Returns whether the alarm is active. */
static bool check_state(struct check *check, const struct survey *survey)
{
	const struct alarm_key key = { check->scope, check->subject, ALARM_FIRMWARE, "",
				       "reporter" };
	struct finding finding;

	if (survey->failed) {
		finding = finding_of(
			&key, HEALTH_CRITICAL, check->entity,
			"%s: the firmware's reporter %s is in error; see devlink health show pci/%s and the kernel log, then reset the card",
			check->label, survey->failed, survey->address);
		alarms_raise(check->alarms, &finding, check->now);
		return true;
	}
	if (survey->has_holes)
		return alarms_keep(check->alarms, &key);
	if (survey->found && alarms_keep(check->alarms, &key)) {
		finding = check_finding(check, &key, HEALTH_OK);
		TEXT_APPEND(finding.text, "the firmware is healthy again");
		alarms_clear(check->alarms, &finding, check->now);
	}
	return false;
}

void firmware_check_reporters(struct check *check, const struct card *card)
{
	const struct survey survey = survey_reporters(card);
	const struct alarm_key owner = check_key(check, ALARM_FIRMWARE);
	bool in_error = check_state(check, &survey);

	if (survey.has_holes && card->errors && card->errors[ERRORS_OF_FIRMWARE].part_count)
		check_not_ok(check, HEALTH_UNKNOWN, "its firmware's health can no longer be read");
	/* The count has risen with the error, but that is a warning only once it has recovered. */
	if (in_error || survey.has_holes)
		alarms_keep_all(check->alarms, &owner);
	else if (card->errors)
		error_sums_check(check, &card->errors[ERRORS_OF_FIRMWARE]);
}

void firmware_check_version(struct check *check, const struct card *card)
{
	const struct alarm_key key = { check->scope, check->subject, ALARM_FIRMWARE, "",
				       "version" };
	const struct card_device *matching = NULL;
	struct finding finding;
	bool has_holes = false;

	for (size_t i = 0; i < card->device_count; i++) {
		const struct card_device *device = card->devices[i];
		const char *expected = settings_expected_firmware(check->settings, device->name);

		if (!expected || !device->monitored)
			continue;
		if (!*device->firmware) {
			has_holes = true;
		} else if (text_equal(device->firmware, expected)) {
			matching = device;
		} else {
			finding = finding_of(
				&key, HEALTH_WARNING, check->entity,
				"%s: the firmware is %s, and expect-firmware says %s; update the card, or the setting",
				device->name, device->firmware, expected);
			if (alarms_keep(check->alarms, &key) ||
			    check_may_alarm(check, false, "its firmware is not the expected one"))
				alarms_raise(check->alarms, &finding, check->now);
			return;
		}
	}
	if (has_holes) {
		alarms_keep(check->alarms, &key);
	} else if (matching) {
		finding = finding_of(&key, HEALTH_OK, check->entity,
				     "%s: the firmware is %s, as expected", matching->name,
				     matching->firmware);
		alarms_clear(check->alarms, &finding, check->now);
	} else if (alarms_keep(check->alarms, &key)) {
		finding = check_finding(check, &key, HEALTH_OK);
		TEXT_APPEND(finding.text, "expect-firmware no longer names this device");
		alarms_end(check->alarms, &finding, CLEAR_NOT_WATCHED, check->now);
	}
}
