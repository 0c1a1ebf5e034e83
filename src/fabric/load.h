/* The flows on each directed link. Every hop of a delivered flow counts, and nothing else does. */
#pragma once

#include "fabric/fair.h"
#include "fabric/progress.h"
#include "fabric/tally.h"
#include "fabric/traffic.h"

struct load {
	uint64_t outcomes[OUTCOME_COUNT];
	size_t stages;
	uint32_t *routes;		  /* by link: its flows in all stages together */
	uint32_t *peaks;		  /* by link: its flows in its worst stage */
	struct histogram link_histogram;  /* flows -> (link, stage) samples */
	struct histogram stage_histogram; /* a stage's worst link -> stages */
	struct faults faults;
};

struct load_options {
	progress_fn *progress;
	struct fair *fair;					 /* gets every stage */
	void (*visit)(const struct stage *stage, void *context); /* likewise, indexed */
	void *context;
};

void load_traffic(const struct fabric *fabric, struct traffic *pattern,
		  const struct load_options *options, struct load *load);

/* Every host to every other as one stage, in a time in proportion to switches times hosts. */
void load_all_pairs(const struct fabric *fabric, struct hosts hosts, progress_fn *progress,
		    struct load *load);

void load_free(struct load *load);

uint64_t load_paths(const struct load *load);
uint64_t load_undeliverable(const struct load *load);
/* The most flows on one link in one stage. */
uint32_t load_worst(const struct load *load);

/* For load_traffic() and load_all_pairs(). Adding a stage empties it. */
void load_init(struct load *load, const struct fabric *fabric);
void load_add_stage(struct load *load, const struct fabric *fabric, struct stage *stage);
