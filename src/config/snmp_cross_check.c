/* Whether the lines of an snmp-config fit each other: its users, their passphrases, its views. */
#include "base/alloc.h"
#include "base/text.h"
#include "config/pattern.h"
#include "config/snmp_config.h"

static const struct snmp_line *definition(const struct snmp_config *config, const char *directive,
					  const char *name)
{
	for (size_t i = config->count; i--;)
		if (text_equal(config->lines[i].words[0], directive) &&
		    text_equal(config->lines[i].words[1], name))
			return &config->lines[i];
	return NULL;
}

static bool check_user(const struct snmp_config *config, const struct snmp_line *grant,
		       struct error *error)
{
	const struct snmp_line *user = definition(config, "createUser", grant->words[1]);
	const char *level = grant->count > 2 ? grant->words[2] : "auth";

	if (!user)
		return fail(error, "no createUser line makes this user");
	if (word_matches(level, "auth(NoPriv)?") && user->count < 4)
		return fail(error, "this user has no passphrase, on line %u", user->number);
	if (word_matches(level, "(auth)?priv") && user->count < 5)
		return fail(error, "this user has no cipher such as AES, on line %u", user->number);
	return true;
}

/* net-snmp accepts a grant whose user or view is not defined, and then denies every request. */
static bool check_grant(const struct snmp_config *config, const struct snmp_line *line,
			struct error *error)
{
	bool has_view = line->count > 3 && text_equal(line->words[3], "-V");

	if (text_equal(line->words[0], "rouser") && !check_user(config, line, error))
		return false;
	if (has_view != (line->count == 5))
		return fail(error, "write %s %s", line->words[0], line->usage);
	return !has_view || definition(config, "view", line->words[4]) ||
	       fail(error, "no view line makes this view");
}

static bool sends_v3_traps(const struct snmp_line *line)
{
	return line->purpose == SNMP_TRAP_SINK && word_matches(snmp_line_option(line, 'v'), "3");
}

/*
 * The user's name, a protocol or a passphrase, as a createUser line or a v3 trap sink gives it; or
 * NULL. `letter` is trapsess's option for that value.
 */
static const char *credential(const struct snmp_line *line, char letter)
{
	static const char create_user_order[] = "uaAxX";
	size_t word = (size_t)(strchr(create_user_order, letter) - create_user_order) + 1;

	if (sends_v3_traps(line))
		return snmp_line_option(line, letter);
	if (!text_equal(line->words[0], "createUser"))
		return NULL;
	if (letter == 'X' && line->count == 5)
		return line->words[3]; /* one passphrase serves for both */
	return word < line->count ? line->words[word] : NULL;
}

static bool agrees(const struct snmp_line *sink, const struct snmp_line *other, char letter)
{
	const char *ours = credential(sink, letter), *theirs = credential(other, letter);
	bool is_protocol = letter == 'a' || letter == 'x';

	return !ours || (theirs && !(is_protocol ? strcasecmp : strcmp)(ours, theirs));
}

/*
 * net-snmp keeps one set of keys for each user. If two lines give a user different keys, traps may
 * be sent with the wrong ones, and the receiver drops them.
 */
static bool check_trap_user(const struct snmp_config *config, const struct snmp_line *sink,
			    struct error *error)
{
	FOR_EACH (other, config->lines, config->count)
		for (const char *letter = "aAxX"; *letter; letter++)
			if (agrees(sink, other, 'u') && !agrees(sink, other, *letter))
				return fail(
					error,
					"line %u gives this user another passphrase or protocol; make them the same, or name another user",
					other->number);
	return true;
}

bool snmp_config_cross_check(const struct snmp_config *config, struct error *error)
{
	FOR_EACH (line, config->lines, config->count)
		if ((line->purpose == SNMP_GRANT && !check_grant(config, line, error)) ||
		    (sends_v3_traps(line) && !check_trap_user(config, line, error)))
			return fail_at(error, "%s:%u", config->file, line->number);
	return true;
}
