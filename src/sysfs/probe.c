#include "sysfs/probe.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"
#include "sysfs/discovery.h"

#define ATTRIBUTE_SIZE 4096 /* the kernel gives at most a page */
#define LONGEST_BACKOFF (10 * MINUTES)
/* Link alarms are blind while this one file rests. */
#define LONGEST_STATE_BACKOFF (10 * SECONDS)
#define FAILURE_LIMIT 8192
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
	probe->starved |= error == EMFILE || error == ENFILE;
}

void probe_begin(struct probe *probe)
{
	probe->answered = probe->refused = probe->errors = 0;
	probe->starved = false;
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
	/* The folder has taken the last descriptor. */
	size_t used = strlen(full_path(probe, folder, path));

	probe_end(probe);
	snprintf(path + used, sizeof(path) - used, "/%s", name);
	return open(path, flags);
}

static int hold_file(struct probe *probe, int fd)
{
	int held = budget_hold(probe->budget, fd);

	/* Access times, which sysfs doesn't keep, are a tenth of a plain file's read. */
	if (held != NOT_HELD && !probe->live)
		fcntl(held, F_SETFL, O_NOATIME);
	return held;
}

/* The number of bytes, a negative errno value, or NO_SUCH_FILE. */
static ssize_t read_file(struct probe *probe, const char *folder, const char *name, int *held,
			 char *content)
{
	if (held && *held != NOT_HELD) {
		ssize_t size = pread(*held, content, ATTRIBUTE_SIZE, 0);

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
		*held = hold_file(probe, fd);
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

bool probe_first_complaint(struct probe *probe, const char *folder, const char *name)
{
	if (probe->failure_count == FAILURE_LIMIT || find_failure(probe, folder, name))
		return false;
	*ARRAY_APPEND(probe->failures, probe->failure_count) =
		(struct failure){ .folder = xstrdup(folder), .name = xstrdup(name) };
	return true;
}

void probe_forgive(struct probe *probe)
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
	bool first = probe_first_complaint(probe, folder, name);
	struct failure *failure = find_failure(probe, folder, name);
	msec_t now = probe->last_progress;

	if (!failure)
		return false;
	msec_t pause = MIN(MAX((SECONDS / 2) << MIN(failure->streak, 20), (now - began) * 10),
			   text_equal(name, "state") ? LONGEST_STATE_BACKOFF : LONGEST_BACKOFF);

	/* One is free: the read that was under way when the firmware stopped always fails. */
	failure->retry_at = failure->streak++ ? now + pause : 0;
	return first;
}

static void note_refusal(struct probe *probe, const char *folder, const char *name, int error,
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

bool probe_read(struct probe *probe, const char *folder, const char *name, int *held,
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
	if (error_of(size) && !probe->starved)
		note_refusal(probe, folder, name, error_of(size), began);
	if (size < 0)
		return false;
	content[size] = '\0';
	/* A number that is cut short, by a NUL or by our buffer, would be a wrong number. */
	bool whole = size < ATTRIBUTE_SIZE && strlen(content) == (size_t)size;
	const char *text = text_trim(content);
	bool parsed = whole && parse(text, out);

	/* Older kernels say this for any query that failed. It is normal, but no cheaper. */
	if (!parsed && text_starts(text, "N/A")) {
		probe->refused++;
		back_off(probe, folder, name, began);
		return false;
	}
	probe->answered++;
	if (failure)
		failure->streak = 0;
	if (parsed)
		return true;
	probe->errors++;
	if (probe_first_complaint(probe, folder, name)) {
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

bool probe_changed(struct probe *probe, const char *folder, int held, struct stamp *stamp)
{
	char path[PATH_MAX];

	/* Once a folder of the kernel's is built, its stamp never moves. */
	if (probe->live && held != NOT_HELD && stamp->trusted)
		return false;
	bool changed =
		stamp_update(stamp, held, held == NOT_HELD ? full_path(probe, folder, path) : NULL);

	note_progress(probe, 0);
	return changed;
}

int probe_hold_folder(struct probe *probe, const char *folder)
{
	char path[PATH_MAX];

	if (probe->budget->used >= probe->budget->limit)
		return NOT_HELD;
	int fd = open(full_path(probe, folder, path), O_PATH | O_DIRECTORY | O_CLOEXEC);
	int held = fd < 0 ? NOT_HELD : budget_hold(probe->budget, fd);

	if (fd >= 0)
		close(fd);
	note_progress(probe, 0);
	return held;
}
