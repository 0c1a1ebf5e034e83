/* The measured links as text, as JSON and as a drawing, each with the predicted load beside it. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "base/text.h"
#include "cli/fabric/dot.h"
#include "cli/fabric/json.h"
#include "cli/fabric/measured.h"

static struct fabric_label describe_errors(const struct report *report, uint32_t link)
{
	const struct port_counters *port = measured_port(report, link);
	struct fabric_label label = { "" };

	for (enum switch_counter i = SWITCH_FIRST_ERROR; port && i < SWITCH_COUNTERS; i++) {
		uint64_t rise = measured_rise(report, link, i);

		if (!port->last.values[i])
			continue;
		TEXT_APPEND(label.text, "%s%s %" PRIu64 "%s", *label.text ? ", " : "",
			    switch_counter_name(i), port->last.values[i],
			    port->last.saturated & 1U << i ? " or more" : "");
		if (rise)
			TEXT_APPEND(label.text, " (+%" PRIu64 ")", rise);
	}
	return label;
}

static void print_cell(const char *format, double value)
{
	char text[32] = "-";

	if (value >= 0)
		strfromd(text, sizeof(text), format, value);
	printf(" %10s", text);
}

static void print_table(const struct report *report, const char *title,
			const struct ranking *ranking)
{
	size_t shown = report_shown(report, ranking->count);

	printf("\n%s:%s\n", title, shown ? "" : " none");
	if (shown)
		printf(" %10s %10s %10s %10s  link\n", "Gb/s", "% of link", "waits/s",
		       report->all_pairs ? "routes" : "flows");
	for (size_t i = 0; i < shown; i++) {
		uint32_t link = ranking->links[i].link;

		print_cell("%.3f", measured_mbps(report, link) / 1000);
		print_cell("%.1f", measured_utilization(report, link) * 100);
		print_cell("%.0f", measured_waits(report, link));
		print_cell("%.6g", load_peak(&report->load, link));
		printf("  %s", link_label(report->fabric, link).text);
		if (ranking == &report->measured->errors)
			printf(": %s", describe_errors(report, link).text);
		putchar('\n');
	}
	if (shown < ranking->count)
		printf("  ... and %zu more\n", ranking->count - shown);
}

void measured_print_text(const struct report *report)
{
	const struct measured *measured = report->measured;

	if (measured->interval)
		printf("\nMeasured over %.1f s; the %s are the prediction.\n",
		       (double)measured->interval / SECONDS,
		       report->all_pairs ? "routes" : "flows in the worst stage");
	print_table(report, "Most errors, counted at the first end (total, and its rise)",
		    &measured->errors);
	if (!measured->interval)
		return;
	print_table(report, "Highest measured load", &measured->load);
	print_table(report, "Most send waits", &measured->waits);
}

static void add_if_known(json_object *object, const char *key, double value)
{
	if (value >= 0)
		json_add_real(object, key, value);
}

static void add_counters(json_object *object, const struct report *report, uint32_t link)
{
	const struct port_counters *port = measured_port(report, link);

	if (!port)
		return;
	json_object *counters = json_object_new_object(), *rises = json_object_new_object();
	json_object *saturated = json_object_new_array();

	for (enum switch_counter i = 0; i < SWITCH_COUNTERS; i++) {
		const char *name = switch_counter_name(i);
		uint64_t rise = measured_rise(report, link, i);

		if (port->known & 1U << i)
			json_add_count(counters, name, port->last.values[i]);
		if (port->last.saturated & 1U << i)
			json_object_array_add(saturated, json_object_new_string(name));
		if (rise)
			json_add_count(rises, name, rise);
	}
	json_object_object_add(object, "counters", counters);
	json_object_object_add(object, "saturated", saturated);
	json_object_object_add(object, "error_rises", rises);
}

static json_object *new_link(const struct report *report, uint32_t link)
{
	json_object *object = json_new_loaded_link(report, link);

	add_if_known(object, "measured_mbps", measured_mbps(report, link));
	add_if_known(object, "utilization", measured_utilization(report, link));
	add_if_known(object, "wait_ticks_per_s", measured_waits(report, link));
	add_counters(object, report, link);
	return object;
}

static void print_list(const struct report *report, const char *key, const struct ranking *ranking)
{
	json_open_list(key);
	for (size_t i = 0; i < report_shown(report, ranking->count); i++)
		json_row(new_link(report, ranking->links[i].link));
	json_close_list();
}

void measured_print_json(const struct report *report)
{
	const struct measured *measured = report->measured;

	json_member("interval_ms",
		    measured->interval ? json_object_new_int64(measured->interval) : NULL);
	print_list(report, "most_errors", &measured->errors);
	print_list(report, "most_traffic", &measured->load);
	print_list(report, "most_waits", &measured->waits);
	json_open_list("measured_links");
	for (uint32_t link = 0; link < report->fabric->port_count; link++)
		if (measured->shown[link])
			json_row(new_link(report, link));
	json_close_list();
}

/* Returns whether errors rose at the end that the link leaves. */
static bool print_tooltip(const struct report *report, uint32_t link)
{
	struct fabric_label errors = describe_errors(report, link);
	bool rose = false;

	dot_print_escaped(link_label(report->fabric, link).text);
	if (measured_mbps(report, link) >= 0)
		printf(": %.3f Gb/s", measured_mbps(report, link) / 1000);
	printf(", predicted %.6g%s%s\\n", load_peak(&report->load, link), *errors.text ? ", " : "",
	       errors.text);
	for (enum switch_counter i = SWITCH_FIRST_ERROR; i < SWITCH_COUNTERS; i++)
		rose |= measured_rise(report, link, i) > 0;
	return rose;
}

static void print_cable(const struct report *report, uint32_t link, const void *context)
{
	uint32_t back = report->fabric->ports[link].peer;
	double heat = MAX(measured_utilization(report, link), measured_utilization(report, back));
	bool shown = report->measured->shown[link];

	(void)context;
	fputs("tooltip=\"", stdout);

	bool rose = print_tooltip(report, link);

	rose |= print_tooltip(report, back);
	fputs(shown && rose ? "\", style=dashed, label=errors, " : "\", ", stdout);
	if (shown && heat >= 0)
		dot_print_heat(heat);
	else
		fputs("color=gray80", stdout);
}

static void print_drawing(const struct report *report)
{
	dot_print(report, "measured load: grey unknown, green idle, red full; dashed: errors rose",
		  print_cable, NULL);
}

const struct printer measured_dot_printer = { .report = print_drawing };
