/* The result of an analysis, and the three ways to print it on stdout: text, JSON and DOT. */
#pragma once

#include "fabric/ranking.h"

struct report {
	const struct fabric *fabric;
	const char *traffic; /* in words */
	bool all_pairs, with_dump;
	size_t top;
	struct load load;
	struct fair *fair;		 /* or NULL */
	const struct measured *measured; /* NULL without --counters */

	/* Set by report_finish(). */
	const char *level; /* "ok", "unknown", "warning" or "critical", as the daemon's health */
	char verdict[320];
	uint32_t worst_link; /* or NOWHERE */
	struct link_list loaded, unbalanced, limiting, slow, without_lid;
};

void report_finish(struct report *report);
void report_free(struct report *report);

/* DOT has only `report`, since --dot excludes --dump and --trace. */
struct printer {
	/* For --dump, which is written as the work goes: each link with flows, in each stage. */
	void (*begin_dump)(void);
	void (*link_flows)(const struct report *report, const struct stage *stage, uint32_t link);
	void (*report)(const struct report *report);
	void (*path)(const struct fabric *fabric, struct pair pair, const struct path *path);
};

extern const struct printer text_printer, json_printer, dot_printer;

/* The most flows on one link in one stage, not rounded. */
static inline double report_worst(const struct report *report)
{
	return report->worst_link == NOWHERE ? 0 : load_peak(&report->load, report->worst_link);
}

/* How many of `count` lines a list shows. */
static inline size_t report_shown(const struct report *report, size_t count)
{
	return report->top && report->top < count ? report->top : count;
}
