#include "config/files.h"

#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"

/* For all files together. */
#define BYTE_LIMIT ((size_t)1 << 20)

struct open_file {
	const char *path;
	unsigned line;
	struct open_file *includer;
};

/* Puts the folder of `file` before a relative pattern, with its glob characters escaped. */
static char *relative_to_file(const char *file, const char *pattern)
{
	char *joined = xcalloc(2 * strlen(file) + strlen(pattern) + 1, 1), *end = joined;

	for (const char *c = file; *pattern != '/' && c < basename(file); c++) {
		if (strchr("*?[\\", *c))
			*end++ = '\\';
		*end++ = *c;
	}
	memcpy(end, pattern, strlen(pattern) + 1);
	return joined;
}

static bool handle_line(void *context, char *line, struct error *error)
{
	struct settings_files *files = context;
	char *key, *value;

	if (!syntax_setting(line, &key, &value, error))
		return false;
	if (!key)
		return true;
	if (strcasecmp(key, "include") != 0)
		return files->handle(files->context, key, value, error);
	if (!value || !*value)
		return fail(error, "include needs the name of a file, or a pattern such as *.conf");
	char *pattern = relative_to_file(files->current->path, value);
	bool ok = files_include(files, pattern, error);

	free(pattern);
	return ok;
}

bool files_parse(struct settings_files *files, const char *path, char *content, size_t size,
		 struct error *error)
{
	struct open_file file = { .path = path, .includer = files->current };

	files->current = &file;
	bool ok = syntax_read_lines(content, size, &file.line, handle_line, files, error);

	files->current = file.includer;
	if (!ok && !files->error_has_location)
		fail_at(error, "%s:%u", path, file.line);
	files->error_has_location = !ok;
	return ok;
}

bool files_read(struct settings_files *files, const char *path, struct error *error)
{
	char *content;
	size_t size;
	int problem = file_read(path, BYTE_LIMIT - files->bytes, &content, &size);

	if (problem)
		return fail(error, "%s: %s", path,
			    problem == EFBIG ? "the settings are larger than the limit of 1 MiB"
					     : strerror(problem));
	files->bytes += size;
	bool ok = files_parse(files, path, content, size, error);

	free(content);
	return ok;
}

static bool was_included(const struct settings_files *files, const struct stat *status)
{
	FOR_EACH (file, files->included, files->count)
		if (file->device == status->st_dev && file->inode == status->st_ino)
			return true;
	return false;
}

static bool include_file(struct settings_files *files, const char *path, struct error *error)
{
	struct stat status;

	if (stat(path, &status))
		return fail(error, "%s: %s", path, strerror(errno));
	if (S_ISDIR(status.st_mode))
		return fail(error, "%s is a folder; name its files, as in FOLDER/*.conf", path);
	/* A device is allowed, since a link to /dev/null turns off a package's file. */
	if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode))
		return fail(error, "%s is not a regular file", path);
	for (const struct open_file *open = files->current; open; open = open->includer)
		if (is_same_file(open->path, path))
			return fail(error, "include makes a loop: %s is already being read", path);
	if (!files->current && was_included(files, &status))
		return true;
	if (files->count == INCLUDE_LIMIT)
		return fail(error, "more than the limit of %d files are included", INCLUDE_LIMIT);
	files->included[files->count++] = (struct file_id){ status.st_dev, status.st_ino };
	return files_read(files, path, error);
}

/* A folder that is there and can't be listed may hide settings, so it stops the search. */
static int is_fatal(const char *folder, int error)
{
	(void)folder;
	return error != ENOENT && error != ENOTDIR;
}

bool files_include(struct settings_files *files, const char *pattern, struct error *error)
{
	glob_t found;
	int result = glob(pattern, 0, is_fatal, &found);
	bool ok = !result || result == GLOB_NOMATCH ||
		  fail(error, "cannot list %s: %s", pattern, strerror(errno));

	for (size_t i = 0; ok && !result && i < found.gl_pathc; i++)
		ok = include_file(files, found.gl_pathv[i], error);
	globfree(&found);
	return ok;
}

void files_location(const struct settings_files *files, const char *key, char *location,
		    size_t size)
{
	if (files->current)
		text_format(location, size, "%s:%u: %s", files->current->path, files->current->line,
			    key);
	else
		text_format(location, size, "--%s", key);
}
