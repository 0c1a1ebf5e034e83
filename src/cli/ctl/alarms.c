/* The commands that list alarms and events, and those that end alarms. */
#include <inttypes.h>

#include "base/text.h"
#include "cli/ctl/output.h"
#include "cli/ctl/reply.h"
#include "view/json_put.h"

#define RECENT_EVENTS 10

static void print_title(const char *title)
{
	output_field(BOLD, title, 0);
	output_end_line();
}

/* `printed` has a key for each text so far. */
static void print_text_once(json_object *row, json_object *printed)
{
	const char *text = text_of(row, "text");

	if (member_of(printed, text))
		output_item(PLAIN, "", INDENT, "%s (%s), as above", text_of(row, "entity"),
			    text_of(row, "kind"));
	else
		output_item(PLAIN, "", INDENT, "%s", text);
	put_flag(printed, text, true);
}

static void print_active_alarm(json_object *alarm, json_object *printed)
{
	const char *severity = text_of(alarm, "severity");

	output_item(colour_of_health(severity), severity, INDENT,
		    "alarm %" PRIu64 " (%s), since %s%s", number_of(alarm, "id"),
		    text_of(alarm, "kind"), local_time_of(alarm, "time").text,
		    flag_of(alarm, "silenced") ? ", silenced" : "");
	print_text_once(alarm, printed);
}

static void print_event(json_object *event, json_object *printed)
{
	const char *type = text_of(event, "type"), *severity = text_of(event, "severity");
	const char *label = text_equal(type, "raise") ? severity : type;
	char alarm[64] = "";

	if (member_of(event, "alarm_id"))
		TEXT_FORMAT(alarm, ", alarm %" PRIu64, number_of(event, "alarm_id"));
	if (text_equal(text_of(event, "clear_reason"), clear_reason_name(CLEAR_NOT_WATCHED)))
		TEXT_APPEND(alarm, " is no longer watched");
	output_item(colour_of_health(severity), label, INDENT, "%s, event %" PRIu64 "%s, %s",
		    local_time_of(event, "time").text, number_of(event, "sequence"), alarm,
		    text_of(event, "delivery"));
	print_text_once(event, printed);
}

static void print_alarms(const struct options *options, json_object *reply)
{
	size_t events = count_of(reply, "events");
	size_t first = options->all || events < RECENT_EVENTS ? 0 : events - RECENT_EVENTS;
	json_object *printed = json_object_new_object(), *alarm;

	print_title(count_of(reply, "alarms") ? "Active alarms" : "No active alarms");
	FOR_EACH_ROW (alarm, reply, "alarms")
		print_active_alarm(alarm, printed);
	print_silences(reply);
	output_end_line();
	print_title(!events ? "No events"
		    : first ? "Recent events (--all shows more)"
			    : "Recent events");
	for (size_t i = first; i < events; i++)
		print_event(row_of(reply, "events", i), printed);
	json_object_put(printed);
}

int run_alarms(const struct options *options)
{
	json_object *reply = ask_or_quit(options, "alarms", NULL);

	if (options->json)
		output_json(reply, false);
	else
		print_alarms(options, reply);
	json_object_put(reply);
	return EXIT_FINE;
}

static void print_cleared(json_object *reply)
{
	json_object *alarm;

	FOR_EACH_ROW (alarm, reply, "cleared")
		output_text("Cleared alarm %" PRIu64 " of %s.", number_of(alarm, "id"),
			    text_of(alarm, "entity"));
}

int run_clear(const struct options *options)
{
	json_object *reply = ask_or_quit(options, "clear", options->arguments[0]), *refused;
	int status = count_of(reply, "refused") ? EXIT_FAILED : EXIT_FINE;

	output_report(options, json_object_get(reply), print_cleared);
	FOR_EACH_ROW (refused, reply, "refused")
		print_error("%s", text_of(refused, "reason"));
	json_object_put(reply);
	return status;
}

static void print_repaired(json_object *reply)
{
	size_t remaining = count_of(reply, "remaining");
	json_object *alarm;

	FOR_EACH_ROW (alarm, reply, "ended")
		output_text("Ended alarm %" PRIu64 " (%s) of %s.", number_of(alarm, "id"),
			    text_of(alarm, "kind"), text_of(alarm, "entity"));
	output_text("%s counts afresh. %s", text_of(reply, "repaired"),
		    remaining ? "This is still wrong, so its alarm stays:" : "It has no alarm.");
	FOR_EACH_ROW (alarm, reply, "remaining")
		output_item(colour_of_health(text_of(alarm, "severity")),
			    text_of(alarm, "severity"), INDENT, "%s", text_of(alarm, "text"));
}

int run_repaired(const struct options *options)
{
	json_object *reply = ask_or_quit(options, "repaired", options->arguments[0]);
	int status = count_of(reply, "remaining") ? EXIT_FAILED : EXIT_FINE;

	output_report(options, reply, print_repaired);
	return status;
}

static void print_forgotten(json_object *reply)
{
	output_text(
		"Forgot %s. What is gone has left the tables; of what is still there, only the present state and speed are expected. The settings expect-up, expect-speed and expect-ports still apply.",
		text_of(reply, "forgotten"));
}

int run_forget(const struct options *options)
{
	output_report(options, ask_or_quit(options, "forget", options->arguments[0]),
		      print_forgotten);
	return EXIT_FINE;
}
