#include "cli/ctl/status_text.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"
#include "cli/ctl/grid.h"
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

static void add_rate(struct grid *grid, json_object *port, const char *key)
{
	uint64_t kbps = number_of(port, key);

	if (kbps)
		grid_add(grid, PLAIN, "%sb/s", scaled(kbps, "kMGT", " ").text);
	else
		grid_add(grid, PLAIN, "%s", member_of(port, key) ? "0" : "");
}

static void add_number(struct grid *grid, json_object *row, const char *key)
{
	if (member_of(row, key))
		grid_add(grid, PLAIN, "%" PRIu64, number_of(row, key));
	else
		grid_add(grid, PLAIN, "-");
}

static void add_errors(struct grid *grid, json_object *port)
{
	uint64_t errors = number_of(port, "errors");

	if (errors >= 100000)
		grid_add(grid, PLAIN, "%s", scaled(errors, " kMGTPE", "").text);
	else
		add_number(grid, port, "errors");
}

static void print_ports(json_object *status)
{
	static const struct grid_column columns[] = {
		{ .title = "PORT" },
		{ .title = "NETDEV", .optional = true },
		{ .title = "STATE" },
		{ .title = "SPEED", .to_the_right = true },
		{ .title = "IN", .to_the_right = true },
		{ .title = "OUT", .to_the_right = true },
		{ .title = "ERRORS", .to_the_right = true },
		{ .title = "HEALTH" },
	};
	struct grid grid = { .columns = columns, .column_count = COUNT_OF(columns) };
	json_object *port;

	FOR_EACH_ROW (port, status, "ports") {
		const char *netdevs = text_of(port, "interfaces");
		const char *health = text_of(port, "health");
		uint32_t speed = (uint32_t)number_of(port, "speed_mbps");

		grid_add(&grid, PLAIN, "%s", text_of(port, "name"));
		grid_add(&grid, PLAIN, "%.*s", (int)strcspn(netdevs, ","), netdevs);
		grid_add(&grid, PLAIN, "%s", text_of(port, "state"));
		grid_add(&grid, PLAIN, "%s", speed ? format_speed(speed).text : "");
		add_rate(&grid, port, "in_kbps");
		add_rate(&grid, port, "out_kbps");
		add_errors(&grid, port);
		grid_add(&grid, colour_of_health(health), "%s", health);
	}
	output_end_line();
	grid_print(&grid);
}

static void print_gpus(json_object *status)
{
	static const struct grid_column columns[] = {
		{ .title = "GPU" },
		{ .title = "PCI" },
		{ .title = "NAME", .optional = true },
		{ .title = "NEAREST" },
		{ .title = "LAST XID", .to_the_right = true },
		{ .title = "HEALTH" },
	};
	struct grid grid = { .columns = columns, .column_count = COUNT_OF(columns) };
	const char *state = text_of(status, "gpu_status");
	json_object *gpu;

	FOR_EACH_ROW (gpu, status, "gpus") {
		const char *health = text_of(gpu, "health");

		grid_add(&grid, PLAIN, "gpu/%" PRIu64, number_of(gpu, "index"));
		grid_add(&grid, PLAIN, "%s", text_of(gpu, "pci_address"));
		grid_add(&grid, PLAIN, "%s", text_of(gpu, "name"));
		grid_add(&grid, PLAIN, "%s", text_of(gpu, "nearest_port"));
		add_number(&grid, gpu, "last_xid");
		grid_add(&grid, colour_of_health(health), "%s", health);
	}
	if (count_of(status, "gpus")) {
		output_end_line();
		grid_print(&grid);
	} else if (member_of(status, "gpu_status_reason") && !text_equal(state, "off")) {
		output_end_line();
		output_text("No GPU is watched: %s.", text_of(status, "gpu_status_reason"));
	}
}

static void print_fabric(json_object *status)
{
	static const struct grid_column columns[] = {
		{ .title = "FABRIC" },
		{ .title = "SWITCHES", .to_the_right = true, .optional = true },
		{ .title = "HOSTS", .to_the_right = true, .optional = true },
		{ .title = "UNDELIVERABLE", .to_the_right = true },
		{ .title = "DATA AGE", .to_the_right = true },
		{ .title = "HEALTH" },
	};
	struct grid grid = { .columns = columns, .column_count = COUNT_OF(columns) };
	json_object *fabric = member_of(status, "fabric");
	const char *health = text_of(fabric, "health"), *reason = text_of(fabric, "status_reason");
	struct number_text age = format_age(number_of(fabric, "data_age_s"));

	grid_add(&grid, PLAIN, "%s", text_of(fabric, "status"));
	add_number(&grid, fabric, "switches");
	add_number(&grid, fabric, "hosts");
	add_number(&grid, fabric, "pairs_undeliverable");
	grid_add(&grid, PLAIN, "%s", member_of(fabric, "data_age_s") ? age.text : "");
	grid_add(&grid, colour_of_health(health), "%s", health);
	output_end_line();
	grid_print(&grid);
	/* Unless something else is worse, the host's reason already tells it. */
	if (!strstr(text_of(status, "reason"), reason))
		output_text("Fabric: %s.", reason);
}

/* A device and the host repeat the reason of their worst part, which is told only once. */
static void print_reason(json_object *entity, json_object *told)
{
	const char *health = text_of(entity, "health"), *reason = text_of(entity, "reason");
	enum colour colour = colour_of_health(health);

	if (colour == GOOD || colour == PLAIN || member_of(told, reason))
		return;
	if (!json_object_object_length(told))
		output_end_line();
	put_flag(told, reason, true);
	output_item(colour, health, 10, "%s", reason);
}

static void print_reasons(json_object *status)
{
	static const char *const lists[] = { "devices", "ports", "gpus" };
	json_object *told = json_object_new_object(), *row;

	print_reason(status, told);
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		FOR_EACH_ROW (row, status, lists[i])
			print_reason(row, told);
	json_object_put(told);
}

static void print_summary(json_object *status)
{
	json_object *daemon = member_of(status, "daemon");
	const char *health = text_of(status, "health");
	uint64_t alarms = number_of(status, "alarm_count");
	uint64_t queued = number_of(status, "events_queued");
	size_t ports = count_of(status, "ports");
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

void status_print(json_object *status)
{
	print_summary(status);
	if (count_of(status, "ports"))
		print_ports(status);
	print_gpus(status);
	if (member_of(status, "fabric"))
		print_fabric(status);
	print_reasons(status);
}
