/* The two kinds of count that an analysis keeps: histograms, and failed pairs by their cause. */
#pragma once

#include "fabric/path.h"

struct bar {
	uint32_t flows;
	uint64_t samples;
};

/* Ascending, and without empty bars. */
struct histogram {
	struct bar *bars;
	size_t count;
};

void histogram_add(struct histogram *histogram, uint32_t flows, uint64_t samples);

enum {
	MAX_FAULTS = 65536
};

struct fault {
	struct ending ending;
	uint64_t pairs;
};

/*
 * Once settled: by switch and destination, with no_data after all real faults. Past MAX_FAULTS
 * the last in that order are dropped, so the list doesn't depend on the order of the pairs.
 */
struct faults {
	struct fault *groups;
	size_t count;
	bool cut;
};

void faults_add(struct faults *faults, struct ending ending, uint64_t pairs);
void faults_settle(struct faults *faults);
/* Of settled faults: whether one is among them, or may be among those that were dropped. */
bool faults_may_have(const struct faults *faults, struct ending ending);
