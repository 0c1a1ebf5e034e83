/* The commands on alarms and their notifications: alarms, clear, forget and test-trap. */
#include <inttypes.h>
#include <unistd.h>

#include "base/log.h"
#include "base/number.h"
#include "base/text.h"
#include "cli/ctl/doctor.h"
#include "cli/ctl/output.h"
#include "cli/ctl/reply.h"
#include "cli/ctl/snmpd_conf.h"
#include "view/snapshot_json.h"

#define RECENT_EVENTS 10
#define INDENT 10
#define POLL_INTERVAL_US 20000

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

static void print_alarm(json_object *alarm, json_object *printed)
{
	char severity[INDENT];

	TEXT_COPY(severity, text_of(alarm, "severity"));
	output_item(colour_of_health(severity), severity, INDENT,
		    "alarm %" PRIu64 " (%s), since %s%s", number_of(alarm, "id"),
		    text_of(alarm, "kind"), local_time_of(alarm, "time").text,
		    flag_of(alarm, "silenced") ? ", silenced" : "");
	print_text_once(alarm, printed);
}

static void print_event(json_object *event, json_object *printed)
{
	const char *type = text_of(event, "type"), *severity = text_of(event, "severity");
	char label[INDENT], alarm[64] = "";

	TEXT_COPY(label, text_equal(type, "raise") ? severity : type);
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
		print_alarm(alarm, printed);
	print_silences(reply);
	output_end_line();
	print_title(!events ? "No events"
		    : first ? "Recent events (--all shows more)"
			    : "Recent events");
	for (size_t i = first; i < events; i++)
		print_event(row_of(reply, "events", i), printed);
	json_object_put(printed);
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

/* Polls until snmpd accepts the test or the timeout ends. Returns the last reply, or NULL. */
static json_object *send_and_wait(const struct options *options, struct no_reply *why)
{
	msec_t deadline = clock_now() + options->timeout;
	json_object *reply = ask_daemon(options, "test-trap", NULL, why);
	char sequence[24];

	if (!reply)
		return NULL;
	TEXT_FORMAT(sequence, "%" PRIu64, number_of(reply, "sequence"));
	do {
		json_object_put(reply);
		usleep(POLL_INTERVAL_US);
		reply = ask_daemon(options, "delivery", sequence, why);
	} while (reply && !flag_of(reply, "accepted") && clock_now() < deadline);
	return reply;
}

/* snmpd accepts a notification also when it has nowhere to send it. */
static bool lacks_sink(const struct options *options, json_object *reply)
{
	struct snmpd_conf conf;

	snmpd_conf_read(&conf, "snmpd", options->snmpd_config);
	bool has_sink = snmpd_conf_sink(&conf) != NULL, known = has_sink || conf.complete;

	snmpd_conf_clear(&conf);
	json_object_object_add(reply, "trap_sink",
			       known ? json_object_new_boolean(has_sink) : NULL);
	return known && !has_sink;
}

static void print_outcome(const struct options *options, json_object *reply, bool no_sink)
{
	uint64_t sequence = number_of(reply, "sequence");

	if (!flag_of(reply, "accepted"))
		output_text(
			"snmpd has not accepted rdmaTestNotification within %s: %s. It stays queued, as event %" PRIu64
			". Run rdma-snmpctl doctor.",
			format_duration(options->timeout).text,
			flag_of(member_of(reply, "daemon"), "connected")
				? "it is connected, but doesn't answer"
				: "rdma-snmpd is not connected to it",
			sequence);
	else
		output_text(
			"snmpd accepted rdmaTestNotification, with rdmaEventSeq %" PRIu64 ". %s",
			sequence,
			no_sink ? "But its configuration has no trap sink, so expect it nowhere. Run rdma-snmpctl doctor."
				: "snmpd doesn't tell whether it arrived: look for it at the receiver.");
}

/* Without snmpd, what an acceptance means depends on the sinks in the daemon's own file. */
static void report_own_delivery(const struct options *options, json_object *reply, const char *file)
{
	struct error error;
	struct snmp_config *config = snmp_config_load(file, &error);

	if (config && !daemon_has_read(member_of(reply, "daemon"), config)) {
		log_warning("%s has changed since rdma-snmpd read it; restart it", file);
		snmp_config_free(config);
		config = NULL;
	}
	bool informs = config && snmp_config_find(config, SNMP_INFORM_SINK);
	bool has_sink = informs || (config && snmp_config_find(config, SNMP_TRAP_SINK));
	uint64_t sequence = number_of(reply, "sequence");

	json_object_object_add(reply, "trap_sink",
			       config ? json_object_new_boolean(has_sink) : NULL);
	if (options->json)
		output_json(reply, false);
	else if (!flag_of(reply, "accepted"))
		output_text(
			"No receiver has acknowledged rdmaTestNotification within %s. It stays queued, as event %" PRIu64
			". Run rdma-snmpctl doctor.",
			format_duration(options->timeout).text, sequence);
	else if (informs)
		output_text(
			"A receiver acknowledged rdmaTestNotification, with rdmaEventSeq %" PRIu64
			".",
			sequence);
	else if (config && !has_sink)
		output_text(
			"rdmaTestNotification went nowhere: the snmp-config has no trap sink. Run rdma-snmpctl doctor.");
	else
		output_text("rdma-snmpd sent rdmaTestNotification, with rdmaEventSeq %" PRIu64
			    ". Look for it at the receiver.",
			    sequence);
	snmp_config_free(config);
}

static void report_snmpd_delivery(const struct options *options, json_object *reply)
{
	bool no_sink = lacks_sink(options, reply);

	if (options->json)
		output_json(reply, false);
	else
		print_outcome(options, reply, no_sink);
}

int run_test_trap(const struct options *options)
{
	struct no_reply why;
	json_object *reply = send_and_wait(options, &why);

	if (!reply)
		return print_error("%s", why.error.text);
	bool accepted = flag_of(reply, "accepted");
	const char *own_file = text_of(member_of(reply, "daemon"), "snmp_config");

	if (*own_file)
		report_own_delivery(options, reply, own_file);
	else
		report_snmpd_delivery(options, reply);
	json_object_put(reply);
	return accepted ? EXIT_FINE : EXIT_FAILED;
}
