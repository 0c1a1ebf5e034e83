#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"

int file_read(const char *path, size_t limit, char **content, size_t *size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (fd < 0)
		return errno;
	size_t capacity = 0, used = 0;
	char *bytes = NULL;
	ssize_t got;

	do {
		if (used == capacity) {
			capacity = MIN(MAX(capacity * 2, 4096), limit + 1);
			bytes = xreallocarray(bytes, capacity + 1, 1);
		}
		got = TEMP_FAILURE_RETRY(read(fd, bytes + used, capacity - used));
		used += got > 0 ? (size_t)got : 0;
	} while (got > 0 && used <= limit);
	int error = got < 0 ? errno : used > limit ? EFBIG : 0;

	close(fd);
	if (error) {
		free(bytes);
		return error;
	}
	bytes[used] = '\0';
	*content = bytes;
	*size = used;
	return 0;
}

struct short_text file_short_text(const char *path_format, ...)
{
	struct short_text out = { "" };
	char path[PATH_MAX], *content = NULL;
	va_list arguments;
	size_t size;

	va_start(arguments, path_format);
	vsnprintf(path, sizeof(path), path_format, arguments);
	va_end(arguments);
	file_read(path, sizeof(out.text) - 1, &content, &size);
	TEXT_COPY(out.text, content ? text_trim(content) : "");
	free(content);
	return out;
}

struct stat file_status(const char *path)
{
	struct stat status = { 0 };

	return path && stat(path, &status) ? (struct stat){ .st_size = -errno } : status;
}

static bool same_time(struct timespec a, struct timespec b)
{
	return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

bool is_same_inode(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool file_has_changed(const struct stat *a, const struct stat *b)
{
	return !is_same_inode(a, b) || a->st_size != b->st_size ||
	       !same_time(a->st_mtim, b->st_mtim) || !same_time(a->st_ctim, b->st_ctim);
}

bool file_is_regular(const char *path, const struct stat *status, struct error *error)
{
	return !status->st_mode || S_ISREG(status->st_mode) ||
	       fail(error, "%s: not a regular file", path);
}

char *file_set_aside(const char *path)
{
	char *aside = xasprintf("%s.damaged", path);

	/* An earlier one may be the only copy of something. */
	for (unsigned number = 2; number < 100 && !access(aside, F_OK); number++) {
		free(aside);
		aside = xasprintf("%s.damaged-%u", path, number);
	}
	if (!rename(path, aside))
		return aside;
	int error = errno;

	free(aside);
	errno = error;
	return NULL;
}

bool is_same_file(const char *a, const char *b)
{
	struct stat first, second;

	return !stat(a, &first) && !stat(b, &second) && is_same_inode(&first, &second);
}

static int write_synced(const char *path, const char *content, size_t size, mode_t mode)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	int error = 0;

	if (fd < 0)
		return errno;
	for (size_t done = 0; done < size && !error;) {
		ssize_t wrote = TEMP_FAILURE_RETRY(write(fd, content + done, size - done));

		if (wrote < 0)
			error = errno;
		else
			done += (size_t)wrote;
	}
	if (!error && fsync(fd))
		error = errno;
	close(fd);
	return error;
}

int file_replace(const char *path, const void *content, size_t size, mode_t mode)
{
	char *temporary = xasprintf("%s.new", path);

	/* A crash may have left one, and it must not be followed if it is a link. */
	unlink(temporary);
	int error = write_synced(temporary, content, size, mode);

	if (!error && rename(temporary, path))
		error = errno;
	if (error)
		unlink(temporary);
	int folder = error ? -1 : open(dirname(temporary), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (folder >= 0) {
		fsync(folder);
		close(folder);
	}
	free(temporary);
	return error;
}
