#include "fabric/text_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"

bool text_file_save(const struct file_format *format, const char *path, const void *content,
		    struct error *error)
{
	char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);
	int cause = ENOMEM;

	if (out) {
		fprintf(out, "# %s version %u\n", format->heading, format->version);
		format->write(out, content);
		fputs("end\n", out);
		if (!(ferror(out) | fclose(out)))
			cause = file_replace(path, text, size, 0644);
	}
	free(text);
	return !cause || fail(error, "cannot save %s: %s", path, strerror(cause));
}

static bool read_heading(const struct file_format *format, struct lines *lines)
{
	const char *line = lines_next(lines);
	uint64_t version;

	while (line && !*line)
		line = lines_next(lines);
	if (!at_end(match(match(match(line, "# "), format->heading), " version %d", &version)))
		return lines_fail(lines, "expected \"# %s version %u\"; is this the right file?",
				  format->heading, format->version);
	return version == format->version ||
	       lines_fail(lines,
			  "saved in format version %" PRIu64
			  ", but this program reads version %u; upgrade it",
			  version, format->version);
}

bool text_file_read(const struct file_format *format, const char *path, void *content,
		    struct error *error)
{
	struct lines lines;
	bool ended = false;

	if (!lines_open(&lines, path, NULL, error))
		return false;
	read_heading(format, &lines);
	for (const char *line; (line = lines_next(&lines));) {
		if (!*line || *line == '#')
			continue;
		if (ended)
			lines_fail(&lines, "there is more after the \"end\" line");
		else if (!(ended = text_equal(line, "end")))
			format->read_line(&lines, line, content);
	}
	if (!ended)
		lines_fail(&lines, "the file is truncated: it lacks its \"end\" line");
	return lines_close(&lines);
}
