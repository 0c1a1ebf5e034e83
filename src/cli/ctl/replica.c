#include "cli/ctl/replica.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/listing.h"
#include "base/text.h"
#include "cli/ctl/reply.h"
#include "model/reading.h"
#include "view/snapshot_json.h"

#define FILE_LIMIT 65536
#define LINK_LIMIT 16
/* After this many, the rest of a device's files would most likely hang too. */
#define HANG_LIMIT 3

/* A request to the worker is one of these letters, and then a path. */
enum question {
	ASK_KIND = 'k',
	ASK_CONTENT = 'c',
	ASK_NAMES = 'n',
};

/* In the worker. Each returns 0 or an errno value. */

static int tell_kind(const char *path, json_object *reply)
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

static int tell_content(const char *path, json_object *reply)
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

static int tell_names(const char *path, json_object *reply)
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

	if (*request == ASK_KIND)
		error = tell_kind(path, reply);
	else if (*request == ASK_CONTENT)
		error = tell_content(path, reply);
	else
		error = tell_names(path, reply);
	put_number(reply, "errno", (uint64_t)error);
	free(path);
}

/* In the command. */

void replica_init(struct replica *replica, const struct options *options, int folder,
		  json_object *failures)
{
	*replica = (struct replica){
		.options = options,
		.folder = folder,
		.worker = { .answer = answer, .context = options->settings->sysfs },
		.failures = failures,
	};
}

static char *public_path(struct replica *replica, const char *path)
{
	return replica->anonymizer ? anonymize_path(replica->anonymizer, path) : xstrdup(path);
}

static void note_failure(struct replica *replica, const char *path, const char *reason)
{
	json_object *failure = add_row(replica->failures);
	char *name = public_path(replica, path);

	put_text(failure, "path", name);
	put_text(failure, "reason", reason);
	free(name);
}

/* NULL on a failure, which is noted unless there is just no such file. */
static json_object *ask(struct replica *replica, enum question question, const char *path)
{
	if (replica->hangs >= HANG_LIMIT && question == ASK_CONTENT) {
		note_failure(replica, path, "not tried, since its device hangs");
		return NULL;
	}
	char *request = xasprintf("%c%s", question, path);
	msec_t deadline = clock_now() + MIN(replica->options->timeout, STUCK_AFTER);
	json_object *reply;
	int error = worker_ask(&replica->worker, request, deadline, &reply);
	bool hangs = error == ETIMEDOUT;

	free(request);
	if (!error)
		error = (int)number_of(reply, "errno");
	if (!error)
		return reply;
	replica->hangs += hangs;
	if (error != ENOENT)
		note_failure(replica, path, hangs ? "the read hangs" : strerror(error));
	json_object_put(reply);
	return NULL;
}

static void note_write(struct replica *replica, bool failed)
{
	if (failed && errno != EEXIST && !replica->write_error)
		replica->write_error = errno;
}

static void write_folder(struct replica *replica, const char *path)
{
	char *name = public_path(replica, path);

	note_write(replica, mkdirat(replica->folder, name, 0755));
	free(name);
}

static void write_link(struct replica *replica, const char *path, const char *target)
{
	char *name = public_path(replica, path), *public_target = public_path(replica, target);

	note_write(replica, symlinkat(public_target, replica->folder, name));
	free(public_target);
	free(name);
}

static void write_file(struct replica *replica, const char *path, const char *content, size_t size)
{
	char *name = public_path(replica, path);
	int fd = openat(replica->folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);

	note_write(replica, fd < 0);
	free(name);
	if (fd < 0)
		return;
	errno = ENOSPC; /* for a short write, which sets none */
	note_write(replica, write(fd, content, size) != (ssize_t)size);
	note_write(replica, close(fd));
	replica->files++;
}

/* NULL if the content may stay as it is. */
static char *disguise(struct replica *replica, const char *path, const char *content)
{
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
	const char *counters = strstr(path, "counters");

	if (!replica->anonymizer)
		return NULL;
	/* Anything may have been written there. MLNX_OFED's traffic class rules name addresses. */
	if (text_equal(name, "node_desc") || strstr(name, "serial") || strstr(content, "_ip="))
		return xstrdup(*content ? "anonymized\n" : "");
	/* Some models' ids have as many digits as an address. */
	if (text_equal(name, "board_id"))
		return xstrdup(content);
	/* A long count looks like a MAC address. */
	if (counters && counters < name && !content[strspn(content, "0123456789\n")])
		return xstrdup(content);
	return anonymize_text(replica->anonymizer, content);
}

static void write_content(struct replica *replica, const char *path, const char *content,
			  size_t size)
{
	/* There is no telling what binary data hold. */
	char *disguised = disguise(replica, path, strlen(content) == size ? content : "");

	write_file(replica, path, disguised ? disguised : content,
		   disguised ? strlen(disguised) : size);
	free(disguised);
}

/* A file that fails becomes an empty one, which the agent also serves as a hole. */
static void copy_file(struct replica *replica, const char *path)
{
	json_object *reply = ask(replica, ASK_CONTENT, path);

	write_content(replica, path, text_of(reply, "content"),
		      (size_t)json_object_get_string_len(member_of(reply, "content")));
	json_object_put(reply);
}

/* Returns the kind of file, as in st_mode, and a link's target for the caller to free. */
static mode_t copy_entry(struct replica *replica, const char *path, char **target)
{
	json_object *reply = ask(replica, ASK_KIND, path);
	mode_t mode = (mode_t)number_of(reply, "mode");

	*target = xstrdup(text_of(reply, "target"));
	json_object_put(reply);
	if (S_ISLNK(mode) && **target == '/') {
		note_failure(replica, path, "the link leads out of the tree");
		return 0;
	}
	if (S_ISLNK(mode))
		write_link(replica, path, *target);
	else if (S_ISDIR(mode))
		write_folder(replica, path);
	else if (mode & (S_IRUSR | S_IRGRP | S_IROTH))
		copy_file(replica, path);
	return mode;
}

bool replica_copy(struct replica *replica, const char *folder, const char *name)
{
	char *path = xasprintf("%s/%s", folder, name), *target;
	mode_t mode = copy_entry(replica, path, &target);

	free(target);
	free(path);
	return S_ISDIR(mode);
}

char *replica_follow(struct replica *replica, const char *base, const char *path)
{
	char here[PATH_MAX], ahead[PATH_MAX], *target;
	unsigned links = 0;

	TEXT_COPY(here, base);
	TEXT_COPY(ahead, path);
	for (char *rest = ahead, *name; (name = strsep(&rest, "/"));) {
		size_t length = strlen(here);

		if (!*name || text_equal(name, "."))
			continue;
		if (text_equal(name, "..")) {
			char *slash = strrchr(here, '/');

			if (!length)
				return NULL;
			*(slash ? slash : here) = '\0';
			continue;
		}
		TEXT_APPEND(here, "%s%s", length ? "/" : "", name);
		mode_t mode = copy_entry(replica, here, &target);

		if (S_ISLNK(mode)) {
			char *joined = xasprintf("%s/%s", target, rest ? rest : "");

			TEXT_COPY(ahead, joined);
			free(joined);
			rest = ahead;
			here[length] = '\0';
		}
		free(target);
		if (S_ISLNK(mode) ? ++links > LINK_LIMIT : !S_ISDIR(mode))
			return NULL;
	}
	return *here ? xstrdup(here) : NULL;
}

json_object *replica_list(struct replica *replica, const char *folder)
{
	return ask(replica, ASK_NAMES, folder);
}

void replica_add(struct replica *replica, const char *path, const char *text)
{
	char folder[PATH_MAX];
	struct stat status;

	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		TEXT_FORMAT(folder, "%.*s", (int)(slash - path), path);
		write_folder(replica, folder);
		if (!fstatat(replica->folder, folder, &status, AT_SYMLINK_NOFOLLOW) &&
		    !S_ISDIR(status.st_mode))
			return;
	}
	write_content(replica, path, text, strlen(text));
}
