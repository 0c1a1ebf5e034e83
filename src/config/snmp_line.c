#include "config/snmp_line.h"

#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"

#define BLANKS " \t\r"

void snmp_line_add(struct snmp_line *line, const char *word)
{
	*ARRAY_APPEND(line->words, line->count) = xstrdup(word);
}

/* As net-snmp does: a word may be quoted, a backslash escapes, and '#' begins a comment. */
bool snmp_line_split(struct snmp_line *line, char *text)
{
	bool is_closed = true;

	while (*(text += strspn(text, BLANKS)) && *text != '#') {
		const char quote[] = { *text, '\0' };
		bool quoted = *text == '"' || *text == '\'';
		char *word = text += quoted, *end = word;

		while (!strchr(quoted ? quote : BLANKS, *text)) {
			text += *text == '\\' && text[1];
			*end++ = *text++;
		}
		is_closed = !quoted || *text;
		text += *text != '\0';
		*end = '\0';
		snmp_line_add(line, word);
	}
	line->has_comment = *text == '#';
	return is_closed;
}

void snmp_lines_free(struct snmp_line *lines, size_t count)
{
	FOR_EACH (line, lines, count) {
		for (size_t i = 0; i < line->count; i++)
			free(line->words[i]);
		free(line->words);
	}
	free(lines);
}

const char *snmp_word(const struct snmp_line *line, size_t position)
{
	return position < line->count ? line->words[position] : "";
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

bool snmp_needs_quotes(const char *word)
{
	return strpbrk(word, BLANKS "\"'\\") || *word == '#';
}

char *snmp_line_arguments(const struct snmp_line *line)
{
	char *text = xcalloc(line->count, 2 * SNMP_WORD_LIMIT + 4), *out = text;

	for (size_t i = 1; i < line->count; i++) {
		const char *word = line->words[i];
		bool quoted = snmp_needs_quotes(word);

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
