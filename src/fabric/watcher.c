#include "fabric/watcher.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/text.h"
#include "base/thread.h"
#include "fabric/dump.h"
#include "fabric/figures.h"

/* Not every cause of a failure is in the files: the descriptors may have run out. */
#define RETRY_AFTER (1 * MINUTES)

enum {
	TOPOLOGY,
	ROUTES,
	FILES
};

struct fabric_watcher {
	char *paths[FILES];
	int wakeup_fd;

	pthread_mutex_t lock;
	pthread_cond_t wake;
	msec_t interval;
	bool stopped, has_news;
	struct fabric_news news; /* the thread, its only writer, may read it without the lock */

	/* The thread's own. */
	struct stat served[FILES]; /* the files behind the figures in `news` */
	uint32_t served_tables_missing;
};

/* A failure stands in the size, so that a change of its cause is a change too. */
static void look(const struct fabric_watcher *watcher, struct stat *files)
{
	for (size_t i = 0; i < FILES; i++)
		if (stat(watcher->paths[i], &files[i]))
			files[i] = (struct stat){ .st_size = -errno };
}

static bool same_time(struct timespec a, struct timespec b)
{
	return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

static unsigned count_changed(const struct stat *a, const struct stat *b)
{
	unsigned changed = 0;

	for (size_t i = 0; i < FILES; i++)
		changed += a[i].st_dev != b[i].st_dev || a[i].st_ino != b[i].st_ino ||
			   a[i].st_size != b[i].st_size || !same_time(a[i].st_mtim, b[i].st_mtim) ||
			   !same_time(a[i].st_ctim, b[i].st_ctim);
	return changed;
}

static void publish(struct fabric_watcher *watcher, const struct fabric_news *news)
{
	struct fabric_figures *old = watcher->news.analysis.figures;

	pthread_mutex_lock(&watcher->lock);
	watcher->news = *news;
	watcher->has_news = true;
	pthread_mutex_unlock(&watcher->lock);
	wakeup_signal(watcher->wakeup_fd);
	if (old != news->analysis.figures)
		fabric_figures_release(old);
}

static void publish_failure(struct fabric_watcher *watcher, const struct error *error)
{
	struct fabric_news news = watcher->news;

	news.analysis.status = news.analysis.figures ? FABRIC_STALE : FABRIC_FAILED;
	TEXT_COPY(news.analysis.reason, error->text);
	publish(watcher, &news);
}

static void set_status(struct fabric_analysis *analysis, const struct fabric *fabric)
{
	const struct fabric_figures *figures = analysis->figures;

	if (figures->worst_flows < 0) {
		analysis->status = FABRIC_PENDING;
		TEXT_COPY(analysis->reason, "the analysis of the shift pattern is under way");
	} else if (figures->no_data) {
		analysis->status = FABRIC_INCOMPLETE;
		TEXT_FORMAT(analysis->reason, "the files lack the routes of %" PRIu64 " host pairs",
			    figures->no_data);
		for (size_t i = 0; i < fabric->note_count; i++)
			TEXT_APPEND(analysis->reason, "; %s", fabric->notes[i]);
	} else {
		analysis->status = FABRIC_CURRENT;
	}
}

static void publish_figures(struct fabric_watcher *watcher, const struct fabric *fabric,
			    struct fabric_figures *figures, const struct stat *files, bool in_doubt)
{
	time_t written = MIN(files[TOPOLOGY].st_mtime, files[ROUTES].st_mtime);
	struct fabric_news news = {
		.analysis = { .count = watcher->news.analysis.count,
			      .figures = fabric_figures_hold(figures) },
		.in_doubt = in_doubt,
	};

	figures->analysed = clock_now();
	figures->written = figures->analysed - (clock_wall_seconds() - written) * SECONDS;
	set_status(&news.analysis, fabric);
	news.analysis.count += news.analysis.status != FABRIC_PENDING;
	memcpy(watcher->served, files, sizeof(watcher->served));
	watcher->served_tables_missing = fabric->tables_not_in_dump;
	publish(watcher, &news);
}

static struct fabric *read_files(const struct fabric_watcher *watcher, const struct stat *files,
				 struct error *error)
{
	for (size_t i = 0; i < FILES; i++)
		if (files[i].st_mode && !S_ISREG(files[i].st_mode)) {
			fail(error, "%s: not a regular file", watcher->paths[i]);
			return NULL;
		}
	return fabric_read(watcher->paths[TOPOLOGY], watcher->paths[ROUTES], NULL, error);
}

/* A dump that stops between two tables reads well. But a fault that it shows is real. */
static bool is_whole(const struct fabric_watcher *watcher, const struct fabric *fabric,
		     const struct fabric_figures *figures, struct error *error)
{
	if (!watcher->news.analysis.figures || figures->undeliverable ||
	    fabric->tables_not_in_dump <= watcher->served_tables_missing)
		return true;
	return fail(error, "%s: the file seems truncated: it lacks the tables of %u of %u switches",
		    watcher->paths[ROUTES], fabric->tables_not_in_dump, fabric->switch_count);
}

/* The shift pattern may take minutes. An alarm and its end must not wait for that. */
static void publish_in_two_steps(struct fabric_watcher *watcher, const struct fabric *fabric,
				 struct fabric_figures *quick, const struct stat *files)
{
	const struct fabric_figures *served = watcher->news.analysis.figures;
	bool in_doubt = quick->undeliverable && count_changed(files, watcher->served) == 1;

	if (!in_doubt && (!served || served->undeliverable != quick->undeliverable))
		publish_figures(watcher, fabric, quick, files, false);

	struct fabric_figures *whole = figures_with_shift(fabric);
	struct stat after[FILES];

	/* If the other file has followed by now, the two that were read never belonged together. */
	look(watcher, after);
	if (!in_doubt || count_changed(after, watcher->served) < FILES)
		publish_figures(watcher, fabric, whole, files, in_doubt);
	fabric_figures_release(whole);
}

/* Returns whether the files were good. */
static bool analyse(struct fabric_watcher *watcher, const struct stat *files)
{
	struct error error;
	struct fabric *fabric = read_files(watcher, files, &error);
	struct stat after[FILES];

	look(watcher, after);
	if (count_changed(files, after)) {
		fabric_free(fabric);
		return false;
	}
	struct fabric_figures *quick = fabric ? figures_without_shift(fabric) : NULL;
	bool good = quick && is_whole(watcher, fabric, quick, &error);

	if (good)
		publish_in_two_steps(watcher, fabric, quick, files);
	else
		publish_failure(watcher, &error);
	fabric_figures_release(quick);
	fabric_free(fabric);
	return good;
}

/* False once it is stopped. */
static bool rest(struct fabric_watcher *watcher)
{
	msec_t since = clock_now();

	pthread_mutex_lock(&watcher->lock);
	while (!watcher->stopped &&
	       condition_wait(&watcher->wake, &watcher->lock, since + watcher->interval))
		continue;

	bool stopped = watcher->stopped;

	pthread_mutex_unlock(&watcher->lock);
	return !stopped;
}

static void destroy(struct fabric_watcher *watcher)
{
	fabric_figures_release(watcher->news.analysis.figures);
	pthread_cond_destroy(&watcher->wake);
	pthread_mutex_destroy(&watcher->lock);
	free(watcher->paths[TOPOLOGY]);
	free(watcher->paths[ROUTES]);
	free(watcher);
}

static void *watch(void *argument)
{
	struct fabric_watcher *watcher = argument;
	struct stat before[FILES], now[FILES], tried[FILES] = { 0 };
	msec_t retry_at = 0;

	look(watcher, before);
	do {
		look(watcher, now);

		bool due = count_changed(now, tried) || (retry_at && clock_now() >= retry_at);

		/* Files that have changed since the last look may still be being written. */
		if (due && !count_changed(now, before)) {
			retry_at = analyse(watcher, now) ? 0 : clock_now() + RETRY_AFTER;
			memcpy(tried, now, sizeof(tried));
		}
		memcpy(before, now, sizeof(before));
	} while (rest(watcher));
	destroy(watcher);
	return NULL;
}

struct fabric_watcher *fabric_watcher_start(const char *topology, const char *routes,
					    msec_t interval, int wakeup_fd)
{
	struct fabric_watcher *watcher = xcalloc(1, sizeof(*watcher));

	watcher->paths[TOPOLOGY] = xstrdup(topology);
	watcher->paths[ROUTES] = xstrdup(routes);
	watcher->interval = interval;
	watcher->wakeup_fd = wakeup_fd;
	pthread_mutex_init(&watcher->lock, NULL);
	condition_init(&watcher->wake);

	int cause = thread_start(NULL, "fabric", watch, watcher);

	if (!cause)
		return watcher;
	destroy(watcher);
	errno = cause;
	return NULL;
}

void fabric_watcher_set_interval(struct fabric_watcher *watcher, msec_t interval)
{
	pthread_mutex_lock(&watcher->lock);
	watcher->interval = interval;
	pthread_cond_signal(&watcher->wake);
	pthread_mutex_unlock(&watcher->lock);
}

void fabric_watcher_stop(struct fabric_watcher *watcher)
{
	pthread_mutex_lock(&watcher->lock);
	watcher->stopped = true;
	pthread_cond_signal(&watcher->wake);
	pthread_mutex_unlock(&watcher->lock);
}

bool fabric_watcher_take(struct fabric_watcher *watcher, struct fabric_news *news)
{
	struct fabric_figures *old = news->analysis.figures;

	pthread_mutex_lock(&watcher->lock);

	bool has_news = watcher->has_news;

	if (has_news) {
		*news = watcher->news;
		fabric_figures_hold(news->analysis.figures);
		watcher->has_news = false;
	}
	pthread_mutex_unlock(&watcher->lock);
	if (has_news)
		fabric_figures_release(old);
	return has_news;
}
