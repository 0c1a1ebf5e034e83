/* Traffic patterns, and the two kinds of file that users write for them: pairs and orders. */
#include "fabric/traffic.h"

#include <stdlib.h>
#include <strings.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"
#include "fabric/lines.h"

struct traffic traffic_shift(struct hosts hosts)
{
	return (struct traffic){ .stage_count = hosts.count ? hosts.count - 1 : 0,
				 .shift = hosts,
				 .pairs = xcalloc(hosts.count, sizeof(struct pair)) };
}

const struct pair *traffic_stage(struct traffic *pattern, size_t stage, size_t *count)
{
	if (pattern->stage_ends) {
		size_t start = stage ? pattern->stage_ends[stage - 1] : 0;

		*count = pattern->stage_ends[stage] - start;
		return pattern->pairs + start;
	}
	const struct hosts *hosts = &pattern->shift;

	*count = 0;
	for (size_t from = 0, to = stage + 1; from < hosts->count; from++, to++) {
		if (to == hosts->count)
			to = 0;
		if (hosts->lids[from] != GAP && hosts->lids[to] != GAP)
			pattern->pairs[(*count)++] =
				(struct pair){ hosts->lids[from], hosts->lids[to] };
	}
	return pattern->pairs;
}

void traffic_free(struct traffic *pattern)
{
	free(pattern->pairs);
	free(pattern->stage_ends);
}

static size_t open_stage_size(const struct traffic *pattern)
{
	return pattern->pair_count -
	       (pattern->stage_count ? pattern->stage_ends[pattern->stage_count - 1] : 0);
}

/* For listed pairs. Adding fails past a limit; a stage without pairs is not ended. */
static bool traffic_add_pair(struct traffic *pattern, struct pair pair)
{
	if (open_stage_size(pattern) == MAX_STAGE_PAIRS || pattern->pair_count == MAX_FILE_PAIRS)
		return false;
	*ARRAY_APPEND(pattern->pairs, pattern->pair_count) = pair;
	return true;
}

static void traffic_end_stage(struct traffic *pattern)
{
	if (!open_stage_size(pattern))
		return;
	*ARRAY_APPEND(pattern->stage_ends, pattern->stage_count) = pattern->pair_count;
}

bool traffic_all_pairs(struct hosts hosts, struct traffic *pattern)
{
	*pattern = (struct traffic){ 0 };
	for (size_t from = 0; from < hosts.count; from++)
		for (size_t to = 0; to < hosts.count; to++) {
			struct pair pair = { hosts.lids[from], hosts.lids[to] };

			if (from != to && pair.source != GAP && pair.destination != GAP &&
			    !traffic_add_pair(pattern, pair))
				return false;
		}
	traffic_end_stage(pattern);
	return true;
}

/* How OpenSM marks an empty place in its order of hosts. */
enum {
	OPENSM_GAP = 0xffff
};

/* Cuts off a comment, and returns the first of the `separators` that is not within quotes. */
static char *scan_fields(char *line, const char *separators)
{
	char *separator = NULL;
	bool quoted = false;

	for (char *at = line; *at; at++) {
		quoted ^= *at == '"';
		if (quoted)
			continue;
		if (*at == '#' && (at == line || strchr(" \t,;", at[-1]))) {
			*at = '\0';
			break;
		}
		if (!separator && strchr(separators, *at))
			separator = at;
	}
	return separator;
}

/* Takes the next field that is not empty off `*line`, without its quotes; NULL if there is none. */
static char *take_field(char **line, const char *separators)
{
	while (**line) {
		char *field = *line, *separator = scan_fields(field, separators);

		*line = separator ? separator + 1 : field + strlen(field);
		if (separator)
			*separator = '\0';
		field = text_trim(field);

		size_t length = strlen(field);

		if (length > 1 && field[0] == '"' && field[length - 1] == '"') {
			field[length - 1] = '\0';
			field++;
		}
		if (*field)
			return field;
	}
	return NULL;
}

/* Names may hold spaces, so a space separates only where nothing else does. */
static const char *separators_of(char *line)
{
	scan_fields(line, ""); /* cuts off the comment, so that a tab before it is trimmed */
	return scan_fields(text_trim(line), ",;\t") ? ",;\t" : " ";
}

static bool is_heading(const struct names *names, const char *word)
{
	static const char *const headings[] = { "slid", "src", "source", "from" };
	size_t count;

	for (size_t i = 0; i < COUNT_OF(headings); i++)
		if (!strcasecmp(word, headings[i]))
			return !names_find(names, word, &count);
	return false;
}

static bool read_pair(const struct names *names, struct lines *lines, char *line,
		      struct traffic *pattern)
{
	if (*line == '#')
		return true;

	const char *separators = separators_of(line);
	const char *source = take_field(&line, separators);
	const char *destination = take_field(&line, separators);
	struct error cause;
	struct pair pair;

	if (!source) {
		traffic_end_stage(pattern);
		return true;
	}
	if (!destination || take_field(&line, separators))
		return lines_fail(
			lines,
			"expected a source and a destination; put a comma between names that have spaces");
	if (!pattern->pair_count && is_heading(names, source))
		return true;
	if (!names_resolve(names, source, &pair.source, &cause) ||
	    !names_resolve(names, destination, &pair.destination, &cause))
		return lines_fail(lines, "%s", cause.text);
	return traffic_add_pair(pattern, pair) ||
	       lines_fail(lines, "too many pairs: the limits are %d in a stage and %d in all",
			  MAX_STAGE_PAIRS, MAX_FILE_PAIRS);
}

bool traffic_read(const struct names *names, const char *path, struct traffic *pattern,
		  struct error *error)
{
	struct lines lines;

	*pattern = (struct traffic){ 0 };
	if (!lines_open(&lines, path, NULL, error))
		return false;
	for (char *line; (line = lines_next(&lines));)
		read_pair(names, &lines, line, pattern);
	traffic_end_stage(pattern);
	if (!pattern->pair_count)
		lines_fail(&lines,
			   "no pairs found; expected a source and a destination on each line");
	return lines_close(&lines);
}

struct order_parser {
	const struct names *names;
	struct lines lines;
	struct hosts *hosts;
	bool *listed; /* by port */
};

static bool add_host(struct order_parser *parser, uint16_t lid)
{
	const struct fabric *fabric = parser->names->fabric;

	if (lid == OPENSM_GAP) {
		lid = GAP;
	} else {
		uint32_t port = fabric_lid_owner(fabric, lid);

		if (port == NOWHERE || !fabric_is_host(fabric, port))
			return lines_fail(&parser->lines, "%s is no host of this fabric",
					  lid_label(fabric, lid).text);
		if (parser->listed[port])
			return lines_fail(&parser->lines, "%s is listed twice",
					  lid_label(fabric, lid).text);
		parser->listed[port] = true;
	}
	if (parser->hosts->count == MAX_HOST_LIST)
		return lines_fail(&parser->lines, "more than %d places", MAX_HOST_LIST);
	*ARRAY_APPEND(parser->hosts->lids, parser->hosts->count) = lid;
	return true;
}

static void read_order_line(struct order_parser *parser, char *line)
{
	char *field = take_field(&line, ",;\t");
	size_t count;
	uint64_t number;

	if (!field)
		return;
	const struct name *found =
		parse_number(field, &number) ? NULL : names_find(parser->names, field, &count);

	/* A machine stands for all its adapters. */
	for (size_t i = 0; found && i < count; i++)
		add_host(parser, parser->names->fabric->ports[found[i].port].lid);
	if (found)
		return;
	/* OpenSM puts a name after the LID. */
	char word[sizeof("0x00000000")];

	TEXT_FORMAT(word, "%.*s", (int)strcspn(field, " "), field);
	if (parse_number(word, &number) && number <= UINT16_MAX)
		add_host(parser, (uint16_t)number);
	else
		lines_fail(&parser->lines, "\"%s\" is neither a LID nor a name in the fabric",
			   field);
}

bool hosts_read(const struct names *names, const char *path, struct hosts *hosts,
		struct error *error)
{
	struct order_parser parser = { .names = names, .hosts = hosts };

	*hosts = (struct hosts){ 0 };
	if (!lines_open(&parser.lines, path, NULL, error))
		return false;
	parser.listed = xcalloc(names->fabric->port_count, sizeof(bool));
	for (char *line; (line = lines_next(&parser.lines));)
		read_order_line(&parser, line);
	if (!hosts->count)
		lines_fail(&parser.lines, "no hosts found; expected a LID or a name on each line");
	free(parser.listed);
	return lines_close(&parser.lines);
}
