#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"

static const struct {
	uint32_t first, last;
} forbidden[] = {
	{ 0x00, 0x1f },		  /* C0 controls */
	{ 0x7f, 0x9f },		  /* C1 controls, which terminals obey too */
	{ 0x2028, 0x202e },	  /* line separators and direction overrides */
	{ 0x2066, 0x2069 },	  /* direction isolates */
	{ 0xd800, 0xdfff },	  /* surrogates */
	{ 0x110000, UINT32_MAX }, /* beyond Unicode */
};

/* The length of the character at `text`, or 0 if it is malformed. */
static size_t decode(const char *text, uint32_t *code)
{
	static const uint32_t smallest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;

	*code = bytes[0];
	if (*code < 0x80)
		return 1;
	if (*code < 0xc0 || *code >= 0xf8)
		return 0;
	size_t length = *code < 0xe0 ? 2 : *code < 0xf0 ? 3 : 4;

	*code &= 0x7fU >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3fU);
	}
	return *code >= smallest[length] ? length : 0;
}

/* Steps over one character or bad byte, and tells whether it may be shown. */
static bool step(const char **text)
{
	uint32_t code;
	size_t length = decode(*text, &code);

	*text += MAX(length, 1);
	for (size_t i = 0; i < COUNT_OF(forbidden) && code >= forbidden[i].first; i++)
		if (code <= forbidden[i].last)
			return false;
	return length != 0;
}

void text_copy(char *out, size_t size, const char *text)
{
	size_t used = 0;

	while (*text) {
		const char *start = text;
		bool clean = step(&text);
		size_t length = clean ? (size_t)(text - start) : 1;

		if (used + length >= size)
			break;
		memmove(out + used, clean ? start : "?", length);
		used += length;
	}
	out[used] = '\0';
}

void text_vformat(char *out, size_t size, const char *format, va_list arguments)
{
	char raw[2048];

	vsnprintf(raw, sizeof(raw), format, arguments);
	text_copy(out, size, raw);
}

void text_format(char *out, size_t size, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	text_vformat(out, size, format, arguments);
	va_end(arguments);
}

void text_append(char *out, size_t size, const char *format, ...)
{
	size_t used = strlen(out);
	va_list arguments;

	va_start(arguments, format);
	text_vformat(out + used, size - used, format, arguments);
	va_end(arguments);
}

bool text_is_clean(const char *text)
{
	while (*text)
		if (!step(&text))
			return false;
	return true;
}

char *text_trim(char *text)
{
	size_t length = strlen(text);

	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

size_t text_distance(const char *from, const char *to)
{
	size_t length = strlen(to);
	size_t *row = xcalloc(length + 1, sizeof(*row));

	for (size_t i = 0; i <= length; i++)
		row[i] = i;
	for (; *from; from++) {
		size_t diagonal = row[0]++;

		for (size_t i = 1; i <= length; i++) {
			size_t replaced = diagonal + (*from != to[i - 1]);

			diagonal = row[i];
			row[i] = MIN(replaced, MIN(row[i], row[i - 1]) + 1);
		}
	}
	size_t distance = row[length];

	free(row);
	return distance;
}
