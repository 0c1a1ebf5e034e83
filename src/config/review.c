#include "config/review.h"

#include "base/alloc.h"
#include "base/text.h"
#include "model/switch_counters.h"

#define LINE_SIZE 1024
#define NAMES_SHOWN 16

static const char *const nouns[] = {
	[NAME_OF_DEVICE] = "device",
	[NAME_OF_PORT] = "port",
	[NAME_OF_PORT_OR_DEVICE] = "port or device",
	[NAME_OF_COUNTER] = "counter",
};

/*
 * As regular expressions, mlx5_2*, mlx5_? and mlx5_{1,2} repeat a name's last character, and
 * mlx5_[0-3]* matches with no digit at all. Nobody means that, so these were meant as globs.
 */
static bool looks_like_a_glob(const char *text)
{
	return text_has_match(text, "(?<!\\\\)[\\w/]\\*|[_/]\\?|(^|[_/])\\{|\\{\\d+\\.\\.") ||
	       text_has_match(text, "\\[(?!0-9\\])[\\d,-]+\\]\\*$");
}

static bool looks_like_a_list(const char *text)
{
	return text_has_match(text, "^[\\w.^$]+([,; \\t]+[\\w.^$]+)+,?$");
}

static void suggest_for_glob(const struct review_item *review_item, char *hint)
{
	char meant[TEXT_SIZE] = "^";
	bool in_braces = false;

	for (const char *c = review_item->text + (*review_item->text == '^'); *c; c++) {
		static const char glob[] = "*?{},";
		static const char *const regex[] = { ".*", ".", "(", ")", "|" };
		const char *special = *c != ',' || in_braces ? strchr(glob, *c) : NULL;

		in_braces = *c == '{' || (in_braces && *c != '}');
		TEXT_APPEND(meant, "%.*s", special ? 2 : 1, special ? regex[special - glob] : c);
	}
	if (!strchr("*$/", meant[strlen(meant) - 1]))
		TEXT_APPEND(meant, "%s",
			    review_item->subject == NAME_OF_PORT && !strchr(meant, '/') ? "/"
			    : review_item->subject == NAME_OF_PORT_OR_DEVICE		? "\\b"
											: "$");
	if (strstr(meant, ".."))
		text_append(hint, LINE_SIZE, "; write a range like [0-3]");
	else
		text_append(hint, LINE_SIZE, "; did you mean \"%s\"?", meant);
}

static void suggest_for_list(const char *text, char *hint)
{
	text_append(hint, LINE_SIZE, "; it is one pattern, not a list: did you mean \"");
	while (*text) {
		int length = (int)strcspn(text, ",; \t");
		const char *next = text + length + strspn(text + length, ",; \t");

		text_append(hint, LINE_SIZE, "%.*s%s", length, text, *next ? "|" : "\"?");
		text = next;
	}
}

static void suggest_nearest(const char *text, const struct names *names, char *hint)
{
	size_t best = strlen(text) < NAME_SIZE ? 2 + strlen(text) / 8 : 0;
	const char *nearest = NULL;

	for (size_t i = 0; i < names->count && best; i++) {
		size_t distance = text_distance(text, names->names[i]);

		if (distance < best) {
			best = distance;
			nearest = names->names[i];
		}
	}
	if (nearest)
		text_append(hint, LINE_SIZE, "; did you mean \"%s\"?", nearest);
}

/* For a pattern that matches none of `names`. */
static void suggest(const struct review_item *review_item, const struct names *names, char *hint)
{
	const char *text = review_item->text;
	bool is_word = word_matches(text, "[a-z]+");

	if (looks_like_a_list(text))
		suggest_for_list(text, hint);
	else if (review_item->subject == NAME_OF_DEVICE && strchr(text, '/'))
		text_append(hint, LINE_SIZE,
			    "; a device's name has no port: did you mean \"%.*s$\"?",
			    (int)strcspn(text, "/"), text);
	else if (is_word && text_equal(review_item->key, "threshold"))
		text_append(
			hint, LINE_SIZE,
			"; a last word is taken for a pattern, unless it is the severity warning or critical");
	else if (is_word && text_equal(review_item->key, "expect-speed"))
		text_append(hint, LINE_SIZE,
			    "; a word after the speed is taken for a pattern, so leave it out");
	else if (review_item->subject == NAME_OF_COUNTER)
		suggest_nearest(text, names, hint);
	else if (names->count)
		text_append(hint, LINE_SIZE, "; the names here are like %s", names->names[0]);
}

/* Appends the names that match to `line`, and returns how many do. */
static size_t list_matches(const char *source, const struct names *names, char *line)
{
	struct pattern *pattern = NULL;
	struct error error;
	size_t count = 0;

	pattern_add(&pattern, source, &error);
	for (size_t i = 0; i < names->count; i++)
		if (pattern_matches(pattern, names->names[i]) && count++ < NAMES_SHOWN)
			text_append(line, LINE_SIZE, " %s", names->names[i]);
	if (count > NAMES_SHOWN)
		text_append(line, LINE_SIZE, " and %zu more", count - NAMES_SHOWN);
	pattern_clear(&pattern);
	return count;
}

/* The switches' names are not known here, so such a pattern may well match one. */
static bool may_mean_a_switch(const struct settings *settings,
			      const struct review_item *review_item)
{
	return (settings->fabric_topology && text_equal(review_item->key, "ignore-ports")) ||
	       (settings->fabric_counters && text_equal(review_item->key, "threshold"));
}

static bool is_watched_on_switches(const struct settings *settings, const char *counter)
{
	for (enum switch_counter i = SWITCH_FIRST_ERROR; i < SWITCH_COUNTERS; i++)
		if (settings->fabric_counters && text_equal(switch_counter_name(i), counter))
			return true;
	return false;
}

static void review_pattern(const struct settings *settings, const struct review_item *review_item,
			   const struct review *review)
{
	const char *text = review_item->text;
	const struct names *names = review_item->subject == NAME_OF_DEVICE    ? &review->devices
				    : review_item->subject == NAME_OF_COUNTER ? &review->counters
									      : &review->ports;
	char line[LINE_SIZE], matched[LINE_SIZE] = "";
	size_t count = list_matches(text, names, matched);

	if (!count && review_item->subject == NAME_OF_PORT_OR_DEVICE)
		count = list_matches(text, &review->devices, matched);
	TEXT_FORMAT(line, "%s: \"%.200s\" matches%s", review_item->location, text,
		    count ? matched : " nothing on this host");
	if (review->matches)
		review->matches(review->context, line);

	TEXT_FORMAT(line, "%s: \"%.200s\" ", review_item->location, text);
	if (looks_like_a_glob(text)) {
		TEXT_APPEND(
			line,
			"looks like a shell glob, but is a regular expression, which matches %zu %s name%s here",
			count, nouns[review_item->subject], plural(count));
		suggest_for_glob(review_item, line);
	} else if (text_has_match(text, "\\[[^]]*(\\d-\\d\\d|\\d\\d-\\d)[^]-]*\\]") &&
		   !text_has_match(text, "\\d-\\d\\d-\\d")) {
		TEXT_APPEND(
			line,
			"looks like a range of numbers, but [] matches one digit; for 0 to 11 write ([0-9]|1[01])");
	} else if (!count &&
		   ((review->devices.count && !may_mean_a_switch(settings, review_item)) ||
		    looks_like_a_list(text))) {
		TEXT_APPEND(line, "matches no %s on this host", nouns[review_item->subject]);
		suggest(review_item, names, line);
	} else {
		return;
	}
	review->warn(review->context, line);
}

static void review_counter(const struct settings *settings, const struct review_item *review_item,
			   const struct review *review)
{
	const char *name = review_item->text;
	char line[LINE_SIZE];
	bool listed = false;

	if (is_watched_on_switches(settings, name))
		return;
	for (size_t i = 0; i < review->counters.count; i++)
		listed |= text_equal(review->counters.names[i], name);
	if (listed && !filter_passes(&settings->counters, name)) {
		TEXT_FORMAT(
			line,
			"%s: counter-include or counter-exclude leaves out \"%s\", so this rule watches nothing",
			review_item->location, name);
	} else if (!listed && review->devices.count && !review->has_counter(review, name)) {
		TEXT_FORMAT(line,
			    "%s: no port has a counter named \"%s\", so this rule watches nothing",
			    review_item->location, name);
		suggest_nearest(name, &review->counters, line);
	} else {
		return;
	}
	review->warn(review->context, line);
}

void settings_review(const struct settings *settings, const struct review *review)
{
	FOR_EACH (review_item, settings->to_review, settings->review_count) {
		char line[LINE_SIZE];

		if (review_item->subject == DOUBTFUL_VALUE) {
			TEXT_FORMAT(line, "%s: %s", review_item->location, review_item->text);
			review->warn(review->context, line);
		} else if (review_item->subject == EXACT_COUNTER_NAME) {
			review_counter(settings, review_item, review);
		} else {
			review_pattern(settings, review_item, review);
		}
	}
}
