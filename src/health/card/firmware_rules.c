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
struct summary {
	bool found, has_holes;
	const char *failed, *address; /* the first that is in error, or NULL */
};

static struct summary summarize_reporters(const struct card *card)
{
	struct summary summary = { 0 };

	for (size_t i = 0; i < card->device_count; i++) {
		const struct card_device *device = card->devices[i];
		const struct card_reading *values = values_of(device);

		summary.has_holes |= device->was_found && !device->reporters_known;
		FOR_EACH (reporter, values->reporters, values->reporter_count) {
			if (!reporter_is_firmware(reporter))
				continue;
			summary.found = true;
			if (reporter->in_error && !summary.failed) {
				summary.failed = reporter->name;
				summary.address = device->address;
			}
		}
	}
	return summary;
}

/* Returns whether the alarm is active. */
static bool check_state(struct check *check, const struct summary *summary)
{
	const struct alarm_key key = { check->scope, check->subject, ALARM_FIRMWARE, "",
				       "reporter" };
	struct finding finding;

	if (summary->failed) {
		finding = finding_of(
			&key, HEALTH_CRITICAL, check->entity,
			"%s: the firmware's reporter %s is in error; see devlink health show pci/%s and the kernel log, then reset the card",
			check->label, summary->failed, summary->address);
		alarms_raise(check->alarms, &finding, check->now);
		return true;
	}
	if (summary->has_holes)
		return alarms_keep(check->alarms, &key);
	if (summary->found && alarms_keep(check->alarms, &key)) {
		finding = check_finding(check, &key, HEALTH_OK);
		TEXT_APPEND(finding.text, "the firmware is healthy again");
		alarms_clear(check->alarms, &finding, check->now);
	}
	return false;
}

void firmware_check_reporters(struct check *check, const struct card *card)
{
	const struct summary summary = summarize_reporters(card);
	const struct alarm_key owner = check_key(check, ALARM_FIRMWARE);
	bool in_error = check_state(check, &summary);

	if (summary.has_holes && card->errors && card->errors[ERRORS_OF_FIRMWARE].part_count)
		check_not_ok(check, HEALTH_UNKNOWN, "its firmware's health can no longer be read");
	/*
	 * A reporter in error has raised its error count too. The count's warning says that the
	 * firmware has recovered, so it waits until no reporter is in error.
	 */
	if (in_error || summary.has_holes)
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
