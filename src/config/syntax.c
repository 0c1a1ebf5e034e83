#include "config/syntax.h"

#include <iconv.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"

#define BLANKS " \t"
#define QUOTES "\"'"

/* What editors and web pages put in place of plain characters. */
static const struct {
	const char *typographic;
	char plain;
} lookalikes[] = {
	/* clang-format off */
	{ "\xef\xbb\xbf", ' ' }, /* byte-order mark */
	{ "\xe2\x80\x8b", ' ' }, /* zero-width space */
	{ "\xc2\xa0", ' ' },	 /* no-break space */
	{ "\xe2\x80\x9c", '"' },  { "\xe2\x80\x9d", '"' },  /* curly double quotes */
	{ "\xe2\x80\x98", '\'' }, { "\xe2\x80\x99", '\'' }, /* and single ones */
	/* clang-format on */
};

static bool is_one_of(char c, const char *set)
{
	return c && strchr(set, c);
}

static void replace_lookalikes(char *line)
{
	char *out = line;

	while (*line) {
		size_t i = 0;

		while (i < COUNT_OF(lookalikes) && !text_starts(line, lookalikes[i].typographic))
			i++;
		if (i == COUNT_OF(lookalikes)) {
			*out++ = *line++;
			continue;
		}
		line += strlen(lookalikes[i].typographic);
		*out++ = lookalikes[i].plain;
	}
	*out = '\0';
}

/* A comment or a quote begins only where a word does, so patterns may hold '#' and '\''. */
static bool cut_comment(char *line, struct error *error)
{
	for (char *at = line; *at; at++) {
		if (at > line && !is_one_of(at[-1], BLANKS "="))
			continue;
		if (is_one_of(*at, "#;")) {
			*at = '\0';
			break;
		}
		if (!is_one_of(*at, QUOTES))
			continue;
		at = strchr(at + 1, *at);
		if (!at)
			return fail(error, "a quote is not closed");
		if (at[1] == '#')
			at[1] = '\0';
	}
	return true;
}

char *syntax_unquote(char *text)
{
	text = text_trim(text);
	char *close = is_one_of(*text, QUOTES) ? strchr(text + 1, *text) : NULL;

	if (!close || close[1])
		return text;
	*close = '\0';
	return text + 1;
}

char *syntax_word(char **rest)
{
	char *word = *rest + strspn(*rest, BLANKS);
	char *end = is_one_of(*word, QUOTES) ? strchr(word + 1, *word) : NULL;

	if (end)
		word++;
	else
		end = word + strcspn(word, BLANKS);
	*rest = *end ? end + 1 : end;
	*rest += strspn(*rest, BLANKS);
	*end = '\0';
	return word;
}

bool syntax_setting(char *line, char **key, char **value, struct error *error)
{
	if (!cut_comment(line, error))
		return false;
	char *start = text_trim(line);
	char *end = start + strcspn(start, BLANKS "=:");
	char *rest = end + strspn(end, BLANKS);

	rest += is_one_of(*rest, "=:");
	*key = *start ? start : NULL;
	*value = *rest ? syntax_unquote(rest) : NULL;
	*end = '\0';
	return true;
}

/* Notepad's "Unicode". Returns NULL if the content is anything else. */
static char *from_utf16(char *content, size_t *size)
{
	if (!text_starts(content, "\xff\xfe") && !text_starts(content, "\xfe\xff"))
		return NULL;
	iconv_t converter = iconv_open("UTF-8", "UTF-16");

	if ((intptr_t)converter == -1)
		return NULL;
	size_t left = *size, room = *size * 2;
	char *converted = xcalloc(room + 1, 1), *out = converted;

	iconv(converter, &content, &left, &out, &room);
	iconv_close(converter);
	if (left) {
		free(converted);
		return NULL;
	}
	*size = (size_t)(out - converted);
	return converted;
}

bool syntax_read_lines(char *content, size_t size, unsigned *line_number, line_handler *handle,
		       void *context, struct error *error)
{
	char *converted = from_utf16(content, &size);
	char *line = converted ? converted : content;
	const char *last = line + size;
	bool ok = true;

	while (ok && line < last) {
		char *end = line + strcspn(line, "\r\n");
		char *next = end + (text_starts(end, "\r\n") ? 2 : 1);

		++*line_number;
		if (!*end && end < last) {
			ok = fail(error, "a NUL byte: this is not a text file; save it as UTF-8");
		} else {
			*end = '\0';
			replace_lookalikes(line);
			ok = handle(context, line, error);
		}
		line = next;
	}
	free(converted);
	return ok;
}
