#include "cli/fabric/measured.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "fabric/sweep_file.h"
#include "health/counters/switch_tracker.h"

/* The other errors come from congestion, partitions, or a cable further along the path. */
#define SIGNS_OF_A_BAD_CABLE                                                              \
	(1U << SWITCH_SYMBOL_ERRORS | 1U << SWITCH_RECOVERIES | 1U << SWITCH_LINK_DOWNS | \
	 1U << SWITCH_IN_ERRORS | 1U << SWITCH_INTEGRITY_ERRORS | 1U << SWITCH_OVERRUNS)

static bool sweep_once(struct measured *measured, const struct adapter *adapter,
		       const struct fabric *fabric, const char *folder, struct progress *progress,
		       struct error *error)
{
	struct switch_counters *before = measured->counters;
	char *path = folder ? xasprintf("%s/counters", folder) : NULL;
	struct sweep sweep;
	bool fine = sweep_fabric(adapter, fabric, progress, &sweep, error);

	/* The subnet manager is asked only once, since the request may take seconds to time out. */
	sweep.manager = before ? before->manager : scan_manager(adapter);
	measured->counters = switch_counters_advance(before, &sweep);
	switch_counters_release(before);
	fine = fine && (!path || sweep_save(&sweep, path, error));
	free(sweep.ports);
	free(path);
	return fine;
}

static void note_holes(const struct switch_counters *counters, struct fabric *fabric)
{
	uint64_t silent_guid = 0;
	uint32_t full = 0;

	for (size_t i = 0; i < counters->port_count; i++) {
		const struct port_sample *last = &counters->ports[i].last;

		full += last->saturated != 0;
		if (!silent_guid && last->read_at < counters->began)
			silent_guid = last->id.guid;
	}
	if (silent_guid)
		fabric_note(fabric, "switches that did not give all their counters: %u, such as %s",
			    counters->silent_switches,
			    fabric->nodes[fabric_find_node(fabric, silent_guid)].name);
	if (full)
		fabric_note(
			fabric,
			"ports with a counter at its maximum, which shows no rise: %u; perfquery -R resets one",
			full);
	if (!counters->manager.guid)
		fabric_note(fabric, "no master subnet manager answered");
}

bool measured_read(struct measured *measured, const struct adapter *adapter, struct fabric *fabric,
		   msec_t interval, const char *folder, struct progress *progress,
		   struct error *error)
{
	struct timespec second_sweep = clock_timespec(clock_now() + interval);

	if (!sweep_once(measured, adapter, fabric, folder, progress, error))
		return false;
	if (!folder) {
		progress_report(progress, "waiting to read the counters again", 0, 0);
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &second_sweep, NULL);
		if (!sweep_once(measured, adapter, fabric, NULL, progress, error))
			return false;
		measured->interval = measured->counters->elapsed;
	}
	note_holes(measured->counters, fabric);
	return true;
}

const struct port_counters *measured_port(const struct report *report, uint32_t link)
{
	return switch_counters_find(report->measured->counters,
				    fabric_port_id(report->fabric, link));
}

uint64_t measured_rise(const struct report *report, uint32_t link, enum switch_counter counter)
{
	return switch_counters_rise(report->measured->counters,
				    fabric_port_id(report->fabric, link), counter);
}

double measured_mbps(const struct report *report, uint32_t link)
{
	const struct port_counters *sender = measured_port(report, link);
	const struct port_counters *receiver =
		measured_port(report, report->fabric->ports[link].peer);
	double words = sender ? sender->rates[SWITCH_OUT_WORDS] : -1;

	/* No host is asked, but its switch counts what it sends. */
	if (words < 0 && receiver)
		words = receiver->rates[SWITCH_IN_WORDS];
	return words < 0 ? -1 : words * OCTETS_PER_WORD * 8 / 1e6;
}

double measured_utilization(const struct report *report, uint32_t link)
{
	uint32_t capacity = rate_data_mbps(report->fabric->ports[link].rate);

	return capacity ? MIN(measured_mbps(report, link) / capacity, 1) : -1;
}

double measured_waits(const struct report *report, uint32_t link)
{
	const struct port_counters *port = measured_port(report, link);

	return port ? port->rates[SWITCH_WAIT_TICKS] : -1;
}

static double sum_rises(const struct report *report, uint32_t link, uint32_t counters)
{
	double sum = 0;

	for (enum switch_counter i = SWITCH_FIRST_ERROR; i < SWITCH_COUNTERS; i++)
		if (counters & 1U << i)
			sum += (double)measured_rise(report, link, i);
	return sum;
}

bool measured_errors_rose(const struct report *report, uint32_t link)
{
	return sum_rises(report, link, UINT32_MAX) > 0;
}

struct fabric_label measured_errors_label(const struct report *report, uint32_t link)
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

/* The totals add less than 1, so any port whose errors rose ranks above all that had no rise. */
static double error_score(const struct report *report, uint32_t link)
{
	const struct port_counters *port = measured_port(report, link);
	double total = 0;

	for (enum switch_counter i = SWITCH_FIRST_ERROR; port && i < SWITCH_COUNTERS; i++)
		total += (double)port->last.values[i];
	return sum_rises(report, link, UINT32_MAX) + total / (total + 1);
}

/* A link of unknown speed has no utilization, and goes after those that have. */
static double load_score(const struct report *report, uint32_t link)
{
	double utilization = measured_utilization(report, link);

	return utilization >= 0 ? utilization : measured_mbps(report, link) * 1e-18;
}

static struct link_list rank(const struct report *report,
			     double (*score_of)(const struct report *report, uint32_t link))
{
	struct link_list list = { 0 };

	for (uint32_t link = 0; link < report->fabric->port_count; link++) {
		double score = report->measured->shown[link] ? score_of(report, link) : 0;

		if (score > 0)
			*ARRAY_APPEND(list.links, list.count) =
				(struct listed_link){ .link = link, .score = score };
	}
	return rank_by_score(list);
}

static void show_cable(struct measured *measured, const struct fabric *fabric, uint32_t link)
{
	if (fabric->ports[link].peer != NOWHERE)
		measured->shown[link] = measured->shown[fabric->ports[link].peer] = true;
}

void measured_rank(struct measured *measured, const struct report *report,
		   const struct hosts *hosts)
{
	const struct fabric *fabric = report->fabric;

	measured->shown = xcalloc(fabric->port_count, sizeof(*measured->shown));
	for (uint32_t link = 0; link < fabric->port_count; link++)
		if (!hosts || report->load.routes[link])
			show_cable(measured, fabric, link);
	for (size_t i = 0; hosts && i < hosts->count; i++)
		if (hosts->lids[i] != GAP)
			show_cable(measured, fabric, fabric->lid_owners[hosts->lids[i]]);
	measured->errors = rank(report, error_score);
	measured->load = rank(report, load_score);
	measured->waits = rank(report, measured_waits);
	for (size_t i = 0; i < measured->errors.count; i++)
		measured->rising +=
			sum_rises(report, measured->errors.links[i].link, SIGNS_OF_A_BAD_CABLE) > 0;
}

void measured_free(struct measured *measured)
{
	switch_counters_release(measured->counters);
	free(measured->shown);
	free(measured->errors.links);
	free(measured->load.links);
	free(measured->waits.links);
}
