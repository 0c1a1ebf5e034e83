#include "config/snmp_config.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "config/syntax.h"
#include "config/values.h"

#define FILE_LIMIT ((size_t)1 << 20)
#define DIRECTIVE_LIMIT 256
/* net-snmp cuts a longer line without a warning. */
#define LINE_LIMIT 900

/* Patterns, for word_matches(). */
#define PASSPHRASE ".{8,}"
#define ENGINE_ID "(0x)?([0-9a-f]{2}){5,32}"

static bool check_receiver(char **word, struct error *error)
{
	char *address = udp_address(*word);

	if (!address)
		return fail(error, "the receiver must be HOST or HOST:PORT, over UDP");
	free(*word);
	*word = address;
	return true;
}

/* net-snmp parses a community again inside single quotes, where these characters would be lost. */
static bool check_community(struct snmp_line *line, struct error *error)
{
	return !strpbrk(line->words[1], "'\\") ||
	       fail(error, "a community can't hold a single quote or a backslash");
}

/* net-snmp reads no quotes in these lines. */
static bool check_sink(struct snmp_line *line, struct error *error)
{
	if (snmp_needs_quotes(line->words[2]))
		return fail(error, "for a community with such characters, use trapsess -v 2c -c");
	return check_receiver(&line->words[1], error);
}

/* The options allowed in trapsess. Others can set any directive, write files, or log secrets. */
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
			return word_matches(word[2] ? word + 2 : line->words[++*at],
					    option->pattern) ||
			       fail(error, "-%c takes %s", option->letter, option->expected);
	}
	return fail(error,
		    "word %zu is none of the options -v -Ci -c -u -l -a -A -x -X -e -n -t -r",
		    *at + 1);
}

/* After a bad or missing option net-snmp goes on, and sends to localhost, not to the receiver. */
static bool check_trapsess(struct snmp_line *line, struct error *error)
{
	size_t at = 1;

	for (; at + 1 < line->count; at++)
		if (!check_option(line, &at, error))
			return false;
	if (at == line->count || *line->words[at] == '-')
		return fail(error, "the receiver is missing; it comes last");
	const char *version = snmp_line_option(line, 'v'), *level = snmp_line_option(line, 'l');
	const char *needed = word_matches(version, "1|2c")	 ? "c"
			     : word_matches(level, "authPriv")	 ? "vuaAxX"
			     : word_matches(level, "authNoPriv") ? "vuaA"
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
	return (text_starts(line->words[1], "0x") && word_matches(line->words[1], ENGINE_ID)) ||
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
	if (word_matches(name, "rw(community6?|user)"))
		return fail(error, "nothing is writable; use rocommunity or rouser");
	if (word_matches(name, "agentaddress"))
		return fail(error, "the address belongs in the setting \"listen\"");
	fail(error, "this directive is not allowed; those that are:");
	for (size_t i = 0; i < COUNT_OF(allowed); i++)
		TEXT_APPEND(error->text, " %s", allowed[i].name);
	return false;
}

static bool check_words(const struct snmp_line *line, struct error *error)
{
	for (size_t i = 1; i < line->count; i++) {
		const char *word = line->words[i];

		if (!*word || strlen(word) > SNMP_WORD_LIMIT)
			return fail(error, "word %zu must have 1 to %d bytes", i + 1,
				    SNMP_WORD_LIMIT);
		if (!text_is_clean(word))
			return fail(error, "word %zu has a control character, or is not UTF-8",
				    i + 1);
	}
	char *arguments = snmp_line_arguments(line);
	size_t length = strlen(arguments);

	free(arguments);
	return length <= LINE_LIMIT || fail(error, "longer than the limit of %d bytes", LINE_LIMIT);
}

static bool read_line(void *context, char *text, struct error *error)
{
	struct snmp_config *config = context;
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
	if (word_matches(rest, "=([ \t].*)?"))
		return fail(error, "write no \"=\" after %s", directive->name);
	struct snmp_line *line = ARRAY_APPEND(config->lines, config->count);

	*line = (struct snmp_line){ .file = config->file,
				    .number = config->line_number,
				    .purpose = directive->purpose,
				    .usage = directive->usage };
	snmp_line_add(line, directive->name);
	if (line->purpose == SNMP_SYSTEM_TEXT)
		snmp_line_add(line, syntax_unquote(rest));
	else if (!snmp_line_split(line, rest))
		return fail(error, "a quote is not closed");
	if (line->count <= directive->least || line->count > directive->most + 1)
		return fail(error, "write %s %s", directive->name, directive->usage);
	return check_words(line, error) && (!directive->check || directive->check(line, error));
}

static msec_t modification_time(const struct stat *status)
{
	return status->st_mtim.tv_sec * SECONDS + status->st_mtim.tv_nsec / 1000000;
}

static bool read_file(struct snmp_config *config, struct error *error)
{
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
	bool ok = syntax_read_lines(content, size, &config->line_number, read_line, config, error);

	free(content);
	if (!ok)
		return fail_at(error, "%s:%u", config->file, config->line_number);
	if (!snmp_config_find(config, SNMP_GRANT))
		return fail(
			error,
			"%s grants nothing, and there is no default community; add rocommunity, or createUser and rouser",
			config->file);
	return snmp_config_cross_check(config, error);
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
	snmp_lines_free(config->lines, config->count);
	free(config->file);
	free(config);
}

bool snmp_config_is_outdated(const struct snmp_config *config)
{
	struct stat status;

	return stat(config->file, &status) || modification_time(&status) != config->modified;
}

const struct snmp_line *snmp_config_sink(const struct snmp_config *config)
{
	const struct snmp_line *inform = snmp_config_find(config, SNMP_INFORM_SINK);

	return inform ? inform : snmp_config_find(config, SNMP_TRAP_SINK);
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
