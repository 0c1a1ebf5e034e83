/*
 * json-c writes every value, but the outer object and its long lists are put together here, a row
 * at a time: as one tree, a large fabric's links would take more memory than its analysis. A
 * function that is given a value frees it.
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/number.h"
#include "base/text.h"
#include "cli/fabric/measured.h"

enum {
	JSON_VERSION = 1
};

static bool list_is_empty;

static void emit(json_object *value)
{
	fputs(json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE), stdout);
	json_object_put(value);
}

static void print_member(const char *key, json_object *value)
{
	printf(",\n\"%s\": ", key);
	emit(value);
}

static void open_list(const char *key)
{
	printf(",\n\"%s\": [", key);
	list_is_empty = true;
}

static void print_row(json_object *value)
{
	fputs(list_is_empty ? "\n  " : ",\n  ", stdout);
	list_is_empty = false;
	emit(value);
}

static void close_list(void)
{
	fputs(list_is_empty ? "]" : "\n]", stdout);
}

static void add_count(json_object *object, const char *key, uint64_t count)
{
	json_object_object_add(object, key, json_new_u64(count));
}

static void add_text(json_object *object, const char *key, const char *text)
{
	json_object_object_add(object, key, json_object_new_string(text));
}

static json_object *new_real(double value)
{
	struct number_text digits;

	TEXT_FORMAT(digits.text, "%.6f", value);
	return json_object_new_double_s(value, digits.text);
}

static void add_real(json_object *object, const char *key, double value)
{
	json_object_object_add(object, key, new_real(value));
}

/* Only adaptive routing makes parts of flows. */
static json_object *new_flows(const struct fabric *fabric, double flows)
{
	return fabric->adaptive ? new_real(flows) : json_new_u64((uint64_t)flows);
}

static void add_guid(json_object *object, const char *key, uint64_t guid)
{
	struct number_text digits;

	TEXT_FORMAT(digits.text, "%016" PRIx64, guid);
	add_text(object, key, digits.text);
}

static json_object *new_link(const struct fabric *fabric, uint32_t link)
{
	const struct fabric_port *port = &fabric->ports[link];
	json_object *object = json_object_new_object();

	add_guid(object, "guid", fabric->nodes[port->node].guid);
	add_count(object, "port", port->number);
	add_text(object, "name", fabric->nodes[port->node].name);
	add_guid(object, "peer_guid", fabric->nodes[port->peer_node].guid);
	add_count(object, "peer_port", fabric->ports[port->peer].number);
	add_text(object, "peer_name", fabric->nodes[port->peer_node].name);
	if (rate_nominal_mbps(port->rate))
		add_count(object, "speed_mbps", rate_nominal_mbps(port->rate));
	return object;
}

static json_object *new_loaded_link(const struct report *report, uint32_t link)
{
	json_object *object = new_link(report->fabric, link);

	json_object_object_add(object, "routes",
			       new_flows(report->fabric, load_routes(&report->load, link)));
	json_object_object_add(object, "worst",
			       new_flows(report->fabric, load_peak(&report->load, link)));
	if (report->fair)
		add_count(object, "limited_flows", report->fair->limited[link]);
	return object;
}

static json_object *new_histogram(const struct histogram *histogram)
{
	json_object *object = json_object_new_object();
	struct number_text key;

	for (size_t i = 0; i < histogram->count; i++) {
		TEXT_FORMAT(key.text, "%u", histogram->bars[i].flows);
		add_count(object, key.text, histogram->bars[i].samples);
	}
	return object;
}

static json_object *new_outcomes(const struct load *load)
{
	json_object *object = json_object_new_object();

	for (unsigned outcome = 0; outcome < OUTCOME_COUNT; outcome++)
		if (load->outcomes[outcome])
			add_count(object, outcome_name(outcome), load->outcomes[outcome]);
	return object;
}

static json_object *new_fair_share(const struct fair *fair)
{
	json_object *object = fair->flows ? json_object_new_object() : NULL;

	if (object) {
		add_real(object, "min", fair->min_share);
		add_real(object, "mean", fair_mean_share(fair));
	}
	return object;
}

static json_object *new_fault(const struct fabric *fabric, struct path_end end)
{
	json_object *object = json_object_new_object();
	uint32_t owner = fabric_lid_owner(fabric, end.lid);

	add_text(object, "outcome", outcome_name(end.outcome));
	if (end.node != NOWHERE) {
		add_guid(object, "guid", fabric->nodes[end.node].guid);
		add_text(object, "switch", fabric->nodes[end.node].name);
		if (end.port < ENTRY_NO_DATA)
			add_count(object, "port", end.port);
	}
	add_count(object, "lid", end.lid);
	if (owner != NOWHERE)
		add_text(object, "destination", fabric_node_of(fabric, owner)->name);
	add_text(object, "text", path_end_label(fabric, end).text);
	return object;
}

static void add_if_known(json_object *object, const char *key, double value)
{
	if (value >= 0)
		add_real(object, key, value);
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
			add_count(counters, name, port->last.values[i]);
		if (port->last.saturated & 1U << i)
			json_object_array_add(saturated, json_object_new_string(name));
		if (rise)
			add_count(rises, name, rise);
	}
	json_object_object_add(object, "counters", counters);
	json_object_object_add(object, "saturated", saturated);
	json_object_object_add(object, "error_rises", rises);
}

static json_object *new_measured_link(const struct report *report, uint32_t link)
{
	json_object *object = new_loaded_link(report, link);

	add_if_known(object, "measured_mbps", measured_mbps(report, link));
	add_if_known(object, "utilization", measured_utilization(report, link));
	add_if_known(object, "wait_ticks_per_s", measured_waits(report, link));
	add_counters(object, report, link);
	return object;
}

static void print_ranking(const struct report *report, const char *key,
			  const struct link_list *list,
			  json_object *(*new_row)(const struct report *report, uint32_t link))
{
	open_list(key);
	for (size_t i = 0; i < report_shown(report, list->count); i++) {
		json_object *object = new_row(report, list->links[i].link);

		if (list == &report->unbalanced)
			add_real(object, "sibling_mean", list->links[i].sibling_mean);
		print_row(object);
	}
	close_list();
}

static void print_measured(const struct report *report)
{
	const struct measured *measured = report->measured;

	print_member("interval_ms",
		     measured->interval ? json_object_new_int64(measured->interval) : NULL);
	print_ranking(report, "most_errors", &measured->errors, new_measured_link);
	print_ranking(report, "most_traffic", &measured->load, new_measured_link);
	print_ranking(report, "most_waits", &measured->waits, new_measured_link);
	open_list("measured_links");
	for (uint32_t link = 0; link < report->fabric->port_count; link++)
		if (measured->shown[link])
			print_row(new_measured_link(report, link));
	close_list();
}

static void print_faults(const struct report *report)
{
	const struct faults *faults = &report->load.faults;

	open_list("faults");
	for (size_t i = 0; i < faults->count; i++) {
		json_object *object = new_fault(report->fabric, faults->groups[i].end);

		add_count(object, "pairs", faults->groups[i].pairs);
		print_row(object);
	}
	close_list();
	print_member("faults_cut", json_object_new_boolean(faults->cut));
}

static void print_warnings(const struct report *report)
{
	const struct fabric *fabric = report->fabric;

	open_list("slow_cables");
	FOR_EACH (cable, report->slow.links, report->slow.count) {
		json_object *object = new_link(fabric, cable->link);

		add_text(object, "rate", rate_label(fabric->ports[cable->link].rate).text);
		add_text(object, "sibling_rate", rate_label(cable->usual).text);
		print_row(object);
	}
	close_list();
	open_list("adapters_without_lid");
	FOR_EACH (cable, report->without_lid.links, report->without_lid.count)
		print_row(new_link(fabric, cable->link));
	close_list();
}

static void open_document(void)
{
	printf("{\n\"version\": %d", JSON_VERSION);
}

/* Adds the fabric's notes. */
static void close_document(const struct fabric *fabric)
{
	open_list("notes");
	for (size_t i = 0; i < fabric->note_count; i++)
		print_row(json_object_new_string(fabric->notes[i]));
	close_list();
	puts("\n}");
}

static void begin_dump(void)
{
	open_document();
	open_list("dump");
}

static void link_flows(const struct report *report, const struct stage *stage, uint32_t link)
{
	json_object *object = new_link(report->fabric, link), *pairs = json_object_new_array();

	for (uint32_t i = 0; i < stage->loads[link]; i++) {
		struct pair pair = stage->flows[stage_link_flows(stage, link)[i]];
		json_object *lids = json_object_new_array();

		json_object_array_add(lids, json_object_new_int(pair.source));
		json_object_array_add(lids, json_object_new_int(pair.destination));
		json_object_array_add(pairs, lids);
	}
	add_count(object, "stage", stage->number);
	add_count(object, "flows", stage->loads[link]);
	json_object_object_add(object, "pairs", pairs);
	print_row(object);
}

static void print_report(const struct report *report)
{
	const struct load *load = &report->load;

	if (report->with_dump)
		close_list();
	else
		open_document();
	print_member("verdict", json_object_new_string(report->level));
	print_member("verdict_text", json_object_new_string(report->verdict));
	print_member("switches", json_new_u64(report->fabric->switch_count));
	print_member("hosts", json_new_u64(report->fabric->host_count));
	print_member("cables", json_new_u64(report->fabric->cable_count));
	print_member("traffic", json_object_new_string(report->traffic));
	print_member("routing",
		     json_object_new_string(report->fabric->adaptive ? "adaptive" : "static"));
	print_member("paths", json_new_u64(load_paths(load)));
	print_member("stages", json_new_u64(load->stages));
	print_member("outcomes", new_outcomes(load));
	print_member("worst", new_flows(report->fabric, report_worst(report)));
	print_member("worst_link", report->worst_link == NOWHERE
					   ? NULL
					   : new_loaded_link(report, report->worst_link));
	print_member("link_histogram", new_histogram(&load->link_histogram));
	print_member("stage_histogram", new_histogram(&load->stage_histogram));
	if (report->fair) {
		print_member("fair_share", new_fair_share(report->fair));
		print_ranking(report, "limiting_links", &report->limiting, new_loaded_link);
	}
	print_faults(report);
	print_warnings(report);
	print_ranking(report, "most_loaded", &report->loaded, new_loaded_link);
	if (report->all_pairs)
		print_ranking(report, "most_unbalanced", &report->unbalanced, new_loaded_link);
	if (report->measured)
		print_measured(report);
	open_list("links");
	for (uint32_t link = 0; link < report->fabric->port_count; link++)
		if (report->fabric->ports[link].peer != NOWHERE)
			print_row(new_loaded_link(report, link));
	close_list();
	close_document(report->fabric);
}

static void print_path(const struct fabric *fabric, struct pair pair, const struct path *path)
{
	bool delivered = path->end.outcome == OUTCOME_OK;

	open_document();
	print_member("source", json_object_new_int(pair.source));
	print_member("destination", json_object_new_int(pair.destination));
	print_member("outcome", json_object_new_string(outcome_name(path->end.outcome)));
	print_member("fault", delivered ? NULL : new_fault(fabric, path->end));
	open_list("hops");
	for (uint32_t hop = 0; hop < path->hops; hop++)
		print_row(new_link(fabric, path->links[hop]));
	close_list();
	close_document(fabric);
}

const struct printer json_printer = { begin_dump, link_flows, print_report, print_path };
