/* A status report for a person: the cause of its health, the tables, and every alarm. */
#include <inttypes.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cli/ctl/output.h"
#include "cli/ctl/reply.h"
#include "cli/ctl/status.h"

static void add_rate(struct text_table *table, json_object *port, const char *key)
{
	uint64_t kbps = number_of(port, key);

	if (kbps)
		table_add(table, PLAIN, "%sb/s", format_scaled(kbps, "kMGT", " ").text);
	else
		table_add(table, PLAIN, "%s", member_of(port, key) ? "0" : "");
}

static void add_number(struct text_table *table, json_object *row, const char *key)
{
	if (member_of(row, key))
		table_add(table, PLAIN, "%" PRIu64, number_of(row, key));
	else
		table_add(table, PLAIN, "-");
}

static void add_errors(struct text_table *table, json_object *port)
{
	uint64_t errors = number_of(port, "errors");

	if (errors >= 100000)
		table_add(table, PLAIN, "%s", format_scaled(errors, " kMGTPE", "").text);
	else
		add_number(table, port, "errors");
}

static void print_ports(json_object *status)
{
	static const struct table_column columns[] = {
		{ .title = "PORT" },
		{ .title = "NETDEV", .optional = true },
		{ .title = "STATE" },
		{ .title = "SPEED", .align_right = true },
		{ .title = "IN", .align_right = true },
		{ .title = "OUT", .align_right = true },
		{ .title = "ERRORS", .align_right = true },
		{ .title = "HEALTH" },
	};
	struct text_table table = { .columns = columns, .column_count = COUNT_OF(columns) };
	json_object *port;

	FOR_EACH_ROW (port, status, "ports") {
		const char *netdevs = text_of(port, "interfaces");
		const char *health = text_of(port, "health");
		uint32_t speed = (uint32_t)number_of(port, "speed_mbps");

		table_add(&table, PLAIN, "%s", text_of(port, "name"));
		table_add(&table, PLAIN, "%.*s", (int)strcspn(netdevs, ","), netdevs);
		table_add(&table, PLAIN, "%s", text_of(port, "state"));
		table_add(&table, PLAIN, "%s", speed ? format_speed(speed).text : "");
		add_rate(&table, port, "in_kbps");
		add_rate(&table, port, "out_kbps");
		add_errors(&table, port);
		table_add(&table, colour_of_health(health), "%s", health);
	}
	output_end_line();
	table_print(&table);
}

static void print_gpus(json_object *status)
{
	static const struct table_column columns[] = {
		{ .title = "GPU" },
		{ .title = "PCI" },
		{ .title = "NAME", .optional = true },
		{ .title = "NEAREST" },
		{ .title = "LAST XID", .align_right = true },
		{ .title = "HEALTH" },
	};
	struct text_table table = { .columns = columns, .column_count = COUNT_OF(columns) };
	const char *state = text_of(status, "gpu_status");
	json_object *gpu;

	FOR_EACH_ROW (gpu, status, "gpus") {
		const char *health = text_of(gpu, "health");

		table_add(&table, PLAIN, "gpu/%" PRIu64, number_of(gpu, "index"));
		table_add(&table, PLAIN, "%s", text_of(gpu, "pci_address"));
		table_add(&table, PLAIN, "%s", text_of(gpu, "name"));
		table_add(&table, PLAIN, "%s", text_of(gpu, "nearest_port"));
		add_number(&table, gpu, "last_xid");
		table_add(&table, colour_of_health(health), "%s", health);
	}
	if (count_of(status, "gpus")) {
		output_end_line();
		table_print(&table);
	} else if (member_of(status, "gpu_status_reason") && !text_equal(state, "off")) {
		output_end_line();
		output_text("No GPU is watched: %s.", text_of(status, "gpu_status_reason"));
	}
}

static void print_switch_counters(json_object *counters)
{
	if (*text_of(counters, "reason"))
		output_text("Switch counters: %s.", text_of(counters, "reason"));
	else if (member_of(counters, "age_s"))
		output_text("Switch counters: %s old; switches that did not answer: %" PRIu64 ".",
			    format_age(number_of(counters, "age_s")).text,
			    number_of(counters, "silent_switches"));
}

static void print_fabric(json_object *status)
{
	static const struct table_column columns[] = {
		{ .title = "FABRIC" },
		{ .title = "SWITCHES", .align_right = true, .optional = true },
		{ .title = "HOSTS", .align_right = true, .optional = true },
		{ .title = "UNDELIVERABLE", .align_right = true },
		{ .title = "DATA AGE", .align_right = true },
		{ .title = "HEALTH" },
	};
	struct text_table table = { .columns = columns, .column_count = COUNT_OF(columns) };
	json_object *fabric = member_of(status, "fabric");
	const char *health = text_of(fabric, "health"), *reason = text_of(fabric, "status_reason");
	struct number_text age = format_age(number_of(fabric, "data_age_s"));

	table_add(&table, PLAIN, "%s", text_of(fabric, "status"));
	add_number(&table, fabric, "switches");
	add_number(&table, fabric, "hosts");
	add_number(&table, fabric, "pairs_undeliverable");
	table_add(&table, PLAIN, "%s", member_of(fabric, "data_age_s") ? age.text : "");
	table_add(&table, colour_of_health(health), "%s", health);
	output_end_line();
	table_print(&table);
	/* The host's reason, in the heading, includes this one unless something else is worse. */
	if (!strstr(text_of(status, "reason"), reason))
		output_text("Fabric: %s.", reason);
	print_switch_counters(member_of(fabric, "counters"));
}

static bool is_fine(const char *health)
{
	enum colour colour = colour_of_health(health);

	return colour == GREEN || colour == PLAIN;
}

/* The alarm whose text is the host's reason; NULL if the reason is no alarm. */
static json_object *worst_alarm(json_object *status)
{
	json_object *alarm;

	FOR_EACH_ROW (alarm, status, "alarms")
		if (text_equal(text_of(alarm, "text"), text_of(status, "reason")))
			break;
	return alarm;
}

static const char *silence_mark(json_object *alarm)
{
	return flag_of(alarm, "silenced") ? " (silenced)" : "";
}

void status_print_alarm(json_object *alarm)
{
	const char *severity = text_of(alarm, "severity");

	output_item(colour_of_health(severity), severity, INDENT, "%s%s", text_of(alarm, "text"),
		    silence_mark(alarm));
}

static void print_counts(json_object *status, enum colour colour, const char *label, size_t indent)
{
	uint64_t alarms = number_of(status, "alarm_count");
	size_t ports = number_of(status, "ports_counted");
	char active[64] = "no RDMA ports";

	if (ports)
		TEXT_FORMAT(active, "%" PRIu64 " of %zu port%s active",
			    number_of(status, "ports_active"), ports, plural(ports));
	output_item(colour, label, indent, "%s, %" PRIu64 " alarm%s", active, alarms,
		    plural(alarms));
}

static void print_heading(json_object *status)
{
	json_object *daemon = member_of(status, "daemon");
	const char *health = text_of(status, "health"), *reason = text_of(status, "reason");
	uint64_t queued = number_of(status, "events_queued");
	bool has_cause = !is_fine(health) && *reason;
	char label[32];

	TEXT_FORMAT(label, "%s:", health);
	if (has_cause)
		output_item(colour_of_health(health), label, strlen(label) + 1, "%s%s", reason,
			    silence_mark(worst_alarm(status)));
	print_counts(status, colour_of_health(health), has_cause ? "" : label, strlen(label) + 1);
	if (!daemon)
		output_text("%s", text_of(status, "note"));
	else if (!flag_of(daemon, "connected"))
		output_text("rdma-snmpd is not connected to snmpd, and holds %" PRIu64
			    " notification%s for it; run rdma-snmpctl doctor.",
			    queued, plural(queued));
}

/*
 * Adds the text to the set `printed`. The first text is the heading's; an empty line is printed
 * before the second.
 */
static void note_printed(json_object *printed, const char *text)
{
	if (json_object_object_length(printed) == 1)
		output_end_line();
	json_object_object_add(printed, text, json_object_new_boolean(true));
}

/* The alarms but for the heading's, and then what is not ok without having an alarm. */
static void print_faults(json_object *status)
{
	static const char *const lists[] = { "devices", "ports", "gpus", "gpu_faults" };
	json_object *printed = json_object_new_object(), *worst = worst_alarm(status), *row;

	note_printed(printed, text_of(status, "reason"));
	FOR_EACH_ROW (row, status, "alarms") {
		if (row == worst)
			continue;
		note_printed(printed, text_of(row, "text"));
		status_print_alarm(row);
	}
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		FOR_EACH_ROW (row, status, lists[i]) {
			const char *health = text_of(row, "health"),
				   *reason = text_of(row, "reason");

			if (is_fine(health) || member_of(printed, reason))
				continue;
			note_printed(printed, reason);
			output_item(colour_of_health(health), health, INDENT, "%s", reason);
		}
	json_object_put(printed);
}

void status_print(json_object *status)
{
	print_heading(status);
	if (count_of(status, "ports"))
		print_ports(status);
	print_gpus(status);
	if (member_of(status, "fabric"))
		print_fabric(status);
	print_faults(status);
	print_silences(status);
}
