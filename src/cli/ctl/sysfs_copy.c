#include "cli/ctl/sysfs_copy.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/listing.h"
#include "base/text.h"
#include "base/watchdog.h"
#include "cli/ctl/reply.h"
#include "view/json_put.h"

#define FILE_LIMIT 65536
#define LINK_LIMIT 16
/* After this many, the rest of a device's files would most likely hang too. */
#define HANG_LIMIT 3

/* A request to the worker is one of these letters, and then a path. */
enum operation {
	READ_TYPE = 'k',
	READ_CONTENT = 'c',
	READ_NAMES = 'n',
};

/* These run in the worker. Each returns 0 or an errno value. */

static int read_type(const char *path, json_object *reply)
{
	char target[PATH_MAX] = "";
	struct stat status;

	if (lstat(path, &status) ||
	    (S_ISLNK(status.st_mode) && readlink(path, target, sizeof(target) - 1) < 0))
		return errno;
	put_number(reply, "mode", status.st_mode);
	put_text(reply, "target", target);
	return 0;
}

static int read_content(const char *path, json_object *reply)
{
	char *content;
	size_t size;
	int error = file_read(path, FILE_LIMIT, &content, &size);

	if (error)
		return error;
	json_object_object_add(reply, "content", json_object_new_string_len(content, (int)size));
	free(content);
	return 0;
}

static int read_names(const char *path, json_object *reply)
{
	json_object *names = put_list(reply, "names");
	struct listing listing = { 0 };
	int error = listing_read(&listing, path);

	for (size_t i = 0; i < listing.count; i++)
		if (text_is_clean(listing.names[i]))
			json_object_array_add(names, json_object_new_string(listing.names[i]));
	listing_clear(&listing);
	return error;
}

static void answer(void *root, const char *request, json_object *reply)
{
	char *path = xasprintf("%s/%s", (const char *)root, request + 1);
	int error;

	if (*request == READ_TYPE)
		error = read_type(path, reply);
	else if (*request == READ_CONTENT)
		error = read_content(path, reply);
	else
		error = read_names(path, reply);
	put_number(reply, "errno", (uint64_t)error);
	free(path);
}

/* The rest runs in the main process. */

void copy_init(struct sysfs_copy *copy, const struct options *options, int folder,
	       json_object *failures)
{
	*copy = (struct sysfs_copy){
		.options = options,
		.folder = folder,
		.worker = { .answer = answer, .context = options->settings->sysfs },
		.failures = failures,
	};
}

struct path path_join(const char *folder, const char *name)
{
	struct path path;

	TEXT_FORMAT(path.text, "%s/%s", folder, name);
	return path;
}

static struct path archived_path(struct sysfs_copy *copy, const char *path)
{
	struct path same;

	TEXT_COPY(same.text, path);
	return copy->anonymizer ? anonymize_path(copy->anonymizer, path) : same;
}

static void record_failure(struct sysfs_copy *copy, const char *path, const char *reason)
{
	json_object *failure = add_row(copy->failures);

	put_text(failure, "path", archived_path(copy, path).text);
	put_text(failure, "reason", reason);
}

/* NULL on a failure, which is recorded unless there is just no such file. */
static json_object *ask(struct sysfs_copy *copy, enum operation operation, const char *path)
{
	if (copy->hangs >= HANG_LIMIT && operation == READ_CONTENT) {
		record_failure(copy, path, "not tried, since its device hangs");
		return NULL;
	}
	char *request = xasprintf("%c%s", operation, path);
	msec_t deadline = clock_now() + MIN(copy->options->timeout, STUCK_AFTER);
	json_object *reply;
	int error = worker_ask(&copy->worker, request, deadline, &reply);
	bool hangs = error == ETIMEDOUT;

	free(request);
	if (!error)
		error = (int)number_of(reply, "errno");
	if (!error)
		return reply;
	copy->hangs += hangs;
	if (error != ENOENT)
		record_failure(copy, path, hangs ? "the read hangs" : strerror(error));
	json_object_put(reply);
	return NULL;
}

static void check_write(struct sysfs_copy *copy, bool failed)
{
	if (failed && errno != EEXIST && !copy->write_error)
		copy->write_error = errno;
}

static void write_folder(struct sysfs_copy *copy, const char *path)
{
	check_write(copy, mkdirat(copy->folder, archived_path(copy, path).text, 0755));
}

static void write_link(struct sysfs_copy *copy, const char *path, const char *target)
{
	struct path name = archived_path(copy, path);

	check_write(copy, symlinkat(archived_path(copy, target).text, copy->folder, name.text));
}

static char *anonymize_content(struct anonymizer *anonymizer, const char *path, const char *content)
{
	const char *name = basename(path), *counters = strstr(path, "counters");

	/* Free text may identify the host, and MLNX_OFED's traffic class rules name addresses. */
	if (text_equal(name, "node_desc") || strstr(name, "serial") || strstr(content, "_ip="))
		return xstrdup(*content ? "anonymized\n" : "");
	/* Some models' ids have as many digits as an address, and so has a long count. */
	if (text_equal(name, "board_id") ||
	    (counters && counters < name && !content[strspn(content, "0123456789\n")]))
		return xstrdup(content);
	return anonymize_text(anonymizer, content);
}

static void write_file(struct sysfs_copy *copy, const char *path, const char *content, size_t size)
{
	/* Binary data may hold anything, so anonymizing empties them. */
	const char *text = strlen(content) == size ? content : "";
	char *anonymized =
		copy->anonymizer ? anonymize_content(copy->anonymizer, path, text) : NULL;
	int fd = openat(copy->folder, archived_path(copy, path).text,
			O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);

	check_write(copy, fd < 0);
	if (fd >= 0) {
		size = anonymized ? strlen(anonymized) : size;
		errno = ENOSPC; /* for a short write, which sets none */
		check_write(copy,
			    write(fd, anonymized ? anonymized : content, size) != (ssize_t)size);
		check_write(copy, close(fd));
		copy->files++;
	}
	free(anonymized);
}

/* A file that fails becomes an empty one, which the agent also serves as a hole. */
static void copy_file(struct sysfs_copy *copy, const char *path)
{
	json_object *reply = ask(copy, READ_CONTENT, path);

	write_file(copy, path, text_of(reply, "content"),
		   (size_t)json_object_get_string_len(member_of(reply, "content")));
	json_object_put(reply);
}

/* Returns the kind of file, as in st_mode, and a link's target. */
static mode_t copy_path(struct sysfs_copy *copy, const char *path, struct path *target)
{
	json_object *reply = ask(copy, READ_TYPE, path);
	mode_t mode = (mode_t)number_of(reply, "mode");

	TEXT_COPY(target->text, text_of(reply, "target"));
	json_object_put(reply);
	if (S_ISLNK(mode) && *target->text == '/') {
		record_failure(copy, path, "the link leads out of the tree");
		return 0;
	}
	if (S_ISLNK(mode))
		write_link(copy, path, target->text);
	else if (S_ISDIR(mode))
		write_folder(copy, path);
	else if (mode & (S_IRUSR | S_IRGRP | S_IROTH))
		copy_file(copy, path);
	return mode;
}

bool copy_entry(struct sysfs_copy *copy, const char *folder, const char *name)
{
	struct path target;

	return S_ISDIR(copy_path(copy, path_join(folder, name).text, &target));
}

struct path copy_follow(struct sysfs_copy *copy, const char *base, const char *path)
{
	struct path resolved, remaining, target;
	unsigned links = 0;

	TEXT_COPY(resolved.text, base);
	TEXT_COPY(remaining.text, path);
	for (char *rest = remaining.text, *name; (name = strsep(&rest, "/"));) {
		size_t length = strlen(resolved.text);

		if (!*name || text_equal(name, "."))
			continue;
		if (text_equal(name, "..")) {
			char *slash = strrchr(resolved.text, '/');

			if (!length)
				return (struct path){ "" };
			*(slash ? slash : resolved.text) = '\0';
			continue;
		}
		TEXT_APPEND(resolved.text, "%s%s", length ? "/" : "", name);
		mode_t mode = copy_path(copy, resolved.text, &target);

		if (S_ISLNK(mode) && ++links <= LINK_LIMIT) {
			remaining = path_join(target.text, rest ? rest : "");
			rest = remaining.text;
			resolved.text[length] = '\0';
		} else if (!S_ISDIR(mode)) {
			return (struct path){ "" };
		}
	}
	return resolved;
}

json_object *copy_list(struct sysfs_copy *copy, const char *folder)
{
	return *folder ? ask(copy, READ_NAMES, folder) : NULL;
}

void copy_remove_file(struct sysfs_copy *copy, const char *path)
{
	unlinkat(copy->folder, archived_path(copy, path).text, 0);
}

void copy_add_file(struct sysfs_copy *copy, const char *path, const char *text)
{
	char folder[PATH_MAX];
	struct stat status;

	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		TEXT_FORMAT(folder, "%.*s", (int)(slash - path), path);
		write_folder(copy, folder);
		if (!fstatat(copy->folder, archived_path(copy, folder).text, &status,
			     AT_SYMLINK_NOFOLLOW) &&
		    !S_ISDIR(status.st_mode))
			return;
	}
	write_file(copy, path, text, strlen(text));
}
