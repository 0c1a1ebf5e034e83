/* The status command: fetches a report, from the daemon or else from sysfs, and prints it. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"
#include "cli/ctl/direct.h"
#include "cli/ctl/output.h"
#include "cli/ctl/reply.h"
#include "view/snapshot_json.h"

/* Three digits and a prefix: "98.2 G". `prefixes` begins with that of `value`; a space is none. */
static struct number_text scaled(uint64_t value, const char *prefixes, const char *space)
{
	struct number_text out;
	double number = (double)value;
	const char *prefix = prefixes;

	for (; number >= 999.5 && prefix[1]; prefix++)
		number /= 1000;
	int decimals = prefix == prefixes || number >= 99.95 ? 0 : number >= 9.995 ? 1 : 2;

	TEXT_FORMAT(out.text, "%.*f%s%.*s", decimals, number, space, *prefix != ' ', prefix);
	return out;
}

static void add_rate(struct text_table *table, json_object *port, const char *key)
{
	uint64_t kbps = number_of(port, key);

	if (kbps)
		table_add(table, PLAIN, "%sb/s", scaled(kbps, "kMGT", " ").text);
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
		table_add(table, PLAIN, "%s", scaled(errors, " kMGTPE", "").text);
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
	/* The host's reason, printed below, includes this one unless something else is worse. */
	if (!strstr(text_of(status, "reason"), reason))
		output_text("Fabric: %s.", reason);
}

/* A device and the host repeat the reason of their worst part, which is printed only once. */
static void print_reason(json_object *entity, json_object *printed)
{
	const char *health = text_of(entity, "health"), *reason = text_of(entity, "reason");
	enum colour colour = colour_of_health(health);

	if (colour == GREEN || colour == PLAIN || member_of(printed, reason))
		return;
	if (!json_object_object_length(printed))
		output_end_line();
	put_flag(printed, reason, true);
	output_item(colour, health, 10, "%s", reason);
}

static void print_reasons(json_object *status)
{
	static const char *const lists[] = { "devices", "ports", "gpus", "gpu_faults" };
	json_object *printed = json_object_new_object(), *row;

	print_reason(status, printed);
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		FOR_EACH_ROW (row, status, lists[i])
			print_reason(row, printed);
	json_object_put(printed);
}

static void print_summary(json_object *status)
{
	json_object *daemon = member_of(status, "daemon");
	const char *health = text_of(status, "health");
	uint64_t alarms = number_of(status, "alarm_count");
	uint64_t queued = number_of(status, "events_queued");
	size_t ports = number_of(status, "ports_counted");
	char label[32], active[64] = "no RDMA ports";

	TEXT_FORMAT(label, "%s:", health);
	if (ports)
		TEXT_FORMAT(active, "%" PRIu64 " of %zu port%s active",
			    number_of(status, "ports_active"), ports, plural(ports));
	output_item(colour_of_health(health), label, strlen(label) + 1, "%s, %" PRIu64 " alarm%s",
		    active, alarms, plural(alarms));
	if (!daemon)
		output_text("%s", text_of(status, "note"));
	else if (!flag_of(daemon, "connected"))
		output_text("rdma-snmpd is not connected to snmpd, and holds %" PRIu64
			    " notification%s for it; run rdma-snmpctl doctor.",
			    queued, plural(queued));
}

static void print_status(json_object *status, bool watch)
{
	if (watch)
		output_begin_frame();
	print_summary(status);
	if (count_of(status, "ports"))
		print_ports(status);
	print_gpus(status);
	if (member_of(status, "fabric"))
		print_fabric(status);
	print_reasons(status);
	print_silences(status);
	if (watch)
		output_end_frame();
}

/* "/sys/" is "/sys". A relative path of the daemon's can't be resolved from this process. */
static bool is_same_tree(const char *daemon_root, const char *own_root)
{
	struct stat a, b;

	return text_equal(daemon_root, own_root) ||
	       (*daemon_root == '/' && !stat(daemon_root, &a) && !stat(own_root, &b) &&
		a.st_dev == b.st_dev && a.st_ino == b.st_ino);
}

/* Without the daemon fewer faults are seen, and the report must say so. */
static void add_note(const struct settings *settings, const char *why, json_object *status)
{
	bool is_partial = settings->gpu || settings->fabric_topology;
	char *note = xasprintf(
		"%s. This is read directly from %s, with no memory of what was up before.%s", why,
		settings->sysfs, is_partial ? " Only the daemon watches GPUs and the fabric." : "");

	put_text(status, "note", note);
	free(note);
}

static json_object *fetch(const struct options *options, struct error *error)
{
	struct no_reply why;
	json_object *status = ask_daemon(options, "status", NULL, &why);

	/* If --sysfs names a capture, the daemon's report on this host is the wrong one. */
	if (status && options->sysfs_given &&
	    !is_same_tree(text_of(member_of(status, "daemon"), "sysfs"),
			  options->settings->sysfs)) {
		json_object_put(status);
		status = NULL;
		fail(&why.error, "rdma-snmpd watches another tree");
	}
	if (status) {
		direct_stop();
		return status;
	}
	status = direct_status(options, error);
	if (status)
		add_note(options->settings, why.error.text, status);
	return status;
}

int run_status(const struct options *options)
{
	struct error error;

	for (;;) {
		struct timespec next = clock_timespec(clock_now() + options->interval);
		json_object *status = fetch(options, &error);

		if (!status)
			return print_error("%s", error.text);
		if (options->json)
			output_json(status, options->watch);
		else
			print_status(status, options->watch);
		json_object_put(status);
		if (!options->watch || fflush(stdout))
			break;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
	}
	direct_stop();
	return EXIT_FINE;
}
