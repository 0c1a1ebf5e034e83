/* The kinds of value that a setting can have. */
#pragma once

#include "config/settings.h"

struct value_context {
	int64_t min, max; /* for a duration or a count */
	enum origin origin;
	struct error *error;
};

struct value_type {
	const char *usage;
	bool (*parse)(void *field, char *text, const struct value_context *context);
	/* Frees the field and leaves it empty; NULL if it holds no memory. */
	void (*clear)(void *field);
	/* A list's lines in the file add up, and its first flag clears them. */
	bool is_list;
};

extern const struct value_type path_value, socket_value, duration_value, count_value, switch_value,
	rate_value, pattern_value, names_value, kinds_value, numbers_value, threshold_value,
	speed_value;
