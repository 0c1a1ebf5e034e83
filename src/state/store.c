#include "state/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "base/thread.h"
#include "state/marker.h"

#define FILE_LIMIT ((size_t)64 << 20)
#define RETRY_AFTER (5 * SECONDS)
/* An instance that was just told to stop may need this long to let go of the lock. */
#define LOCK_TIMEOUT 500
/* A power cut loses the last seconds of writes. No host makes this many events in that time. */
#define SEQUENCE_GAP 100000
/* If the last sequence number is lost, we start from this many for each second since 2026. */
#define SEQUENCES_PER_SECOND 8
#define SEQUENCE_EPOCH 1767225600

struct store {
	char *folder, *path;
	char boot_id[BOOT_ID_SIZE];
	int folder_lock; /* a descriptor, or -1 */
	int wakeup_fd;

	pthread_mutex_t lock;
	pthread_cond_t written;
	char *text; /* being written */
	size_t size;
	struct store_progress writing, progress;
	msec_t retry_at;
	struct marker marked, to_mark;
	bool marking;
};

/* The folder itself is locked: that needs no permission to write, and leaves no file behind. */
static bool lock_folder(const char *folder, int *lock, struct error *error)
{
	msec_t deadline = clock_now() + LOCK_TIMEOUT;

	mkdir(folder, 0750);
	int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	while (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) {
		if (clock_now() >= deadline) {
			close(fd);
			return fail(
				error,
				"another rdma-snmpd is already running with the state folder %s",
				folder);
		}
		usleep(20000);
	}
	*lock = fd;
	return true;
}

static void set_aside(const struct store *store, const char *reason)
{
	char *aside = file_set_aside(store->path);

	if (!aside)
		log_warning("%s is damaged (%s) and can't be set aside (%s); starting afresh",
			    store->path, reason, strerror(errno));
	else
		log_warning(
			"%s is damaged (%s); it is set aside as %s, and indexes and alarms start afresh",
			store->path, reason, aside);
	free(aside);
}

/* False if there is a file, and it is of no use. */
static bool load(const struct store *store, struct saved_state *saved)
{
	struct error error;
	char *text;
	size_t size;
	int problem = file_read(store->path, FILE_LIMIT, &text, &size);

	*saved = (struct saved_state){ 0 };
	if (problem == ENOENT || problem == ENOTDIR)
		return true;
	/* In a folder that we can't write to, the file can't be set aside, nor overwritten. */
	if (problem == EACCES && access(store->folder, W_OK | X_OK)) {
		log_warning("cannot read %s: %s; starting afresh", store->path, strerror(problem));
	} else if (problem) {
		set_aside(store, strerror(problem));
	} else {
		bool parsed = state_parse(text, size, saved, &error);

		if (!parsed)
			set_aside(store, error.text);
		free(text);
		return parsed;
	}
	return false;
}

static void read_boot_id(struct store *store)
{
	char *text;
	size_t size;

	if (file_read("/proc/sys/kernel/random/boot_id", BOOT_ID_SIZE, &text, &size))
		return;
	TEXT_COPY(store->boot_id, text_trim(text));
	free(text);
}

static void forget_monotonic_times(struct saved_state *saved)
{
	for (size_t i = 0; i < saved->alarm_count; i++)
		saved->alarms[i].raised.monotonic = 0;
	for (size_t i = 0; i < saved->log_count; i++)
		saved->log[i].time.monotonic = 0;
	for (size_t i = 0; i < saved->queue_count; i++)
		saved->queue[i].time.monotonic = 0;
}

/* Goes past every sequence number, and so every alarm id, that may have been sent. */
static void skip_numbers(struct saved_state *saved, uint32_t marked, bool by_clock)
{
	int64_t from_clock = MAX(clock_wall_seconds() - SEQUENCE_EPOCH, 0) * SEQUENCES_PER_SECOND;
	uint64_t last = (uint64_t)MAX(saved->last_sequence, marked) + SEQUENCE_GAP;

	if (by_clock)
		last = MAX(last, (uint32_t)from_clock);
	saved->last_alarm_id = saved->last_sequence = (uint32_t)MIN(last, UINT32_MAX);
}

/* Finds out whether the file has all that the last run did, and leaves a marker for the next. */
static void check_last_run(struct store *store, struct saved_state *saved, bool usable)
{
	struct marker last = { 0 };
	bool has_marker = marker_read(store->folder, &last);
	/* A marker that can't be written now may be stale: the last run may have failed too. */
	bool writable = marker_write(
		store->folder,
		(struct marker){ has_marker ? last.sequence : saved->last_sequence, false });
	bool interrupted = saved->run_count && !saved->runs[0].stopped;
	bool is_first = usable && !has_marker && !*saved->boot_id;
	bool number_lost = !usable || !writable || (saved->run_count && !has_marker);

	/* After a power cut the marker may be out of date too, since it is never synced. */
	if (number_lost || last.sequence > saved->last_sequence ||
	    (interrupted && saved->rebooted)) {
		saved->events = is_first ? EVENTS_NEVER_SAVED : EVENTS_MISSING;
		skip_numbers(saved, last.sequence, number_lost);
	}
	saved->crashed = interrupted && !saved->events && !last.save_failed;
	store->marked.sequence = saved->last_sequence;
	marker_write(store->folder, store->marked);
}

struct store *store_open(const char *folder, int wakeup_fd, struct saved_state *saved,
			 struct error *error)
{
	int lock = -1;

	if (!lock_folder(folder, &lock, error))
		return NULL;
	struct store *store = xcalloc(1, sizeof(*store));

	store->folder = xstrdup(folder);
	store->path = xasprintf("%s/state", folder);
	store->folder_lock = lock;
	store->wakeup_fd = wakeup_fd;
	pthread_mutex_init(&store->lock, NULL);
	condition_init(&store->written);
	read_boot_id(store);
	bool usable = load(store, saved);

	saved->rebooted = !text_equal(saved->boot_id, store->boot_id);
	if (saved->rebooted)
		forget_monotonic_times(saved);
	/* UINT64_MAX equals no real revision, so the first turn saves that this run has begun. */
	store->progress = (struct store_progress){ UINT64_MAX, saved->last_sequence, false };
	check_last_run(store, saved, usable);
	return store;
}

static void finish_write(struct store *store, int problem)
{
	pthread_mutex_lock(&store->lock);
	bool was_failing = store->progress.failing;

	if (problem) {
		store->progress.failing = true;
		store->retry_at = clock_now() + RETRY_AFTER;
	} else {
		store->progress = store->writing;
	}
	free(store->text);
	store->text = NULL;
	pthread_cond_broadcast(&store->written);
	pthread_mutex_unlock(&store->lock);
	wakeup_signal(store->wakeup_fd);

	if (problem && !was_failing)
		log_warning(
			"cannot write %s: %s; monitoring goes on, but indexes and alarms won't survive a restart",
			store->path, strerror(problem));
	else if (!problem && was_failing)
		log_info("%s is written again", store->path);
}

static void *write_file(void *argument)
{
	struct store *store = argument;

	mkdir(store->folder, 0750);
	finish_write(store, file_replace(store->path, store->text, store->size, 0640));
	return NULL;
}

bool store_is_ready(struct store *store, struct schedule *schedule)
{
	pthread_mutex_lock(&store->lock);
	bool ready = !store->text &&
		     (!store->progress.failing || schedule_reached(schedule, store->retry_at));

	pthread_mutex_unlock(&store->lock);
	return ready;
}

void store_save(struct store *store, struct saved_state *saved, uint64_t revision, bool stopping)
{
	ARRAY_APPEND(saved->runs, saved->run_count)->stopped = stopping;
	TEXT_COPY(saved->boot_id, store->boot_id);
	store->text = state_format(saved, &store->size);
	store->writing = (struct store_progress){ revision, saved->last_sequence, false };
	int problem = thread_start(NULL, "state", write_file, store);

	if (problem)
		finish_write(store, problem);
}

static void *write_marker(void *argument)
{
	struct store *store = argument;

	marker_write(store->folder, store->to_mark);
	pthread_mutex_lock(&store->lock);
	store->marked = store->to_mark;
	store->marking = false;
	pthread_cond_broadcast(&store->written);
	pthread_mutex_unlock(&store->lock);
	wakeup_signal(store->wakeup_fd);
	return NULL;
}

uint32_t store_mark(struct store *store, uint32_t last_sequence)
{
	pthread_mutex_lock(&store->lock);
	struct marker marked = store->marked;

	if (!store->marking &&
	    (marked.sequence != last_sequence || marked.save_failed != store->progress.failing)) {
		store->to_mark = (struct marker){ last_sequence, store->progress.failing };
		store->marking = !thread_start(NULL, "marker", write_marker, store);
	}
	pthread_mutex_unlock(&store->lock);
	return marked.sequence;
}

struct store_progress store_progress(struct store *store)
{
	pthread_mutex_lock(&store->lock);
	struct store_progress progress = store->progress;

	pthread_mutex_unlock(&store->lock);
	return progress;
}

bool store_wait(struct store *store, msec_t deadline)
{
	pthread_mutex_lock(&store->lock);
	while ((store->text || store->marking) &&
	       condition_wait(&store->written, &store->lock, deadline))
		;
	bool ended = !store->text && !store->marking;

	pthread_mutex_unlock(&store->lock);
	return ended;
}

void store_unlock(struct store *store)
{
	if (store->folder_lock >= 0 && store_wait(store, 0))
		flock(store->folder_lock, LOCK_UN);
}
