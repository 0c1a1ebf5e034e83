/* The values that are rules: rates, thresholds, expected speeds and firmware, and their scope. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"
#include "config/syntax.h"
#include "config/values.h"

#define LONGEST_WINDOW (168 * HOURS)
#define HIGHEST_SPEED 100000000 /* Mb/s */

static char *skip_blanks(const char *text)
{
	return (char *)text + strspn(text, " \t");
}

/*
 * Takes a quantity off `*rest`, with its unit joined on or as the next word: "10m" or "10 m".
 * Two words are tried first, or the unit would be taken for a pattern.
 */
static bool take_quantity(char **rest, bool (*parse)(const char *, int64_t *), int64_t *quantity)
{
	char *first_end = *rest + strcspn(*rest, " \t");
	char *second = skip_blanks(first_end);
	char *ends[] = { second + strcspn(second, " \t"), first_end };

	for (size_t i = 0; i < COUNT_OF(ends); i++) {
		char text[48];

		if (ends[i] - *rest >= (ptrdiff_t)sizeof(text))
			continue;
		snprintf(text, sizeof(text), "%.*s", (int)(ends[i] - *rest), *rest);
		if (parse(text, quantity)) {
			*rest = skip_blanks(ends[i]);
			return true;
		}
	}
	return false;
}

static bool take_keyword(char **rest, const char *keyword)
{
	size_t length = strcspn(*rest, " \t");

	if (length != strlen(keyword) || strncasecmp(*rest, keyword, length) != 0)
		return false;
	*rest = skip_blanks(*rest + length);
	return true;
}

static bool take_rate(char **rest, struct rate *rate, struct error *error)
{
	const char *count_end = scan_unsigned(*rest, 10, &rate->count);

	rate->window = 0;
	if (take_keyword(rest, "off"))
		return true;
	const char *slash = count_end ? skip_blanks(count_end) : "";
	char *window = *slash == '/' ? skip_blanks(slash + 1) : NULL;

	if (!window || !take_quantity(&window, parse_duration, &rate->window))
		return fail(error, "\"%.200s\" is not COUNT/DURATION, such as 10/5m, or off",
			    *rest);
	if (rate->window < 1 || rate->window > LONGEST_WINDOW)
		return fail(error, "the window is not between 1ms and %s",
			    format_duration(LONGEST_WINDOW).text);
	*rest = window;
	return true;
}

static bool take_ports(char *rest, struct pattern **ports, enum review_subject subject,
		       const struct value_context *context)
{
	const char *pattern = syntax_unquote(rest);
	struct error *error = context->error;

	if (!*pattern)
		return true;
	add_review_item(context, subject, pattern);
	/* In "10/5 minutes", the unit would pass for a pattern that matches no port. */
	if (word_matches(pattern, "(msec|sec|second|min|minute|hr|hour|d|day)s?"))
		return fail(error, "\"%.200s\" is no unit; durations take ms, s, m or h", pattern);
	return pattern_add_names(ports, pattern, error);
}

static bool parse_rate(void *field, char *text, const struct value_context *context)
{
	struct rate *rate = field;

	if (!take_rate(&text, rate, context->error))
		return false;
	if (*text)
		return fail(context->error, "unexpected \"%.200s\" after the window", text);
	if (rate->window && (rate->count < 1 || rate->count > (uint64_t)context->max))
		return fail(context->error, "the count is not between 1 and %" PRId64,
			    context->max);
	return true;
}

static bool take_severity(char **rest, enum health_level *severity, struct error *error)
{
	char word[16];

	TEXT_FORMAT(word, "%.*s", (int)strcspn(*rest, " \t"), *rest);
	for (char *c = word; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	*severity = HEALTH_WARNING;
	for (enum health_level level = HEALTH_WARNING; level <= HEALTH_CRITICAL; level++) {
		const char *name = health_name(level);

		if (take_keyword(rest, name)) {
			*severity = level;
			return true;
		}
		/* A misspelt severity would pass for a port pattern, and match no port. */
		if (text_distance(word, name) <= 2 || !strncmp(word, name, 4))
			return fail(error, "unknown severity \"%s\"; did you mean \"%s\"?", word,
				    name);
	}
	return true;
}

static bool check_rule_count(size_t count, const struct value_context *context)
{
	return count <= (size_t)context->max ||
	       fail(context->error, "more than %" PRId64 " rules", context->max);
}

static bool parse_threshold(void *field, char *text, const struct value_context *context)
{
	struct thresholds *all = field;
	struct threshold *rule = ARRAY_APPEND(all->rules, all->count);
	const char *counter = syntax_word(&text);

	if (!check_rule_count(all->count, context))
		return false;
	if (!*counter || !*text)
		return fail(
			context->error,
			"write COUNTER LIMIT/WINDOW [warning|critical] [PORT-PATTERN], or COUNTER off");
	if (strlen(counter) >= NAME_SIZE || !text_is_clean(counter) || strchr(counter, '/'))
		return fail(context->error, "\"%.200s\" is not the name of a counter's file",
			    counter);
	TEXT_COPY(rule->counter, counter);
	rule->origin = context->origin;
	if (!take_rate(&text, &rule->limit, context->error))
		return false;
	if (rule->limit.window)
		add_review_item(context, EXACT_COUNTER_NAME, counter);
	return take_severity(&text, &rule->severity, context->error) &&
	       take_ports(text, &rule->ports, NAME_OF_PORT_OR_DEVICE, context);
}

static void clear_thresholds(void *field)
{
	struct thresholds *all = field;

	for (size_t i = 0; i < all->count; i++)
		pattern_clear(&all->rules[i].ports);
	free(all->rules);
	*all = (struct thresholds){ 0 };
}

static bool covers(struct pattern *ports, const char *name)
{
	return !ports || pattern_matches(ports, name);
}

bool threshold_applies(const struct thresholds *all, const struct threshold *rule, const char *name)
{
	if (!covers(rule->ports, name) || !rule->limit.window)
		return false;
	for (const struct threshold *later = rule + 1; later < all->rules + all->count; later++) {
		bool repeats = later->limit.count == rule->limit.count &&
			       later->limit.window == rule->limit.window &&
			       later->severity == rule->severity;
		bool replaces = later->origin > rule->origin || !later->limit.window || repeats;

		if (replaces && text_equal(later->counter, rule->counter) &&
		    covers(later->ports, name))
			return false;
	}
	return true;
}

/* A bare number could mean Gb/s or, as rdmaPortSpeed does, Mb/s; so it needs a unit. */
static bool parse_speed(const char *text, int64_t *mbps)
{
	uint64_t thousandths;
	const char *unit = scan_thousandths(text, &thousandths);

	if (!unit || thousandths > (uint64_t)HIGHEST_SPEED * 1000)
		return false;
	unit = skip_blanks(unit);
	int prefix = toupper((unsigned char)*unit);

	*mbps = (int64_t)(prefix == 'T'	  ? thousandths * 1000
			  : prefix == 'G' ? thousandths
					  : thousandths / 1000);
	return *mbps && *mbps <= HIGHEST_SPEED &&
	       word_matches(unit, "[TGM](b|bps|b/s|b/sec|bit|bit/s)?");
}

/* "400GB" may be meant as bytes, but is read as bits, since a unit may have any letter case. */
static void warn_of_bytes(const char *typed, uint32_t mbps, const struct value_context *context)
{
	const char *unit = skip_blanks(typed + strspn(typed, "0123456789."));
	char warning[TEXT_SIZE];

	if (unit[1] != 'B' || tolower((unsigned char)unit[2]) == 'i')
		return;
	TEXT_FORMAT(warning,
		    "\"%.*s\" is read as bits, %s; write %gG for that, or %gG if you mean bytes",
		    (int)(unit + strcspn(unit, " \t") - typed), typed, format_speed(mbps).text,
		    mbps / 1000.0, mbps / 125.0);
	add_review_item(context, DOUBTFUL_VALUE, warning);
}

static bool parse_expected_speed(void *field, char *text, const struct value_context *context)
{
	struct expect_rules *all = field;
	struct expect_rule *rule = ARRAY_APPEND(all->rules, all->count);
	const char *typed = text;
	int64_t speed;

	if (!check_rule_count(all->count, context))
		return false;
	if (!take_quantity(&text, parse_speed, &speed))
		return fail(context->error,
			    "\"%.200s\" is not a speed; write it like 400G or 2500M", text);
	rule->speed = (uint32_t)speed;
	warn_of_bytes(typed, rule->speed, context);
	return take_ports(text, &rule->names, NAME_OF_PORT, context);
}

/*
 * Refuses what looks like a pattern, a list, a comparison or a device's name: a version that no
 * card has would raise an alarm on every node.
 */
bool is_firmware_version(const char *text)
{
	return strlen(text) < NAME_SIZE && text_is_clean(text) && isalnum((unsigned char)*text) &&
	       !strpbrk(text, "*?^$|,;<>=") && strpbrk(text, "0123456789") &&
	       !(isalpha((unsigned char)*text) && strchr(text, '_'));
}

static bool parse_expected_firmware(void *field, char *text, const struct value_context *context)
{
	struct expect_rules *all = field;
	struct expect_rule *rule = ARRAY_APPEND(all->rules, all->count);
	const char *version = syntax_word(&text), *pattern = syntax_unquote(text);
	struct error *error = context->error;

	if (!check_rule_count(all->count, context))
		return false;
	if (!*version)
		return fail(error, "write VERSION [DEVICE-PATTERN], such as 28.43.1014 ^mlx5_");
	if (!is_firmware_version(version))
		return fail(
			error,
			"\"%.200s\" is not a version; write one exact version first, such as 28.43.1014",
			version);
	if (text_starts(pattern, "(MT_"))
		return fail(error, "\"%.200s\" is the board's id; write the version alone",
			    pattern);
	TEXT_COPY(rule->version, version);
	add_review_item(context, NAME_OF_DEVICE, pattern);
	return !*pattern || pattern_add_names(&rule->names, pattern, error);
}

static void clear_expect_rules(void *field)
{
	struct expect_rules *all = field;

	FOR_EACH (rule, all->rules, all->count)
		pattern_clear(&rule->names);
	free(all->rules);
	*all = (struct expect_rules){ 0 };
}

/* The last rule that matches wins, but a rule with a pattern beats any rule without one. */
static const struct expect_rule *rule_for(const struct expect_rules *all, const char *name)
{
	const struct expect_rule *chosen = NULL;

	FOR_EACH (rule, all->rules, all->count)
		if (covers(rule->names, name) && (rule->names || !chosen || !chosen->names))
			chosen = rule;
	return chosen;
}

uint32_t settings_expected_speed(const struct settings *settings, const char *port)
{
	const struct expect_rule *rule = rule_for(&settings->expect_speeds, port);

	return rule ? rule->speed : 0;
}

const char *settings_expected_firmware(const struct settings *settings, const char *device)
{
	const struct expect_rule *rule = rule_for(&settings->expect_firmwares, device);

	return rule ? rule->version : NULL;
}

const struct value_type rate_value = { "COUNT/WINDOW", parse_rate, NULL, false };
const struct value_type threshold_value = { "RULE", parse_threshold, clear_thresholds, false };
const struct value_type speed_value = { "SPEED", parse_expected_speed, clear_expect_rules, true };
const struct value_type firmware_value = { "VERSION", parse_expected_firmware, clear_expect_rules,
					   true };
