/* Finds settings that are valid, but probably not what was meant. No I/O. */
#pragma once

#include "config/settings.h"

struct names {
	const char **names;
	size_t count;
};

struct review {
	/* What this host has. With no device, only what is odd on any host is reported. */
	struct names devices, ports, counters;
	/* Asked about a threshold's counter that is not in `counters`. */
	bool (*has_counter)(const struct review *review, const char *name);

	/*
	 * `warn` gets each warning; `matches`, which may be NULL, gets the names that each pattern
	 * matches. A line begins with the setting's location.
	 */
	void (*warn)(void *context, const char *line);
	void (*matches)(void *context, const char *line);
	void *context;
};

void settings_review(const struct settings *settings, const struct review *review);
