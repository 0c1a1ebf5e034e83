/* status --since: reads an earlier report, finds how it relates to now, and prints the changes. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/ctl/direct.h"
#include "cli/ctl/output.h"
#include "cli/ctl/reply.h"
#include "cli/ctl/status.h"
#include "control/protocol.h"
#include "view/json_put.h"

#define FILE_LIMIT ((size_t)64 << 20)

static const char *const notes[] = {
	[SAME_DAEMON] = "",
	[NO_DAEMON] = "The file was made without rdma-snmpd, so a reset may hide part of a rise.",
	[OTHER_DAEMON] =
		"rdma-snmpd has stopped or restarted meanwhile, so a counter may have risen by more than is shown.",
	[REBOOTED] = "The host has rebooted meanwhile. This is what rose since then.",
};

static bool has_type(json_object *object, const char *key, json_type type)
{
	return json_object_is_type(member_of(object, key), type);
}

static bool has_whole_counters(json_object *port)
{
	struct json_object_iter counter;
	uint64_t value;

	if (!has_type(port, "counters", json_type_object))
		return false;
	json_object_object_foreachC (member_of(port, "counters"), counter)
		if (!parse_decimal(json_line(counter.val), &value))
			return false;
	return true;
}

static bool check_report(json_object *report, struct error *error)
{
	if (!report)
		return fail(
			error,
			"it is not JSON in UTF-8, or is cut short; make it with rdma-snmpctl status --json");
	if (number_of(report, "version") != CONTROL_VERSION ||
	    !has_type(report, "devices", json_type_array) ||
	    !has_type(report, "ports", json_type_array))
		return fail(error, "it is not a report of rdma-snmpctl status --json, version %d",
			    CONTROL_VERSION);
	if (member_of(report, "time") && !*local_time_of(report, "time").text)
		return fail(error, "it is damaged: its time is not like 2026-01-31T12:00:00Z");
	for (size_t i = 0; i < count_of(report, "ports"); i++) {
		json_object *port = row_of(report, "ports", i);

		if (!*text_of(port, "name") || !*text_of(port, "state") ||
		    !has_whole_counters(port))
			return fail(
				error,
				"it is damaged: port %zu lacks its name, its state or whole numbers as counters",
				i + 1);
	}
	return true;
}

static _Noreturn void refuse(const struct options *options, const char *why)
{
	quit(EXIT_BAD_INPUT, "--since %.200s: %s", options->since, why);
}

static json_object *read_report(const struct options *options)
{
	struct error error;
	char *text;
	size_t size;
	int problem = file_read(options->since, FILE_LIMIT, &text, &size);

	if (problem)
		refuse(options, strerror(problem));
	json_object *report = json_parse(text);

	free(text);
	if (!check_report(report, &error))
		refuse(options, error.text);
	return report;
}

/* A key that one of them lacks, as in a file of release 0.1.0, is no difference. */
static bool differ(json_object *a, json_object *b, const char *key)
{
	return *text_of(a, key) && *text_of(b, key) &&
	       !text_equal(text_of(a, key), text_of(b, key));
}

/* Whether both have devices with a GUID, and none in common. */
static bool have_other_cards(json_object *before, json_object *now)
{
	json_object *old, *device;
	bool compared = false;

	FOR_EACH_ROW (old, before, "devices")
		FOR_EACH_ROW (device, now, "devices") {
			if (!guid_is_set(text_of(old, "node_guid")) ||
			    !guid_is_set(text_of(device, "node_guid")))
				continue;
			if (!differ(old, device, "node_guid"))
				return false;
			compared = true;
		}
	return compared;
}

static bool check_host(json_object *before, json_object *now, struct error *error)
{
	/* Containers on one host have names of their own, and the same boot id. */
	if (differ(before, now, "host") && differ(before, now, "boot_id"))
		return fail(error, "it is from another host, %.100s", text_of(before, "host"));
	return !have_other_cards(before, now) ||
	       fail(error, "it is from another host: none of its devices' GUIDs is here");
}

static enum continuity continuity_of(json_object *before, json_object *now)
{
	json_object *old = member_of(before, "daemon"), *daemon = member_of(now, "daemon");

	if (differ(before, now, "boot_id"))
		return REBOOTED;
	if (!old)
		return NO_DAEMON;
	return daemon && number_of(old, "pid") == number_of(daemon, "pid") &&
			       number_of(old, "started_ms") == number_of(daemon, "started_ms")
		       ? SAME_DAEMON
		       : OTHER_DAEMON;
}

/* The time alone would not do: without the daemon, every alarm is raised at this moment. */
static bool is_new(json_object *alarm, json_object *before)
{
	json_object *old;

	FOR_EACH_ROW (old, before, "alarms")
		if (!differ(old, alarm, "text"))
			return false;
	return strcmp(text_of(alarm, "time"), text_of(before, "time")) >= 0;
}

/* A file of release 0.1.0 has neither alarms nor a time to tell by. */
static void add_new_alarms(json_object *before, json_object *now, json_object *out)
{
	json_object *list = member_of(before, "time") ? json_object_new_array() : NULL, *alarm;

	json_object_object_add(out, "alarms", list);
	FOR_EACH_ROW (alarm, now, "alarms")
		if (list && is_new(alarm, before))
			json_object_array_add(list, json_object_get(alarm));
}

static json_object *compare(const struct options *options, json_object *before, json_object *now)
{
	enum continuity continuity = continuity_of(before, now);
	/*
	 * A daemon's totals carry on through resets and wraps, so they compare only with totals of
	 * the same run. Any other file from this boot is compared with the values in sysfs.
	 */
	bool needs_sysfs =
		member_of(now, "daemon") && (continuity == NO_DAEMON || continuity == OTHER_DAEMON);
	json_object *counted = needs_sysfs ? direct_status_or_quit(options) : json_object_get(now);
	json_object *out = control_reply();

	put_text(out, "since", text_of(before, "time"));
	put_flag(out, "rebooted", continuity == REBOOTED);
	put_flag(out, "exact", continuity == SAME_DAEMON);
	put_text(out, "note", notes[continuity]);
	put_number(out, "ports_in_trouble", status_compare(before, counted, continuity, out));
	add_new_alarms(before, now, out);
	json_object_put(counted);
	return out;
}

static void print_rise(const char *name, json_object *rise)
{
	if (!rise)
		output_item(PLAIN, "", INDENT, "%s is lower than before; its rise is not known",
			    name);
	else if (text_equal(name, "in_octets") || text_equal(name, "out_octets"))
		output_item(PLAIN, "", INDENT, "%s +%sB", name,
			    format_scaled(json_u64(rise), " kMGTPE", " ").text);
	else
		output_item(PLAIN, "", INDENT, "%s +%" PRIu64, name, json_u64(rise));
}

static void print_port(json_object *port)
{
	json_object *rose = member_of(port, "rose");
	const char *change = text_of(port, "change");
	const char *summary = !rose				? " no counters to compare"
			      : json_object_object_length(rose) ? ""
								: " nothing rose";
	struct json_object_iter counter;

	output_item(RED, flag_of(port, "trouble") ? "trouble" : "", INDENT, "%s%s%s%s%s",
		    text_of(port, "name"), *change ? " " : "", change,
		    flag_of(port, "reset") ? ", counters were reset:" : ":", summary);
	if (!rose)
		return;
	json_object_object_foreachC (rose, counter)
		print_rise(counter.key, counter.val);
	if (member_of(port, "saturated"))
		output_item(PLAIN, "", INDENT, "stuck at the maximum, so no rise shows: %s",
			    text_of(port, "saturated"));
}

static void print_changes(json_object *changes)
{
	struct number_text since = local_time_of(changes, "since");
	size_t ports = count_of(changes, "ports"), alarms = count_of(changes, "alarms");
	char new_alarms[48] = "";
	json_object *row;

	if (member_of(changes, "alarms"))
		TEXT_FORMAT(new_alarms, ", %zu new alarm%s", alarms, plural(alarms));
	output_text("Since %s: trouble on %" PRIu64 " of %zu port%s%s",
		    *since.text ? since.text : "the file was made",
		    number_of(changes, "ports_in_trouble"), ports, plural(ports), new_alarms);
	if (member_of(changes, "note"))
		output_text("%s", text_of(changes, "note"));
	FOR_EACH_ROW (row, changes, "alarms")
		status_print_alarm(row);
	FOR_EACH_ROW (row, changes, "ports") {
		output_end_line();
		print_port(row);
	}
}

int run_status_since(const struct options *options)
{
	struct error error;

	if (options->watch || options->arguments[0])
		refuse(options, "it goes with neither --watch nor a name");
	json_object *before = read_report(options);
	json_object *now = status_fetch(options);

	if (!check_host(before, now, &error))
		refuse(options, error.text);
	output_report(options, compare(options, before, now), print_changes);
	json_object_put(before);
	json_object_put(now);
	return EXIT_FINE;
}
