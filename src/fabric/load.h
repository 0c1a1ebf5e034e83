/* The flows on each directed link. Every hop of a delivered flow counts, and nothing else does. */
#pragma once

#include "fabric/adaptive.h"
#include "fabric/progress.h"
#include "fabric/traffic.h"
#include "model/fabric.h"

/*
 * The delivered flows of one stage, which is a set of pairs that send at the same time. A stage is
 * "indexed" if it also lists each flow's links and each link's flows.
 */
struct stage {
	const struct fabric *fabric;
	size_t number;	 /* from 1 */
	uint32_t *loads; /* by link */
	uint32_t *busy;	 /* the links with a load; left empty where scanning all links is faster */
	uint32_t busy_count;

	/* Only under adaptive routing. */
	struct adaptive *adaptive;
	uint32_t destination; /* of the flows that `adaptive` holds and has not yet split */
	/*
	 * By link: the sum of the parts of flows. `loads` then counts the flows that have a part on
	 * the link, and only in an indexed stage.
	 */
	double *split_loads;

	/* Only in an indexed stage: load_options has a `fair` or a `visit`. */
	struct pair *flows;
	uint32_t flow_count;
	size_t *path_starts; /* by flow, and one more; into `hops` */
	uint32_t *hops;
	double *hop_parts;	  /* by hop: the flow's fraction on it; NULL under static routing */
	size_t *link_flow_starts; /* by busy link; into `link_flows` */
	uint32_t *link_flows;
	size_t flow_capacity, hop_capacity;
};

/* The flows on a busy link of an indexed stage: as many as its load. */
static inline const uint32_t *stage_link_flows(const struct stage *stage, uint32_t link)
{
	return &stage->link_flows[stage->link_flow_starts[link]];
}

/* Ascending, and without empty bars. */
struct histogram {
	struct histogram_row *bars;
	size_t count;
};

enum {
	MAX_FAULTS = 65536,
	MAX_SPLIT_HOPS = 1 << 25, /* of an indexed stage under adaptive routing */
};

struct fault {
	struct path_end end;
	uint64_t pairs;
};

/*
 * Failed pairs by their cause. After faults_sort(): by switch and destination, with detours and
 * then no_data after all real faults. Past MAX_FAULTS the last in that order are dropped, so the
 * list doesn't depend on the order of the pairs.
 */
struct faults {
	struct fault *groups;
	size_t count;
	bool cut; /* some were dropped */
};

void faults_add(struct faults *faults, struct path_end end, uint64_t pairs);
void faults_sort(struct faults *faults);
/* Of sorted faults: whether one is among them, or may be among those that were dropped. */
bool faults_may_have(const struct faults *faults, struct path_end end);

struct load {
	uint64_t outcomes[OUTCOME_COUNT];
	size_t stages;
	uint32_t *routes;		  /* by link: its flows in all stages together */
	uint32_t *peaks;		  /* by link: its flows in its worst stage */
	struct histogram link_histogram;  /* flows -> (link, stage) samples */
	struct histogram stage_histogram; /* a stage's worst link -> stages */
	struct faults faults;
	/* Only under adaptive routing. `routes` and `peaks` are then these, rounded up. */
	double *split_routes, *split_peaks;
};

struct fair;

struct load_options {
	struct progress *progress;
	struct fair *fair;					 /* gets every stage */
	void (*visit)(const struct stage *stage, void *context); /* likewise, indexed */
	void *context;
};

/* Fails only past MAX_SPLIT_HOPS. The load is to be freed then too. */
bool load_traffic(const struct fabric *fabric, struct traffic *pattern,
		  const struct load_options *options, struct load *load);

/* Every host to every other as one stage, in a time in proportion to switches times hosts. */
void load_all_pairs(const struct fabric *fabric, struct hosts hosts, struct progress *progress,
		    struct load *load);

void load_free(struct load *load);

uint64_t load_paths(const struct load *load);
uint64_t load_undeliverable(const struct load *load);
/* The most flows on one link in one stage. */
uint32_t load_worst(const struct load *load);
/* The first link with that many, or NOWHERE if all are idle. */
uint32_t load_worst_link(const struct load *load, const struct fabric *fabric);

/* A link's `routes` and `peaks`, not rounded. */
static inline double load_routes(const struct load *load, uint32_t link)
{
	return load->split_routes ? load->split_routes[link] : load->routes[link];
}

static inline double load_peak(const struct load *load, uint32_t link)
{
	return load->split_peaks ? load->split_peaks[link] : load->peaks[link];
}

/* For load_traffic() and load_all_pairs(). The stage lasts from load_begin() to load_end(). */
void load_begin(struct load *load, struct stage *stage, const struct fabric *fabric);
void load_count_pairs(struct load *load, struct path_end end, uint32_t pairs);
/* Under adaptive routing: where the next flows go. Those to one node are split together. */
void stage_set_destination(struct stage *stage, uint32_t node);
/* This empties the stage. */
void load_add_stage(struct load *load, struct stage *stage);
void load_end(struct load *load, struct stage *stage);
