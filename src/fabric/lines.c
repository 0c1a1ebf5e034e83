#include "fabric/lines.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/number.h"
#include "base/text.h"

enum {
	BUFFER_SIZE = 1 << 16,
	MAX_FILE_GIB = 32,
};

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* How the warnings of libibmad, and those of dump_fts and ibroute, begin. */
#define LIBRARY_WARNING "ibwarn: ["
#define TABLE_WARNING "SubnGet("

void lines_open(struct lines *lines, const char *path, struct progress *progress,
		struct error *error)
{
	struct stat status;

	*lines = (struct lines){
		.path = path, .error = error, .progress = progress, .line_end = '\n'
	};
	lines->buffer = xcalloc(BUFFER_SIZE + 1, 1);
	lines->fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	lines->failed = lines->fd < 0;
	if (lines->failed)
		fail(error, "%s: %s", path, strerror(errno));
	else if (fstat(lines->fd, &status) == 0)
		lines->size = (uint64_t)status.st_size;
}

bool lines_close(struct lines *lines)
{
	if (lines->fd >= 0)
		close(lines->fd);
	free(lines->buffer);
	return !lines->failed;
}

bool lines_fail_at(struct lines *lines, unsigned number, const char *format, ...)
{
	va_list arguments;

	if (lines->failed)
		return false;
	lines->failed = true;
	va_start(arguments, format);
	text_vformat(lines->error->text, sizeof(lines->error->text), format, arguments);
	va_end(arguments);
	return fail_at(lines->error, "%s:%u", lines->path, number ? number : 1);
}

bool lines_reject(struct lines *lines, const char *what)
{
	if (lines->unterminated)
		return lines_fail(lines, "the file is truncated: it ends in the middle of %s",
				  what);
	return lines_fail(lines, "this line is damaged: expected %s", what);
}

/* Returns false at the end of the file. */
static bool refill(struct lines *lines)
{
	lines->end -= lines->start;
	memmove(lines->buffer, lines->buffer + lines->start, lines->end);
	lines->start = 0;

	char *fresh = lines->buffer + lines->end;
	ssize_t got = TEMP_FAILURE_RETRY(read(lines->fd, fresh, BUFFER_SIZE - lines->end));

	if (got <= 0)
		return got < 0 && lines_fail(lines, "%s", strerror(errno));
	const char *nul = memchr(fresh, '\0', (size_t)got);

	if (nul) {
		for (lines->number++; fresh < nul; fresh++)
			lines->number += *fresh == '\n';
		return lines_fail(lines,
				  "not plain text; unpack the file, or convert it from UTF-16");
	}
	if (!lines->bytes_read && !memchr(fresh, '\n', (size_t)got) &&
	    memchr(fresh, '\r', (size_t)got - 1))
		lines->line_end = '\r';
	lines->end += (size_t)got;
	lines->buffer[lines->end] = '\0';
	lines->may_have_warning =
		strstr(lines->buffer, LIBRARY_WARNING) || strstr(lines->buffer, TABLE_WARNING);
	lines->bytes_read += (size_t)got;
	progress_report(lines->progress, "reading", lines->bytes_read, lines->size);
	return lines->bytes_read >> 30 < MAX_FILE_GIB ||
	       lines_fail(lines, "the file is larger than %d GiB", MAX_FILE_GIB);
}

static char *reject_long_line(struct lines *lines)
{
	lines_fail(lines, "the line is longer than %d bytes", MAX_LINE - 1);
	return NULL;
}

/* `*is_trimmed` is set if neither end of the line is white space. */
static char *next_raw(struct lines *lines, bool *is_trimmed)
{
	char *end;

	while (!(end = memchr(lines->buffer + lines->start, lines->line_end,
			      lines->end - lines->start))) {
		if (lines->end - lines->start >= MAX_LINE || !refill(lines)) {
			if (lines->failed || lines->start == lines->end)
				return NULL;
			lines->unterminated = true;
			lines->buffer[lines->end++] = lines->line_end;
		}
	}
	char *line = lines->buffer + lines->start;

	*end = '\0';
	lines->start = (size_t)(end + 1 - lines->buffer);
	lines->number++;
	*is_trimmed = end > line && *line > ' ' && end[-1] > ' ';
	if (end - line >= MAX_LINE)
		return reject_long_line(lines);
	if (lines->number == 1 && text_starts(line, BYTE_ORDER_MARK)) {
		*is_trimmed = false;
		return line + strlen(BYTE_ORDER_MARK);
	}
	return line;
}

const char *find_last(const char *text, const char *wanted)
{
	const char *last = NULL;

	for (; (text = strstr(text, wanted)); text++)
		last = text;
	return last;
}

static bool closes_a_name(const char *text)
{
	size_t length = strlen(text);

	while (length && strchr(" \t\r", text[length - 1]))
		length--;
	/*
	 * What ends a name: " in ibnetdiscover's output, } in a .lst file, ' in OpenSM's rows, ')
	 * in dump_fts' rows, and ): in a table's header.
	 */
	return strpbrk(text, "\"}") || text[length - 1] == '\'' ||
	       text_starts(text + length - 2, "')") || text_starts(text + length - 2, "):");
}

/*
 * A node's name may hold any text, even a whole warning. But a warning runs to the end of its line,
 * and every format has text of its own after a name.
 */
static char *find_warning(char *line)
{
	uint64_t ignored;
	char *found = strstr(line, TABLE_WARNING);
	const char *end = match(find_last(line, "; MAD status"), "; MAD status 0x%x AM 0x%x ",
				&ignored, &ignored);

	if (found && end && (!*end || text_equal(end, "\r")))
		return found;
	found = (char *)find_last(line, LIBRARY_WARNING);
	return match(found, LIBRARY_WARNING "%d] ", &ignored) && !closes_a_name(found) ? found
										       : NULL;
}

char *lines_next(struct lines *lines)
{
	bool is_trimmed;
	char *line = lines->failed ? NULL : next_raw(lines, &is_trimmed);

	if (!line || (is_trimmed && !lines->may_have_warning && !*lines->fragment))
		return line;
	char *warning = lines->may_have_warning ? find_warning(line) : NULL;
	size_t held = strlen(lines->fragment);
	size_t length = warning ? (size_t)(warning - line) : strlen(line);

	if (!warning && !held)
		return text_trim(line);
	if (held + length >= MAX_LINE)
		return reject_long_line(lines);
	memcpy(lines->fragment + held, line, length);
	lines->fragment[held + length] = '\0';
	if (warning)
		return warning;
	memcpy(lines->rejoined, lines->fragment, held + length + 1);
	lines->fragment[0] = '\0';
	return text_trim(lines->rejoined);
}

const char *match(const char *text, const char *pattern, ...)
{
	va_list arguments;

	va_start(arguments, pattern);
	for (; text && *pattern; pattern++) {
		if (*pattern == ' ') {
			while (*text == ' ' || *text == '\t')
				text++;
		} else if (*pattern != '%') {
			text = *text == *pattern ? text + 1 : NULL;
		} else if (*++pattern == 'w') {
			text += strcspn(text, " \t");
		} else {
			text = scan_unsigned(text, *pattern == 'x' ? 16 : 10,
					     va_arg(arguments, uint64_t *));
		}
	}
	va_end(arguments);
	return text;
}
