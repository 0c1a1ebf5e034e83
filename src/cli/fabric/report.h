/* The three ways to print a result: text, JSON and DOT. All write to stdout. */
#pragma once

#include "fabric/ranking.h"

struct report {
	const struct fabric *fabric;
	const char *traffic; /* in words */
	bool all_pairs;
	size_t top;
	struct load load;
	struct fair *fair;   /* or NULL */
	uint32_t worst_link; /* or NOWHERE */
	struct ranking loaded, unbalanced, limiting;
};

struct printer {
	/* For --dump, which is written as the work goes: each link with flows, in each stage. */
	void (*begin_dump)(void);
	void (*link_flows)(const struct report *report, const struct stage *stage, uint32_t link);
	void (*end)(const struct report *report, bool with_dump);
	void (*path)(const struct fabric *fabric, struct pair pair, const struct path *path);
};

extern const struct printer text_printer, json_printer, dot_printer;

/* How many of `count` lines a list shows. */
static inline size_t report_shown(const struct report *report, size_t count)
{
	return report->top && report->top < count ? report->top : count;
}
