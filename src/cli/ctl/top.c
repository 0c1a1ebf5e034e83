/* The top command: live rates from its own samples of sysfs, which needs no daemon and no root. */
#include <stdio.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "cli/ctl/counters.h"
#include "cli/ctl/direct.h"
#include "cli/ctl/output.h"
#include "cli/ctl/reply.h"
#include "control/protocol.h"
#include "view/json_put.h"

/* So that the worker has taken the sample that a report's traffic and pause come from. */
#define SAMPLE_SLACK 50

/*
 * A column of top. Its value is the higher of the two members of a port's JSON that `sources`
 * names; without those, the summed rate of all counters that have `symptom`.
 */
static const struct figure {
	const char *title, *key;
	const char *sources[2];
	double unusual; /* a value this high is marked; 0 for never */
	enum {
		KBPS,
		PERCENT,
		PER_SECOND
	} unit;
	enum symptom symptom;
} figures[] = {
	/* clang-format off */
	{ "IN",      "in_kbps",             { "in_kbps", "in_kbps" },   0,    KBPS, SYMPTOM_NONE },
	{ "OUT",     "out_kbps",            { "out_kbps", "out_kbps" }, 0,    KBPS, SYMPTOM_NONE },
	{ "USE",     "utilization_percent", { "in_utilization_percent", "out_utilization_percent" }, 0, PERCENT, SYMPTOM_NONE },
	{ "WAITS",   "waits_per_s",         { 0 },                      1e7,  PER_SECOND, SYMPTOM_WAIT },
	{ "RETRIES", "retries_per_s",       { 0 },                      1e-9, PER_SECOND, SYMPTOM_RETRY },
	{ "CNPS",    "cnps_per_s",          { 0 },                      1000, PER_SECOND, SYMPTOM_CONGESTION_NOTICE },
	{ "PAUSED",  "paused_percent",      { "in_paused_percent", "out_paused_percent" }, 5, PERCENT, SYMPTOM_NONE },
	{ "ERRORS",  "errors_per_s",        { 0 },                      1e-9, PER_SECOND, SYMPTOM_ERROR },
	/* clang-format on */
};

struct rises {
	struct optional_u64 sums[SYMPTOM_COUNT];
	bool saturated[SYMPTOM_COUNT];
};

static struct rises rises_of(json_object *old_port, json_object *port)
{
	json_object *before = counters_of_port(old_port), *now = counters_of_port(port);
	struct json_object_iter counter;
	struct rises rises = { 0 };

	json_object_object_foreachC (now, counter) {
		enum symptom symptom = symptom_of(counter.key);
		uint64_t old = number_of(before, counter.key), value = json_u64(counter.val);

		if (!member_of(before, counter.key) || value < old)
			continue;
		rises.sums[symptom].value += value - old;
		rises.sums[symptom].known = true;
		rises.saturated[symptom] |= counter_is_saturated(port, counter.key);
	}
	json_object_put(before);
	json_object_put(now);
	return rises;
}

/* NULL if it is not known, as when nothing rose while a counter is stuck at its maximum. */
static json_object *value_of(const struct figure *figure, json_object *port,
			     const struct rises *rises, msec_t elapsed)
{
	struct optional_u64 rise = rises->sums[figure->symptom];
	struct number_text digits;

	if (figure->sources[0]) {
		json_object *in = member_of(port, figure->sources[0]);
		json_object *out = member_of(port, figure->sources[1]);

		return json_object_get(
			!in || json_object_get_double(out) > json_object_get_double(in) ? out : in);
	}
	if (!rise.known || (!rise.value && rises->saturated[figure->symptom]))
		return NULL;
	double rate = (double)rise.value * SECONDS / (double)elapsed;

	TEXT_FORMAT(digits.text, "%.3f", rate);
	return json_object_new_double_s(rate, digits.text);
}

static void describe_port(json_object *old, json_object *port, msec_t elapsed, json_object *out)
{
	struct rises rises = rises_of(old, port);

	put_text(out, "name", text_of(port, "name"));
	put_text(out, "state", text_of(port, "state"));

	json_object *unusual = put_list(out, "unusual");

	for (const struct figure *at = figures; at < figures + COUNT_OF(figures); at++) {
		json_object *value = value_of(at, port, &rises, elapsed);

		json_object_object_add(out, at->key, value);
		if (at->unusual > 0 && json_object_get_double(value) >= at->unusual)
			json_object_array_add(unusual, json_object_new_string(at->key));
	}
}

static json_object *describe(json_object *before, json_object *now, msec_t elapsed)
{
	json_object *out = control_reply(), *port;

	put_time(out, "time", moment_now());
	put_number(out, "interval_ms", (uint64_t)elapsed);

	json_object *ports = put_list(out, "ports");

	FOR_EACH_ROW (port, now, "ports")
		describe_port(row_named(before, "ports", text_of(port, "name")), port, elapsed,
			      add_row(ports));
	return out;
}

static void add_cell(struct text_table *table, const struct figure *figure, json_object *port)
{
	json_object *value = member_of(port, figure->key);
	double number = json_object_get_double(value);
	bool unusual = figure->unusual > 0 && number >= figure->unusual;
	struct number_text text = { "" };
	char cell[sizeof(text)];

	if (value && figure->unit == PERCENT)
		TEXT_FORMAT(text.text, "%.0f%%", number);
	else if (value && number > 0 && number < 0.95)
		TEXT_FORMAT(text.text, "%.1g", number);
	else if (value)
		text = format_scaled((uint64_t)MIN(number + 0.5, 1e19),
				     figure->unit == KBPS && number > 0 ? "kMGT" : " kMGTPE", "");
	TEXT_FORMAT(cell, "%s%s", unusual ? "*" : "", value ? text.text : "-");
	/* As wide as it can get, so that the columns stand still. */
	table_add(table, unusual ? YELLOW : PLAIN, "%*s", figure->unit == PER_SECOND ? 6 : 5, cell);
}

static void print_frame(json_object *report)
{
	struct table_column columns[2 + COUNT_OF(figures)] = {
		{ .title = "PORT" },
		{ .title = "STATE" },
	};
	struct text_table table = { .columns = columns, .column_count = COUNT_OF(columns) };
	json_object *port;

	for (size_t i = 0; i < COUNT_OF(figures); i++)
		columns[2 + i] = (struct table_column){ figures[i].title, .align_right = true };
	FOR_EACH_ROW (port, report, "ports") {
		const char *state = text_of(port, "state");

		table_add(&table, PLAIN, "%s", text_of(port, "name"));
		table_add(&table, text_starts(state, "active") ? PLAIN : YELLOW, "%s", state);
		for (size_t i = 0; i < COUNT_OF(figures); i++)
			add_cell(&table, &figures[i], port);
	}
	output_begin_frame();
	output_text("%s  bits and events a second; * is unusual",
		    local_time_of(report, "time").text);
	if (count_of(report, "ports"))
		table_print(&table);
	else
		output_text("no RDMA ports");
	output_end_frame();
}

/* `count` is 0 for no end. */
static void follow(const struct options *options, uint64_t count)
{
	json_object *before = direct_status_or_quit(options);
	msec_t before_at = clock_now(), due = before_at + SAMPLE_SLACK;

	for (uint64_t shown = 0; (!count || shown < count) && !fflush(stdout); shown++) {
		/* Skips the turns that it has missed while stopped, or behind a slow reader. */
		do
			due += options->interval;
		while (due < clock_now() + options->interval / 2);
		struct timespec next = clock_timespec(due);

		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
		json_object *now = direct_status_or_quit(options);
		msec_t now_at = clock_now();
		json_object *report = describe(before, now, MAX(now_at - before_at, 1));

		if (options->json)
			output_json(report, true);
		else
			print_frame(report);
		json_object_put(report);
		json_object_put(before);
		before = now;
		before_at = now_at;
	}
	json_object_put(before);
}

int run_top(const struct options *options)
{
	struct options live = *options;
	uint64_t count = 0;

	if (options->count && (!parse_decimal(options->count, &count) || !count))
		quit(EXIT_BAD_INPUT, "--count: \"%.200s\" is not a number from 1 on",
		     options->count);
	live.watch = true;
	follow(&live, count);
	return EXIT_FINE;
}
