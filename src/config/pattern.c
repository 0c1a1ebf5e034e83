#include "config/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdatomic.h>
#include <string.h>

#include "base/alloc.h"
#include "base/log.h"

/* Names are short: a reasonable pattern needs a few hundred steps. */
#define MATCH_LIMIT 100000
#define HEAP_LIMIT_KIB 1024

struct pattern {
	struct pattern *next;
	char *source;
	pcre2_code *code;
	pcre2_match_context *limits;
	atomic_bool hit_limit;
};

bool pattern_add(struct pattern **list, const char *source, struct error *error)
{
	PCRE2_SIZE offset;
	int problem;
	pcre2_code *code = pcre2_compile((PCRE2_SPTR)source, PCRE2_ZERO_TERMINATED, 0, &problem,
					 &offset, NULL);

	if (!code) {
		PCRE2_UCHAR reason[128];

		pcre2_get_error_message(problem, reason, sizeof(reason));
		return fail(error, "bad pattern \"%.200s\": %s at offset %zu", source,
			    (char *)reason, offset);
	}
	pcre2_match_context *limits = pcre2_match_context_create(NULL);

	if (!limits) {
		pcre2_code_free(code);
		return fail(error, "out of memory");
	}
	pcre2_set_match_limit(limits, MATCH_LIMIT);
	pcre2_set_heap_limit(limits, HEAP_LIMIT_KIB);
	*list = xcopy(&(struct pattern){ *list, xstrdup(source), code, limits, false }, 1,
		      sizeof(**list));
	return true;
}

bool pattern_add_names(struct pattern **list, const char *source, struct error *error)
{
	int brackets = 0;

	for (const char *c = source; *c; c++) {
		brackets += (*c == '[' || *c == '{') - (*c == ']' || *c == '}');
		if (!brackets && strchr(", \t", *c))
			return fail(
				error,
				"\"%.200s\" would match no name; it is one pattern, so join several with |",
				source);
	}
	return pattern_add(list, source, error);
}

void pattern_clear(struct pattern **list)
{
	for (struct pattern *pattern; (pattern = *list);) {
		*list = pattern->next;
		pcre2_match_context_free(pattern->limits);
		pcre2_code_free(pattern->code);
		free(pattern->source);
		free(pattern);
	}
}

struct pattern *pattern_next(const struct pattern *pattern)
{
	return pattern->next;
}

const char *pattern_source(const struct pattern *pattern)
{
	return pattern->source;
}

bool pattern_matches_one(struct pattern *pattern, const char *text)
{
	pcre2_match_data *data = pcre2_match_data_create(1, NULL);
	int result = pcre2_match(pattern->code, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0, 0, data,
				 pattern->limits);

	pcre2_match_data_free(data);
	if (result < PCRE2_ERROR_NOMATCH && !atomic_exchange(&pattern->hit_limit, true))
		log_warning(
			"the pattern \"%.200s\" passes the limit on matching effort for \"%s\", and counts as no match; simplify it",
			pattern->source, text);
	return result >= 0;
}

bool pattern_matches(struct pattern *list, const char *text)
{
	for (; list; list = list->next)
		if (pattern_matches_one(list, text))
			return true;
	return false;
}

bool text_has_match(const char *text, const char *regex)
{
	struct pattern *pattern = NULL;
	struct error error;
	bool found = pattern_add(&pattern, regex, &error) && pattern_matches(pattern, text);

	pattern_clear(&pattern);
	return found;
}

bool word_matches(const char *word, const char *regex)
{
	char *whole = xasprintf("(?i)^(%s)\\z", regex);
	bool found = word && text_has_match(word, whole);

	free(whole);
	return found;
}

bool filter_passes(const struct filter *filter, const char *text)
{
	return !pattern_matches(filter->exclude, text) &&
	       (!filter->include || pattern_matches(filter->include, text));
}
