#include "sysfs/probe.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"
#include "sysfs/discovery.h"

#define ATTRIBUTE_SIZE 4096 /* the kernel gives at most a page */
#define LONGEST_BACKOFF (10 * MINUTES)
/* A lost link goes unnoticed for as long as `state` is not read. */
#define LONGEST_STATE_BACKOFF (10 * SECONDS)
#define FAILURE_LIMIT 8192
/* Some file systems keep times to the second, so a later change could get the same stamp. */
#define STAMP_TRUSTED_AFTER_SECONDS 2
/* Not an errno value, since a driver can fail the read of a file that is there with any of them. */
#define NO_SUCH_FILE INT_MIN

struct failure {
	char *folder, *name;
	unsigned streak;
	msec_t retry_at;
};

void probe_init(struct probe *probe, const char *root, const char *device, struct budget *budget)
{
	*probe = (struct probe){
		.root = xstrdup(root),
		.path = xasprintf("%s/" CLASS_FOLDER "/%s", root, device),
		.budget = budget,
		.open_folder_fd = -1,
	};
}

void probe_free(struct probe *probe)
{
	for (size_t i = 0; i < probe->failure_count; i++) {
		free(probe->failures[i].folder);
		free(probe->failures[i].name);
	}
	free(probe->failures);
	free(probe->root);
	free(probe->path);
}

static void note_progress(struct probe *probe, int error)
{
	atomic_store_explicit(&probe->last_progress, clock_now(), memory_order_relaxed);
	/* Not ENOMEM: that is also how mlx5 passes on its firmware's "limits exceeded". */
	probe->out_of_descriptors |= error == EMFILE || error == ENFILE;
}

void probe_begin(struct probe *probe)
{
	probe->answered = probe->refused = probe->errors = 0;
	probe->out_of_descriptors = false;
	note_progress(probe, 0);
}

void probe_end(struct probe *probe)
{
	if (probe->open_folder_fd >= 0)
		close(probe->open_folder_fd);
	probe->open_folder_fd = -1;
}

static const char *full_path(const struct probe *probe, const char *folder, char *path)
{
	if (*folder == '/')
		snprintf(path, PATH_MAX, "%s%s", probe->root, folder);
	else
		snprintf(path, PATH_MAX, "%s/%s", probe->path, folder);
	return path;
}

/* Files are read a folder at a time, so one open folder saves most of the path walks. */
static int open_file(struct probe *probe, const char *folder, const char *name)
{
	const int flags = O_RDONLY | O_CLOEXEC | O_NOCTTY;
	char path[PATH_MAX];

	if (probe->open_folder_fd < 0 || !text_equal(probe->open_folder, folder)) {
		probe_end(probe);
		snprintf(probe->open_folder, sizeof(probe->open_folder), "%s", folder);
		probe->open_folder_fd =
			open(full_path(probe, folder, path), O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (probe->open_folder_fd < 0)
			return -1;
	}
	int fd = openat(probe->open_folder_fd, name, flags);

	if (fd >= 0 || (errno != EMFILE && errno != ENFILE))
		return fd;
	/* The folder may have taken the last descriptor; one must be enough to keep watching. */
	size_t used = strlen(full_path(probe, folder, path));

	probe_end(probe);
	snprintf(path + used, sizeof(path) - used, "/%s", name);
	return open(path, flags);
}

/* The number of bytes, a negative errno value, or NO_SUCH_FILE. */
static ssize_t read_file(struct probe *probe, const char *folder, const char *name,
			 struct held_file *held, char *content)
{
	if (held && held->fd && budget_is_exceeded(probe->budget, held))
		budget_release(probe->budget, held);
	if (held && held->fd) {
		ssize_t size = pread(held->fd, content, ATTRIBUTE_SIZE, 0);

		if (size >= 0)
			return size;
		int error = errno;

		budget_release(probe->budget, held);
		/* ENODEV is for the file that we held; its name may be back with a new device. */
		if (error != ENODEV && error != ESTALE && error != ESPIPE)
			return -error;
	}
	int fd = open_file(probe, folder, name);

	if (fd < 0)
		return errno == ENOENT || errno == ENOTDIR ? NO_SUCH_FILE : -errno;
	ssize_t size = read(fd, content, ATTRIBUTE_SIZE);

	if (size < 0)
		size = -errno;
	else if (held)
		budget_hold(probe->budget, held, fd);
	close(fd);
	return size;
}

static int error_of(ssize_t size)
{
	return size < 0 && size != NO_SUCH_FILE ? (int)-size : 0;
}

static struct failure *find_failure(struct probe *probe, const char *folder, const char *name)
{
	for (size_t i = 0; i < probe->failure_count; i++)
		if (text_equal(probe->failures[i].name, name) &&
		    text_equal(probe->failures[i].folder, folder))
			return &probe->failures[i];
	return NULL;
}

bool probe_log_once(struct probe *probe, const char *folder, const char *name)
{
	if (probe->failure_count == FAILURE_LIMIT || find_failure(probe, folder, name))
		return false;
	*ARRAY_APPEND(probe->failures, probe->failure_count) =
		(struct failure){ .folder = xstrdup(folder), .name = xstrdup(name) };
	return true;
}

void probe_reset_backoff(struct probe *probe)
{
	for (size_t i = 0; i < probe->failure_count; i++)
		probe->failures[i].retry_at = 0;
}

/*
 * A failed read can write to the kernel's log, or take the firmware's whole time-out.
 * Returns whether this is the file's first failure ever.
 */
static bool back_off(struct probe *probe, const char *folder, const char *name, msec_t began)
{
	bool first = probe_log_once(probe, folder, name);
	struct failure *failure = find_failure(probe, folder, name);
	msec_t now = probe->last_progress;

	if (!failure)
		return false;
	msec_t pause = MIN(MAX((SECONDS / 2) << MIN(failure->streak, 20), (now - began) * 10),
			   text_equal(name, "state") ? LONGEST_STATE_BACKOFF : LONGEST_BACKOFF);

	/* No pause after one failure: a read always fails if firmware restarts during it. */
	failure->retry_at = failure->streak++ ? now + pause : 0;
	return first;
}

static void note_failure(struct probe *probe, const char *folder, const char *name, int error,
			 msec_t began)
{
	char path[PATH_MAX];

	probe->refused++;
	probe->errors++;
	probe->last_error = error;
	if (back_off(probe, folder, name, began))
		log_warning("cannot read %s/%s: %s; it is a hole, and is tried less often",
			    full_path(probe, folder, path), name, strerror(error));
}

bool probe_read(struct probe *probe, const char *folder, const char *name, struct held_file *held,
		attribute_parser *parse, void *out)
{
	struct failure *failure = find_failure(probe, folder, name);
	msec_t began = atomic_load_explicit(&probe->last_progress, memory_order_relaxed);
	char content[ATTRIBUTE_SIZE + 1];

	if (failure && began < failure->retry_at) {
		probe->refused++;
		return false;
	}
	ssize_t size = read_file(probe, folder, name, held, content);

	note_progress(probe, error_of(size));
	if (error_of(size) && !probe->out_of_descriptors)
		note_failure(probe, folder, name, error_of(size), began);
	if (size < 0)
		return false;
	content[size] = '\0';
	/* A number that is cut short, by a NUL or by our buffer, would be a wrong number. */
	bool whole = size < ATTRIBUTE_SIZE && strlen(content) == (size_t)size;
	const char *text = text_trim(content);
	bool parsed = whole && parse(text, out);

	/* Older kernels say this for any query that failed. It is no error, but as slow as one. */
	if (!parsed && text_starts(text, "N/A")) {
		probe->refused++;
		if (!probe->errors)
			probe->last_error = ENODATA;
		back_off(probe, folder, name, began);
		return false;
	}
	probe->answered++;
	if (failure)
		failure->streak = 0;
	if (parsed)
		return true;
	probe->errors++;
	if (probe_log_once(probe, folder, name)) {
		char path[PATH_MAX];

		log_warning("%s/%s holds \"%.40s\", which is not its format; it is a hole",
			    full_path(probe, folder, path), name, text);
	}
	return false;
}

struct text_field {
	char *text;
	size_t size;
};

static bool parse_text(const char *text, void *out)
{
	const struct text_field *field = out;

	text_copy(field->text, field->size, text);
	return true;
}

void probe_text(struct probe *probe, const char *folder, const char *name, char *out, size_t size)
{
	*out = '\0';
	probe_read(probe, folder, name, NULL, parse_text, &(struct text_field){ out, size });
}

void probe_optional_text(struct probe *probe, const char *folder, const char *name, char *out,
			 size_t size)
{
	char content[ATTRIBUTE_SIZE + 1];
	ssize_t length = read_file(probe, folder, name, NULL, content);

	note_progress(probe, error_of(length));
	content[MAX(length, 0)] = '\0';
	text_copy(out, size, text_trim(content));
}

char *probe_link(struct probe *probe, const char *name)
{
	char path[PATH_MAX], target[PATH_MAX];
	ssize_t length = readlink(full_path(probe, name, path), target, sizeof(target) - 1);
	char *resolved = realpath(path, NULL);

	note_progress(probe, 0);
	if (resolved || length <= 0)
		return resolved;
	target[length] = '\0';
	return xstrdup(target);
}

int probe_list(struct probe *probe, const char *folder, struct listing *listing)
{
	char path[PATH_MAX];
	int error = listing_read(listing, full_path(probe, folder, path));

	note_progress(probe, error);
	if (error == ENOENT || error == ENOTDIR)
		listing_clear(listing);
	else if (error)
		probe->errors++;
	return error;
}

bool probe_changed(struct probe *probe, const char *folder, struct stamp *stamp)
{
	const struct stamp old = *stamp;
	char path[PATH_MAX];
	struct stat status;

	if (!stat(full_path(probe, folder, path), &status))
		*stamp = (struct stamp){
			.inode = status.st_ino,
			.changed = status.st_ctim,
			.trusted = llabs(clock_wall_seconds() - status.st_ctime) >=
				   STAMP_TRUSTED_AFTER_SECONDS,
		};
	else if (errno == ENOENT || errno == ENOTDIR)
		*stamp = (struct stamp){ .trusted = true };
	else
		*stamp = (struct stamp){ .inode = MAX(old.inode, 1) };
	note_progress(probe, 0);
	return !old.trusted || old.inode != stamp->inode ||
	       old.changed.tv_sec != stamp->changed.tv_sec ||
	       old.changed.tv_nsec != stamp->changed.tv_nsec;
}

bool probe_is_current(struct probe *probe, const struct held_file *held)
{
	struct stat status;

	/* The kernel fails the read of a removed file. A plain one would give its last content. */
	return held->fd && (probe->live || (!fstat(held->fd, &status) && status.st_nlink));
}
