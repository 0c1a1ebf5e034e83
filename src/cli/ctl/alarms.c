/* The commands on alarms: alarms, clear and forget. */
#include <inttypes.h>

#include "base/number.h"
#include "base/text.h"
#include "cli/ctl/output.h"
#include "cli/ctl/reply.h"

#define RECENT_EVENTS 10
#define INDENT 10

static struct number_text local_time(json_object *row)
{
	struct number_text out = { "" };
	struct tm parts = { 0 };

	if (strptime(text_of(row, "time"), "%Y-%m-%dT%H:%M:%SZ", &parts)) {
		time_t seconds = timegm(&parts);

		if (localtime_r(&seconds, &parts))
			strftime(out.text, sizeof(out.text), "%Y-%m-%d %H:%M:%S %Z", &parts);
	}
	return out;
}

static void print_title(const char *title)
{
	output_piece(STRONG, title, 0);
	output_end_line();
}

static void print_alarm(json_object *alarm)
{
	char severity[INDENT];

	TEXT_COPY(severity, text_of(alarm, "severity"));
	output_item(colour_of_health(severity), severity, INDENT,
		    "alarm %" PRIu64 " (%s), since %s", number_of(alarm, "id"),
		    text_of(alarm, "kind"), local_time(alarm).text);
	output_item(PLAIN, "", INDENT, "%s", text_of(alarm, "text"));
}

static void print_event(json_object *event)
{
	const char *type = text_of(event, "type"), *severity = text_of(event, "severity");
	char label[INDENT], alarm[64] = "";

	TEXT_COPY(label, text_equal(type, "raise") ? severity : type);
	if (member_of(event, "alarm_id"))
		TEXT_FORMAT(alarm, ", alarm %" PRIu64, number_of(event, "alarm_id"));
	output_item(colour_of_health(severity), label, INDENT, "%s, event %" PRIu64 "%s, %s",
		    local_time(event).text, number_of(event, "sequence"), alarm,
		    text_of(event, "delivery"));
	output_item(PLAIN, "", INDENT, "%s", text_of(event, "text"));
}

static void print_alarms(const struct options *options, json_object *reply)
{
	size_t events = count_of(reply, "events");
	size_t first = options->all || events < RECENT_EVENTS ? 0 : events - RECENT_EVENTS;
	json_object *alarm;

	print_title(count_of(reply, "alarms") ? "Active alarms" : "No active alarms");
	FOR_EACH_ROW (alarm, reply, "alarms")
		print_alarm(alarm);
	output_end_line();
	print_title(!events ? "No events"
		    : first ? "Recent events (--all shows more)"
			    : "Recent events");
	for (size_t i = first; i < events; i++)
		print_event(row_of(reply, "events", i));
}

static void print_cleared(const struct options *options, json_object *reply)
{
	json_object *alarm;

	(void)options;
	FOR_EACH_ROW (alarm, reply, "cleared")
		output_text("Cleared alarm %" PRIu64 " of %s.", number_of(alarm, "id"),
			    text_of(alarm, "entity"));
}

static void print_forgotten(const struct options *options, json_object *reply)
{
	(void)options;
	output_text(
		"Forgot %s. What is gone has left the tables; of what is still there, only the present state and speed are expected. The settings expect-up, expect-speed and expect-ports still apply.",
		text_of(reply, "forgotten"));
}

static int ask_and_print(const struct options *options, const char *command,
			 void (*print)(const struct options *, json_object *))
{
	struct no_reply why;
	json_object *reply = ask_daemon(options, command, options->argument, &why), *refusal;
	int status = EXIT_FINE;

	if (!reply)
		return complain("%s", why.error.text);
	if (options->json)
		output_json(reply, false);
	else
		print(options, reply);
	FOR_EACH_ROW (refusal, reply, "refused")
		status = complain("%s", text_of(refusal, "reason"));
	json_object_put(reply);
	return status;
}

int run_alarms(const struct options *options)
{
	return ask_and_print(options, "alarms", print_alarms);
}

int run_clear(const struct options *options)
{
	return ask_and_print(options, "clear", print_cleared);
}

int run_forget(const struct options *options)
{
	return ask_and_print(options, "forget", print_forgotten);
}
