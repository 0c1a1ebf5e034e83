/* The cables that a fabric should have: all that were seen, until an operator accepts a change. */
#pragma once

#include "model/fabric.h"

/* With a port number after it, it still fits an alarm's entity. */
#define SWITCH_NAME_SIZE 88

struct known_switch {
	uint64_t guid;
	char name[SWITCH_NAME_SIZE];
};

struct known_cable {
	struct cable_id id;
	struct cable_rate best;
	bool between_switches;
	bool accepted_slow; /* an operator has accepted that it is slower than its siblings */
};

/* Both arrays ascend, and each switch that a cable names is among the switches. */
struct cabling {
	struct known_switch *switches;
	struct known_cable *cables;
	size_t switch_count, cable_count;
};

/* Adds what is new in these figures. Returns whether anything was. */
bool cabling_learn(struct cabling *cabling, const struct fabric_figures *figures);
/* NULL if there is none. */
const struct known_switch *cabling_switch(const struct cabling *cabling, uint64_t guid);

struct cabling cabling_copy(const struct cabling *cabling);
/* Leaves it empty. */
void cabling_clear(struct cabling *cabling);
