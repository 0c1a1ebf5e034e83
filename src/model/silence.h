/* An operator's order to hold back raises for a time. */
#pragma once

#include "base/clock.h"
#include "model/device.h"

#define MAX_SILENCES 64
#define LONGEST_SILENCE (HOURS * 24 * 90)
#define SILENCE_PATTERN_SIZE 160

struct silence {
	uint32_t id;
	uint32_t kinds;			    /* a bit for each; 0 for all */
	char pattern[SILENCE_PATTERN_SIZE]; /* on entities; empty for all */
	char reason[TEXT_SIZE];
	struct moment end;
	msec_t duration;
	bool by_wall_clock; /* from an earlier boot: whichever clock reaches `end` first ends it */
};

/* Its kinds, as "link,flap"; empty for all. */
void silence_kinds(const struct silence *silence, char *out, size_t size);
