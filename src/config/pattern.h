/* PCRE2 patterns from the settings: unanchored, with a bound on the effort of a match. */
#pragma once

#include "base/error.h"

/* A list of alternatives. NULL is the empty list. */
struct pattern;

bool pattern_add(struct pattern **list, const char *source, struct error *error);
/* The same, but refuses "a,b" and "a b": the name of a device or a port has no such character. */
bool pattern_add_names(struct pattern **list, const char *source, struct error *error);
void pattern_clear(struct pattern **list);

/* Whether any alternative matches. One that hits the match limit doesn't. Thread-safe. */
bool pattern_matches(struct pattern *list, const char *text);

/* A list's alternatives one by one: the first is the list itself. */
struct pattern *pattern_next(const struct pattern *pattern);
const char *pattern_source(const struct pattern *pattern);
bool pattern_matches_one(struct pattern *pattern, const char *text);

/* For a regular expression that is used once. A bad one matches nothing. */
bool text_has_match(const char *text, const char *regex);
/* The same, but all of the word must match, in any letter case. The word may be NULL. */
bool word_matches(const char *word, const char *regex);

struct filter {
	struct pattern *include, *exclude;
};

bool filter_passes(const struct filter *filter, const char *text);
