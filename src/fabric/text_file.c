#include "fabric/text_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"

bool text_file_save(const char *path, void (*write)(FILE *out, const void *content),
		    const void *content, struct error *error)
{
	char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);
	int cause = ENOMEM;

	if (out) {
		write(out, content);
		if (!(ferror(out) | fclose(out)))
			cause = file_replace(path, text, size, 0644);
	}
	free(text);
	return !cause || fail(error, "cannot save %s: %s", path, strerror(cause));
}

void text_file_open(struct lines *lines, const char *path, const char *heading, unsigned version,
		    struct error *error)
{
	const char *line;
	uint64_t found;

	lines_open(lines, path, NULL, error);
	do
		line = lines_next(lines);
	while (line && !*line);
	if (!at_end(match(match(match(line, "# "), heading), " version %d", &found)))
		lines_fail(lines, "expected \"# %s version %u\"; is this the right file?", heading,
			   version);
	else if (found != version)
		lines_fail(lines,
			   "saved in format version %" PRIu64
			   ", but this program reads version %u; upgrade it",
			   found, version);
}

const char *text_file_next(struct lines *lines)
{
	bool ended = false;

	for (const char *line; (line = lines_next(lines));) {
		if (!*line || *line == '#')
			continue;
		if (ended)
			lines_fail(lines, "there is more after the \"end\" line");
		else if (!text_equal(line, "end"))
			return line;
		ended = true;
	}
	if (!ended)
		lines_fail(lines, "the file is truncated: it lacks its \"end\" line");
	return NULL;
}
