#include "config/snmp_config.h"

#include <errno.h>
#include <regex.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/number.h"
#include "base/text.h"
#include "config/syntax.h"

#define FILE_LIMIT ((size_t)1 << 20)
#define DIRECTIVE_LIMIT 256
/* net-snmp cuts a longer line, community or text without a word. */
#define LINE_LIMIT 900
#define WORD_LIMIT 255
#define BLANKS " \t"

/* Patterns, for matches(). */
#define PASSPHRASE ".{8,}"
#define ENGINE_ID "(0x)?([0-9a-f]{2}){5,32}"
#define UDP_ADDRESS "([_0-9a-z][-_.0-9a-z]*|\\[[-_.:%0-9a-z]+])(:[0-9]+)?"

static bool matches(const char *pattern, const char *word)
{
	char *whole = xasprintf("^(%s)$", pattern);
	regex_t regex;
	bool found = false;

	if (word && !regcomp(&regex, whole, REG_EXTENDED | REG_ICASE | REG_NOSUB)) {
		found = !regexec(&regex, word, 0, NULL, 0);
		regfree(&regex);
	}
	free(whole);
	return found;
}

static bool needs_quotes(const char *word)
{
	return strpbrk(word, BLANKS "\"'\\") || *word == '#';
}

/*
 * With its transport, so that net-snmp tries no other; NULL if it is not UDP. Over a stream, a
 * peer that stops reading would block the SNMP thread.
 */
static char *udp_address(const char *typed)
{
	bool has_transport = matches("udp(6|v6|ipv6)?:.*", typed);
	const char *address = has_transport ? strchr(typed, ':') + 1 : typed;
	const char *colon = strrchr(address, ':'), *port = colon ? colon + 1 : address;
	uint64_t number;

	if (!matches(UDP_ADDRESS, address) || matches("tcp6?:.*", address) ||
	    (matches("[0-9]+", port) &&
	     (!parse_decimal(port, &number) || !number || number > UINT16_MAX)))
		return NULL;
	bool is_ipv6 = *address == '[' || (has_transport && !matches("udp:.*", typed));

	return xasprintf("%s:%s", is_ipv6 ? "udp6" : "udp", address);
}

static void clear_listen(void *field)
{
	free(*(char **)field);
	*(char **)field = NULL;
}

static bool parse_listen(void *field, char *text, const struct value_context *context)
{
	char **all = field;

	for (const char *word; (word = strtok_r(text, "," BLANKS, &text));) {
		char *address = udp_address(word), *before = *all;

		if (!address)
			return fail(
				context->error,
				"\"%.200s\" is no UDP address, such as 161, 10.0.0.5:161 or [::1]:161",
				word);
		*all = xasprintf("%s%s%s", before ? before : "", before ? "," : "", address);
		free(before);
		free(address);
	}
	return true;
}

const struct value_type listen_value = { "ADDRESS,...", parse_listen, clear_listen, true };

static bool check_receiver(char **word, struct error *error)
{
	char *address = udp_address(*word);

	if (!address)
		return fail(error, "the receiver must be HOST or HOST:PORT, over UDP");
	free(*word);
	*word = address;
	return true;
}

/* net-snmp puts it between single quotes and reads it again, which would shorten it. */
static bool check_community(struct snmp_line *line, struct error *error)
{
	return !strpbrk(line->words[1], "'\\") ||
	       fail(error, "a community can't hold a single quote or a backslash");
}

/* net-snmp reads no quotes in these lines. */
static bool check_sink(struct snmp_line *line, struct error *error)
{
	if (needs_quotes(line->words[2]))
		return fail(error, "for a community with such characters, use trapsess -v 2c -c");
	return check_receiver(&line->words[1], error);
}

const char *snmp_line_option(const struct snmp_line *line, char letter)
{
	const char *value = NULL;

	for (size_t i = 1; i + 1 < line->count && *line->words[i] == '-'; i++) {
		const char *option = line->words[i];
		const char *given = option[2] ? option + 2 : line->words[++i];

		if (option[1] == letter)
			value = given;
	}
	return value;
}

/* The others can set any directive, write files, or log secrets. */
static const struct trapsess_option {
	char letter;
	const char *pattern, *expected;
} trapsess_options[] = {
	{ 'v', "1|2c|3", "1, 2c or 3" },
	{ 'C', "i", "i, for informs" },
	{ 'c', ".+", "a community" },
	{ 'u', ".+", "a user" },
	{ 'l', "noAuthNoPriv|authNoPriv|authPriv", "noAuthNoPriv, authNoPriv or authPriv" },
	{ 'a', "MD5|SHA(-224|-256|-384|-512)?", "MD5, SHA, or SHA-224, -256, -384 or -512" },
	{ 'A', PASSPHRASE, "a passphrase of at least 8 characters" },
	{ 'x', "DES|AES(-128|-192|-256)?", "DES, AES, AES-192 or AES-256" },
	{ 'X', PASSPHRASE, "a passphrase of at least 8 characters" },
	{ 'e', ENGINE_ID, "an engine id in hexadecimal" },
	{ 'n', ".*", "a context" },
	{ 't', "[1-9][0-9]?", "1 to 99 seconds" },
	{ 'r', "[0-9]{1,2}", "0 to 99 retries" },
};

static bool check_option(const struct snmp_line *line, size_t *at, struct error *error)
{
	const char *word = line->words[*at];

	for (size_t i = 0; i < COUNT_OF(trapsess_options); i++) {
		const struct trapsess_option *option = &trapsess_options[i];

		if (word[0] == '-' && word[1] == option->letter)
			return matches(option->pattern, word[2] ? word + 2 : line->words[++*at]) ||
			       fail(error, "-%c takes %s", option->letter, option->expected);
	}
	return fail(error,
		    "word %zu is none of the options -v -Ci -c -u -l -a -A -x -X -e -n -t -r",
		    *at + 1);
}

/* After a mistake in these options, net-snmp goes on, and sends to this host instead. */
static bool check_trapsess(struct snmp_line *line, struct error *error)
{
	size_t at = 1;

	for (; at + 1 < line->count; at++)
		if (!check_option(line, &at, error))
			return false;
	if (at == line->count || *line->words[at] == '-')
		return fail(error, "the receiver is missing; it comes last");
	const char *version = snmp_line_option(line, 'v'), *level = snmp_line_option(line, 'l');
	const char *needed = matches("1|2c", version)	    ? "c"
			     : matches("authPriv", level)   ? "vuaAxX"
			     : matches("authNoPriv", level) ? "vuaA"
							    : "vul";

	for (; *needed; needed++)
		if (!snmp_line_option(line, *needed))
			return fail(error, "-%c is missing", *needed);
	if (snmp_line_option(line, 'C')) {
		if (text_equal(version, "1"))
			return fail(error, "version 1 has no informs");
		line->purpose = SNMP_INFORM_SINK;
	}
	return check_receiver(&line->words[at], error);
}

static bool check_engine_id(struct snmp_line *line, struct error *error)
{
	return (text_starts(line->words[1], "0x") && matches(ENGINE_ID, line->words[1])) ||
	       fail(error, "an engine id is 0x and 5 to 32 octets in hexadecimal");
}

#define COMMUNITY_USAGE "COMMUNITY [NETWORK [NUMERIC-OID | -V VIEW]]"
#define SINK_USAGE "HOST[:PORT] COMMUNITY"

static const struct allowed {
	const char *name;
	enum snmp_purpose purpose;
	size_t least, most; /* words after the name */
	bool (*check)(struct snmp_line *line, struct error *error);
	const char *usage;
} allowed[] = {
	{ "rocommunity", SNMP_GRANT, 1, 4, check_community, COMMUNITY_USAGE },
	{ "rocommunity6", SNMP_GRANT, 1, 4, check_community, COMMUNITY_USAGE },
	{ "rouser", SNMP_GRANT, 1, 4, NULL, "USER [noauth|auth|priv [NUMERIC-OID | -V VIEW]]" },
	{ "createUser", SNMP_DEFINITION, 1, 5, NULL,
	  "USER SHA-256 PASSPHRASE AES PASSPHRASE, with 8 or more characters in each passphrase" },
	{ "view", SNMP_DEFINITION, 3, 4, NULL, "VIEW included|excluded NUMERIC-OID [MASK]" },
	{ "trapsink", SNMP_TRAP_SINK, 2, 2, check_sink, SINK_USAGE },
	{ "trap2sink", SNMP_TRAP_SINK, 2, 2, check_sink, SINK_USAGE },
	{ "informsink", SNMP_INFORM_SINK, 2, 2, check_sink, SINK_USAGE },
	{ "trapsess", SNMP_TRAP_SINK, 1, 30, check_trapsess, "OPTIONS HOST[:PORT]" },
	{ "exactEngineID", SNMP_ENGINE, 1, 1, check_engine_id, "0xHEXADECIMAL" },
	{ "sysContact", SNMP_SYSTEM_TEXT, 1, 1, NULL, "TEXT" },
	{ "sysLocation", SNMP_SYSTEM_TEXT, 1, 1, NULL, "TEXT" },
	{ "sysName", SNMP_SYSTEM_TEXT, 1, 1, NULL, "TEXT" },
};

static bool fail_not_allowed(const char *name, struct error *error)
{
	if (matches("rw(community6?|user)", name))
		return fail(error, "nothing is writable; use rocommunity or rouser");
	if (matches("agentaddress", name))
		return fail(error, "the address belongs in the setting \"listen\"");
	fail(error, "this directive is not allowed; those that are:");
	for (size_t i = 0; i < COUNT_OF(allowed); i++)
		TEXT_APPEND(error->text, " %s", allowed[i].name);
	return false;
}

/* As net-snmp does: a word may be quoted, a backslash escapes, and '#' begins a comment. */
static bool split(struct snmp_line *line, char *text, struct error *error)
{
	while (*(text += strspn(text, BLANKS)) && *text != '#') {
		const char quote[] = { *text, '\0' };
		bool quoted = *text == '"' || *text == '\'';
		char *word = text += quoted, *end = word;

		while (!strchr(quoted ? quote : BLANKS, *text)) {
			text += *text == '\\' && text[1];
			*end++ = *text++;
		}
		if (quoted && !*text)
			return fail(error, "a quote is not closed");
		text += *text != '\0';
		*end = '\0';
		*ARRAY_APPEND(line->words, line->count) = xstrdup(word);
	}
	return true;
}

char *snmp_line_arguments(const struct snmp_line *line)
{
	char *text = xcalloc(line->count, 2 * WORD_LIMIT + 4), *out = text;

	for (size_t i = 1; i < line->count; i++) {
		const char *word = line->words[i];
		bool quoted = needs_quotes(word);

		out = stpcpy(out, quoted ? " \"" : " ");
		for (; *word; word++) {
			if (*word == '"' || *word == '\\')
				*out++ = '\\';
			*out++ = *word;
		}
		out = stpcpy(out, quoted ? "\"" : "");
	}
	return text;
}

static bool check_words(const struct snmp_line *line, struct error *error)
{
	for (size_t i = 1; i < line->count; i++) {
		const char *word = line->words[i];

		if (!*word || strlen(word) > WORD_LIMIT)
			return fail(error, "word %zu must have 1 to %d bytes", i + 1, WORD_LIMIT);
		if (!text_is_clean(word))
			return fail(error, "word %zu has a control character, or is not UTF-8",
				    i + 1);
	}
	char *arguments = snmp_line_arguments(line);
	size_t length = strlen(arguments);

	free(arguments);
	return length <= LINE_LIMIT || fail(error, "longer than the limit of %d bytes", LINE_LIMIT);
}

struct config_reader {
	struct snmp_config *config;
	unsigned line;
};

static bool read_line(void *context, char *text, struct error *error)
{
	const struct config_reader *reader = context;
	struct snmp_config *config = reader->config;
	const struct allowed *directive = allowed;
	char *rest = text_trim(text);

	if (!*rest || *rest == '#')
		return true;
	if (config->count == DIRECTIVE_LIMIT)
		return fail(error, "more than the limit of %d directives", DIRECTIVE_LIMIT);
	const char *name = syntax_word(&rest);

	while (strcasecmp(name, directive->name) != 0)
		if (++directive == allowed + COUNT_OF(allowed))
			return fail_not_allowed(name, error);
	if (matches("=([ \t].*)?", rest))
		return fail(error, "write no \"=\" after %s", directive->name);
	struct snmp_line *line = ARRAY_APPEND(config->lines, config->count);

	*line = (struct snmp_line){ reader->line, directive->purpose, directive->usage, NULL, 0 };
	*ARRAY_APPEND(line->words, line->count) = xstrdup(directive->name);
	if (line->purpose == SNMP_SYSTEM_TEXT)
		*ARRAY_APPEND(line->words, line->count) = xstrdup(syntax_unquote(rest));
	else if (!split(line, rest, error))
		return false;
	if (line->count <= directive->least || line->count > directive->most + 1)
		return fail(error, "write %s %s", directive->name, directive->usage);
	return check_words(line, error) && (!directive->check || directive->check(line, error));
}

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
	if (matches("auth(NoPriv)?", level) && user->count < 4)
		return fail(error, "this user has no passphrase, on line %u", user->number);
	if (matches("(auth)?priv", level) && user->count < 5)
		return fail(error, "this user has no cipher such as AES, on line %u", user->number);
	return true;
}

/* net-snmp takes such a line, and then lets nobody in by it. */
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
	return line->purpose == SNMP_TRAP_SINK && matches("3", snmp_line_option(line, 'v'));
}

/* What a line gives a user of our own engine, by trapsess's letter for it; or NULL. */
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

/* net-snmp keeps one set of keys for a user, and the receiver would drop traps with the other's. */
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

static bool check_between_lines(const struct snmp_config *config, struct error *error)
{
	FOR_EACH (line, config->lines, config->count)
		if ((line->purpose == SNMP_GRANT && !check_grant(config, line, error)) ||
		    (sends_v3_traps(line) && !check_trap_user(config, line, error)))
			return fail_at(error, "%s:%u", config->file, line->number);
	return true;
}

static msec_t modification_time(const struct stat *status)
{
	return status->st_mtim.tv_sec * SECONDS + status->st_mtim.tv_nsec / 1000000;
}

static bool read_file(struct snmp_config *config, struct error *error)
{
	struct config_reader reader = { config, 0 };
	struct stat status;
	char *content = NULL;
	size_t size = 0;
	int problem = stat(config->file, &status)
			      ? errno
			      : file_read(config->file, FILE_LIMIT, &content, &size);

	if (problem)
		return fail(error, "cannot read the snmp-config %s: %s", config->file,
			    problem == EFBIG ? "larger than the limit of 1 MiB"
					     : strerror(problem));
	config->is_world_readable = status.st_mode & S_IROTH;
	config->modified = modification_time(&status);
	bool ok = syntax_read_lines(content, size, &reader.line, read_line, &reader, error);

	free(content);
	if (!ok)
		return fail_at(error, "%s:%u", config->file, reader.line);
	if (!snmp_config_find(config, SNMP_GRANT))
		return fail(
			error,
			"%s grants nothing, and there is no default community; add rocommunity, or createUser and rouser",
			config->file);
	return check_between_lines(config, error);
}

struct snmp_config *snmp_config_load(const char *file, struct error *error)
{
	struct snmp_config *config = xcalloc(1, sizeof(*config));

	config->file = xstrdup(file);
	if (read_file(config, error))
		return config;
	snmp_config_free(config);
	return NULL;
}

void snmp_config_free(struct snmp_config *config)
{
	if (!config)
		return;
	for (size_t i = 0; i < config->count; i++) {
		for (size_t word = 0; word < config->lines[i].count; word++)
			free(config->lines[i].words[word]);
		free(config->lines[i].words);
	}
	free(config->lines);
	free(config->file);
	free(config);
}

bool snmp_config_is_outdated(const struct snmp_config *config)
{
	struct stat status;

	return stat(config->file, &status) || modification_time(&status) != config->modified;
}

const struct snmp_line *snmp_config_dependent_sink(const struct snmp_config *config)
{
	return snmp_config_find(config, SNMP_INFORM_SINK) ? snmp_config_find(config, SNMP_TRAP_SINK)
							  : NULL;
}

const struct snmp_line *snmp_config_find(const struct snmp_config *config,
					 enum snmp_purpose purpose)
{
	for (size_t i = 0; i < config->count; i++)
		if (config->lines[i].purpose == purpose)
			return &config->lines[i];
	return NULL;
}
