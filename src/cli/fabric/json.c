#include "cli/fabric/json.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/json.h"
#include "base/number.h"
#include "base/text.h"
#include "cli/fabric/measured.h"
#include "cli/fabric/verdict.h"

enum {
	JSON_VERSION = 1
};

static bool list_is_empty;

static void emit(json_object *value)
{
	fputs(json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE), stdout);
	json_object_put(value);
}

void json_member(const char *key, json_object *value)
{
	printf(",\n\"%s\": ", key);
	emit(value);
}

void json_open_list(const char *key)
{
	printf(",\n\"%s\": [", key);
	list_is_empty = true;
}

void json_row(json_object *value)
{
	fputs(list_is_empty ? "\n  " : ",\n  ", stdout);
	list_is_empty = false;
	emit(value);
}

void json_close_list(void)
{
	fputs(list_is_empty ? "]" : "\n]", stdout);
}

void json_add_count(json_object *object, const char *key, uint64_t count)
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

void json_add_real(json_object *object, const char *key, double value)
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
	json_add_count(object, "port", port->number);
	add_text(object, "name", fabric->nodes[port->node].name);
	add_guid(object, "peer_guid", fabric->nodes[port->peer_node].guid);
	json_add_count(object, "peer_port", fabric->ports[port->peer].number);
	add_text(object, "peer_name", fabric->nodes[port->peer_node].name);
	if (rate_nominal_mbps(port->rate))
		json_add_count(object, "speed_mbps", rate_nominal_mbps(port->rate));
	return object;
}

json_object *json_new_loaded_link(const struct report *report, uint32_t link)
{
	json_object *object = new_link(report->fabric, link);

	json_object_object_add(object, "routes",
			       new_flows(report->fabric, load_routes(&report->load, link)));
	json_object_object_add(object, "worst",
			       new_flows(report->fabric, load_peak(&report->load, link)));
	if (report->fair)
		json_add_count(object, "limited_flows", report->fair->limited[link]);
	return object;
}

static json_object *new_histogram(const struct histogram *histogram)
{
	json_object *object = json_object_new_object();
	struct number_text key;

	for (size_t i = 0; i < histogram->count; i++) {
		TEXT_FORMAT(key.text, "%u", histogram->bars[i].flows);
		json_add_count(object, key.text, histogram->bars[i].samples);
	}
	return object;
}

static json_object *new_outcomes(const struct load *load)
{
	json_object *object = json_object_new_object();

	for (unsigned outcome = 0; outcome < OUTCOME_COUNT; outcome++)
		if (load->outcomes[outcome])
			json_add_count(object, outcome_name(outcome), load->outcomes[outcome]);
	return object;
}

static json_object *new_fair_share(const struct fair *fair)
{
	json_object *object = fair->flows ? json_object_new_object() : NULL;

	if (object) {
		json_add_real(object, "min", fair->min_share);
		json_add_real(object, "mean", fair_mean_share(fair));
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
			json_add_count(object, "port", end.port);
	}
	json_add_count(object, "lid", end.lid);
	if (owner != NOWHERE)
		add_text(object, "destination", fabric_node_of(fabric, owner)->name);
	add_text(object, "text", path_end_label(fabric, end).text);
	return object;
}

static void print_ranking(const struct report *report, const char *key,
			  const struct ranking *ranking)
{
	json_open_list(key);
	for (size_t i = 0; i < report_shown(report, ranking->count); i++) {
		json_object *object = json_new_loaded_link(report, ranking->links[i].link);

		if (ranking == &report->unbalanced)
			json_add_real(object, "sibling_mean", ranking->links[i].sibling_mean);
		json_row(object);
	}
	json_close_list();
}

static void print_faults(const struct report *report)
{
	const struct faults *faults = &report->load.faults;

	json_open_list("faults");
	for (size_t i = 0; i < faults->count; i++) {
		json_object *object = new_fault(report->fabric, faults->groups[i].end);

		json_add_count(object, "pairs", faults->groups[i].pairs);
		json_row(object);
	}
	json_close_list();
	json_member("faults_cut", json_object_new_boolean(faults->cut));
}

static void print_warnings(const struct report *report)
{
	const struct fabric *fabric = report->fabric;

	json_open_list("slow_cables");
	for (size_t i = 0; i < report->slow.count; i++) {
		const struct slow_cable *cable = &report->slow.cables[i];
		json_object *object = new_link(fabric, cable->link);

		add_text(object, "rate", rate_label(fabric->ports[cable->link].rate).text);
		add_text(object, "sibling_rate", rate_label(cable->usual).text);
		json_row(object);
	}
	json_close_list();
	json_open_list("adapters_without_lid");
	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (fabric_lacks_lid(fabric, port))
			json_row(new_link(fabric, port));
	json_close_list();
}

void json_open_document(void)
{
	printf("{\n\"version\": %d", JSON_VERSION);
}

void json_close_document(const struct fabric *fabric)
{
	json_open_list("notes");
	for (size_t i = 0; i < fabric->note_count; i++)
		json_row(json_object_new_string(fabric->notes[i]));
	json_close_list();
	puts("\n}");
}

static void begin_dump(void)
{
	json_open_document();
	json_open_list("dump");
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
	json_add_count(object, "stage", stage->number);
	json_add_count(object, "flows", stage->loads[link]);
	json_object_object_add(object, "pairs", pairs);
	json_row(object);
}

static void print_report(const struct report *report)
{
	const struct load *load = &report->load;
	struct verdict verdict = verdict_of(report);

	if (report->with_dump)
		json_close_list();
	else
		json_open_document();
	json_member("verdict", json_object_new_string(verdict.level));
	json_member("verdict_text", json_object_new_string(verdict.text));
	json_member("switches", json_new_u64(report->fabric->switch_count));
	json_member("hosts", json_new_u64(report->fabric->host_count));
	json_member("cables", json_new_u64(report->fabric->cable_count));
	json_member("traffic", json_object_new_string(report->traffic));
	json_member("routing",
		    json_object_new_string(report->fabric->adaptive ? "adaptive" : "static"));
	json_member("paths", json_new_u64(load_paths(load)));
	json_member("stages", json_new_u64(load->stages));
	json_member("outcomes", new_outcomes(load));
	json_member("worst", new_flows(report->fabric, report_worst(report)));
	json_member("worst_link", report->worst_link == NOWHERE
					  ? NULL
					  : json_new_loaded_link(report, report->worst_link));
	json_member("link_histogram", new_histogram(&load->link_histogram));
	json_member("stage_histogram", new_histogram(&load->stage_histogram));
	if (report->fair) {
		json_member("fair_share", new_fair_share(report->fair));
		print_ranking(report, "limiting_links", &report->limiting);
	}
	print_faults(report);
	print_warnings(report);
	print_ranking(report, "most_loaded", &report->loaded);
	if (report->all_pairs)
		print_ranking(report, "most_unbalanced", &report->unbalanced);
	if (report->measured)
		measured_print_json(report);
	json_open_list("links");
	for (uint32_t link = 0; link < report->fabric->port_count; link++)
		if (report->fabric->ports[link].peer != NOWHERE)
			json_row(json_new_loaded_link(report, link));
	json_close_list();
	json_close_document(report->fabric);
}

static void print_path(const struct fabric *fabric, struct pair pair, const struct path *path)
{
	bool delivered = path->end.outcome == OUTCOME_OK;

	json_open_document();
	json_member("source", json_object_new_int(pair.source));
	json_member("destination", json_object_new_int(pair.destination));
	json_member("outcome", json_object_new_string(outcome_name(path->end.outcome)));
	json_member("fault", delivered ? NULL : new_fault(fabric, path->end));
	json_open_list("hops");
	for (uint32_t hop = 0; hop < path->hops; hop++)
		json_row(new_link(fabric, path->links[hop]));
	json_close_list();
	json_close_document(fabric);
}

const struct printer json_printer = { begin_dump, link_flows, print_report, print_path };
