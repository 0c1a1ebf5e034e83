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

static struct pair *add_pairs(struct pair *next, const uint16_t *from, const uint16_t *to,
			      size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (from[i] != GAP && to[i] != GAP)
			*next++ = (struct pair){ from[i], to[i] };
	return next;
}

const struct pair *traffic_stage(struct traffic *pattern, size_t stage, size_t *count)
{
	if (pattern->stage_ends) {
		size_t start = stage ? pattern->stage_ends[stage - 1] : 0;

		*count = pattern->stage_ends[stage] - start;
		return pattern->pairs + start;
	}
	const struct hosts hosts = pattern->shift;
	struct pair *next = pattern->pairs;
	size_t wrap = hosts.count - (stage + 1); /* the first host that sends round the end */

	next = add_pairs(next, hosts.lids, hosts.lids + stage + 1, wrap);
	next = add_pairs(next, hosts.lids + wrap, hosts.lids, stage + 1);
	*count = (size_t)(next - pattern->pairs);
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

/* What a spreadsheet saves for a formula that has failed, as in #N/A, #REF! and #NAME?. */
static bool is_spreadsheet_error(const char *text)
{
	size_t length = strcspn(text, " \t,;");
	size_t plain = 1 + strspn(text + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0/_");

	if (plain + 1 == length)
		return plain > 1 && strchr("!?", text[plain]);
	return plain == length &&
	       (length == 4 ? text[2] == '/' : length == 3 && text_starts(text, "#NV"));
}

static bool is_comment(const char *text)
{
	return *text == '#' && !is_spreadsheet_error(text);
}

/* Cuts off a comment, and returns the first of the `separators` that is not within quotes. */
static char *scan_fields(char *line, const char *separators)
{
	char *separator = NULL;
	bool quoted = false;

	for (char *at = line; *at; at++) {
		quoted ^= *at == '"';
		if (quoted)
			continue;
		if (is_comment(at) && (at == line || strchr(" \t,;", at[-1]))) {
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
	if (is_comment(line))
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
			"expected a source and a destination, and no rank or other column; put a comma between names that have spaces");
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
	lines_open(&lines, path, NULL, error);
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

static bool name_has_lid(const struct names *names, const char *name, uint64_t lid)
{
	size_t count;
	const struct name *found = names_find(names, name, &count);

	for (size_t i = 0; i < count && lid <= MAX_LID; i++)
		if (found[i].port == fabric_lid_owner(names->fabric, (uint16_t)lid))
			return true;
	return false;
}

static bool reject_columns(struct order_parser *parser, const char *first, const char *second)
{
	return lines_fail(
		&parser->lines,
		"\"%s\" and \"%s\" are not one host's LID and name; put one host on each line, with no rank or other column",
		first, second);
}

/* A number beside a name could be an MPI rank, so it must be that host's LID. */
static bool add_named_lid(struct order_parser *parser, const char *first, const char *second,
			  bool from_opensm)
{
	uint64_t lid = 0;
	size_t count;

	if (!parse_number(first, &lid))
		return parse_number(second, &lid) && name_has_lid(parser->names, first, lid)
			       ? add_host(parser, (uint16_t)lid)
			       : reject_columns(parser, first, second);
	/* OpenSM writes no ranks, but its names may be older than the topology's. */
	if (lid == OPENSM_GAP || name_has_lid(parser->names, second, lid) ||
	    (from_opensm && !names_find(parser->names, second, &count)))
		return add_host(parser, (uint16_t)lid);
	return reject_columns(parser, first, second);
}

static bool read_order_line(struct order_parser *parser, char *line)
{
	const char *after_lid = match(line, "0x%x", &(uint64_t){ 0 });
	bool from_opensm = after_lid && after_lid - line == strlen("0x0000") &&
			   *after_lid == '\t' && !text_starts(after_lid + 1, "0x");
	/* OpenSM doesn't quote a name that has a comma. */
	const char *separators = from_opensm ? "\t" : ",;\t";
	char *field = take_field(&line, separators), *second = take_field(&line, separators);
	size_t count = 0;
	uint64_t lid;

	if (!field)
		return true;
	if (take_field(&line, separators))
		return lines_fail(&parser->lines,
				  "expected one host on each line, with no rank or other column");
	if (second)
		return add_named_lid(parser, field, second, from_opensm);
	if (parse_number(field, &lid) && lid <= UINT16_MAX)
		return add_host(parser, (uint16_t)lid);

	/* A machine stands for all its adapters. */
	const struct name *found = names_find(parser->names, field, &count);

	for (size_t i = 0; i < count; i++)
		add_host(parser, parser->names->fabric->ports[found[i].port].lid);
	if (found)
		return true;
	second = strchr(field, ' ');
	if (!second || *field < '0' || *field > '9')
		return lines_fail(&parser->lines,
				  "\"%s\" is neither a LID nor a name in the fabric", field);
	*second++ = '\0';
	return add_named_lid(parser, field, text_trim(second), false);
}

bool hosts_read(const struct names *names, const char *path, struct hosts *hosts,
		struct error *error)
{
	struct order_parser parser = { .names = names, .hosts = hosts };

	*hosts = (struct hosts){ 0 };
	lines_open(&parser.lines, path, NULL, error);
	parser.listed = xcalloc(names->fabric->port_count, sizeof(bool));
	for (char *line; (line = lines_next(&parser.lines));)
		read_order_line(&parser, line);
	if (!hosts->count)
		lines_fail(&parser.lines, "no hosts found; expected a LID or a name on each line");
	free(parser.listed);
	return lines_close(&parser.lines);
}
