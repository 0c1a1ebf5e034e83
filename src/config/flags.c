#include "config/flags.h"

#include <getopt.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"

/* getopt_long() returns WORD for an argument that is no flag, and FIRST_FLAG + i for option i. */
#define WORD 1
#define FIRST_FLAG 256

/* The program's own flags come first, so that their positions are the same in both lists. */
static struct option *list_options(const struct program_flag *flags, int own_count)
{
	struct option *options = NULL;
	size_t count = 0;

	for (int i = 0;; i++) {
		const char *name =
			i < own_count ? flags[i].name : settings_key((size_t)(i - own_count));
		bool is_switch = i < own_count && flags[i].on;

		*ARRAY_APPEND(options, count) =
			(struct option){ name, !is_switch, NULL, FIRST_FLAG + i };
		if (!name)
			return options;
	}
}

static bool set_own(struct program_flag *flag, const char *value, struct error *error)
{
	flag->given = true;
	if (flag->on)
		*flag->on = true;
	else if (flag->file)
		*flag->file = value;
	else if (!parse_duration(value, flag->duration) || *flag->duration < 10 ||
		 *flag->duration > 24 * HOURS)
		return fail(error, "--%s: \"%.200s\" is not a duration from 10ms to 24h",
			    flag->name, value);
	return true;
}

static bool fail_unknown(const struct command_line *line, const char *typed, struct error *error)
{
	for (int i = 0; i < line->flag_count; i++)
		if (text_distance(typed + strspn(typed, "-"), line->flags[i].name) <= 2)
			return fail(error, "unknown option \"%s\"; did you mean \"--%s\"?", typed,
				    line->flags[i].name);
	if (text_starts(typed, "--") && !settings_has_key(typed + strlen("--"), error))
		return false;
	return fail(error, "unexpected argument \"%s\"", typed);
}

static bool take_next(struct command_line *line, int argc, char **argv,
		      const struct option *options, struct error *error)
{
	char *argument = argv[optind], typed[256];
	size_t length = strcspn(argument, "=");

	TEXT_FORMAT(typed, "%.*s", (int)length, argument);
	if (text_starts(argument, "--"))
		settings_normalize_key(argument, length);
	int found = getopt_long(argc, argv, "-:", options, NULL);
	int at = (found == ':' || found == '?' ? optopt : found) - FIRST_FLAG;

	if (found == WORD) {
		*ARRAY_APPEND(line->words, line->word_count) = optarg;
		return true;
	}
	/* An abbreviation is refused, since a later release's flags could change its meaning. */
	if (at < 0 || length != strlen("--") + strlen(options[at].name))
		return fail_unknown(line, typed, error);
	if (found < FIRST_FLAG)
		return fail(error, found == ':' ? "%s needs a value" : "%s takes no value", typed);
	if (at < line->flag_count)
		return set_own(&line->flags[at], optarg, error);
	*ARRAY_APPEND(line->source.flags, line->source.flag_count) =
		(struct flag){ options[at].name, optarg };
	return true;
}

bool flags_parse(struct command_line *line, int argc, char **argv, struct error *error)
{
	static char help[] = "--help";
	struct option *options = list_options(line->flags, line->flag_count);
	bool ok = true;

	while (ok && optind < argc) {
		if (text_equal(argv[optind], "-h"))
			argv[optind] = help;
		ok = take_next(line, argc, argv, options, error);
	}
	free(options);
	return ok;
}
