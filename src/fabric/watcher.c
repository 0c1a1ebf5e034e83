#include "fabric/watcher.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"
#include "fabric/dump.h"
#include "fabric/figures.h"
#include "fabric/name_map.h"

static void stat_files(const struct fabric_watcher *watcher, struct stat *files)
{
	for (size_t i = 0; i < FILE_COUNT; i++)
		files[i] = file_status(watcher->paths[i]);
}

static unsigned count_changed(const struct stat *a, const struct stat *b)
{
	unsigned changed = 0;

	for (size_t i = 0; i < FILE_COUNT; i++)
		changed += file_has_changed(&a[i], &b[i]);
	return changed;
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
		analysis->reason[0] = '\0';
	}
}

/* Takes over the caller's hold on the figures. */
static void set_figures(struct fabric_watcher *watcher, struct fabric_figures *figures)
{
	const struct stat *files = watcher->analysed;
	time_t written = files[FILE_TOPOLOGY].st_mtime;
	struct fabric_analysis *result = &watcher->result;

	if (watcher->paths[FILE_ROUTES])
		written = MIN(written, files[FILE_ROUTES].st_mtime);
	figures->analysed = clock_now();
	figures->written = figures->analysed - (clock_wall_seconds() - written) * SECONDS;
	fabric_figures_release(result->figures);
	result->figures = figures;
	set_status(result, watcher->fabric);
	result->count += result->status != FABRIC_PENDING;
	if (!watcher->unconfirmed)
		result->unconfirmed_since = 0;
	else if (!result->unconfirmed_since)
		result->unconfirmed_since = figures->analysed;
	memcpy(watcher->served, files, sizeof(watcher->served));
	watcher->served_tables_missing = watcher->fabric->tables_not_in_dump;
}

static struct fabric *read_files(struct fabric_watcher *watcher, struct error *error)
{
	for (size_t i = 0; i < FILE_COUNT; i++)
		if (!file_is_regular(watcher->paths[i], &watcher->analysed[i], error))
			return NULL;
	if (!file_is_regular(watcher->name_map, &watcher->seen_name_map, error))
		return NULL;

	struct fabric *fabric = fabric_read(watcher->paths[FILE_TOPOLOGY],
					    watcher->paths[FILE_ROUTES], &watcher->progress, error);

	if (fabric && fabric_name_nodes(fabric, watcher->name_map, error)) {
		fabric->adaptive = watcher->adaptive;
		return fabric;
	}
	fabric_free(fabric);
	return NULL;
}

/*
 * A dump that is truncated between two tables still parses. It is refused if it lacks more tables
 * than the one being served, unless it shows a fault.
 */
static bool is_whole(const struct fabric_watcher *watcher, const struct fabric *fabric,
		     const struct fabric_figures *figures, struct error *error)
{
	if (!watcher->result.figures || !watcher->paths[FILE_ROUTES] ||
	    fabric_faulty_pairs(figures) ||
	    fabric->tables_not_in_dump <= watcher->served_tables_missing)
		return true;
	return fail(error, "%s: the file seems truncated: it lacks the tables of %u of %u switches",
		    watcher->paths[FILE_ROUTES], fabric->tables_not_in_dump, fabric->switch_count);
}

/*
 * The three steps below return whether there is a new result. The shift pattern may take minutes,
 * so it is a step of its own, and an alarm or its end doesn't wait for it.
 */
static bool analyse_routes(struct fabric_watcher *watcher)
{
	struct error error;
	struct fabric *fabric = read_files(watcher, &error);
	struct stat after[FILE_COUNT];

	watcher->retry_at = clock_now() + FILE_RETRY_AFTER;
	stat_files(watcher, after);
	if (count_changed(watcher->analysed, after)) {
		fabric_free(fabric);
		return false;
	}
	const struct fabric_figures *served = watcher->result.figures;
	struct fabric_figures *figures =
		fabric ? figures_compute(fabric, false, &watcher->progress) : NULL;

	if (!figures || !is_whole(watcher, fabric, figures, &error)) {
		fabric_analysis_fail(&watcher->result, error.text);
		fabric_figures_release(figures);
		fabric_free(fabric);
		return true;
	}
	watcher->retry_at = 0;
	watcher->fabric = fabric;
	watcher->unconfirmed = watcher->paths[FILE_ROUTES] && fabric_faulty_pairs(figures) &&
			       count_changed(after, watcher->served) == 1;

	bool urgent = !watcher->unconfirmed &&
		      (!served || served->undeliverable != figures->undeliverable ||
		       fabric_faulty_pairs(served) != fabric_faulty_pairs(figures) ||
		       served->cabling_hash != figures->cabling_hash);

	if (urgent)
		set_figures(watcher, figures);
	else
		fabric_figures_release(figures);
	return urgent;
}

static bool analyse_shift(struct fabric_watcher *watcher)
{
	struct fabric_figures *figures = figures_compute(watcher->fabric, true, &watcher->progress);
	struct stat after[FILE_COUNT];

	/*
	 * If the other file has changed too by now, the fault came from one old and one new file.
	 */
	stat_files(watcher, after);

	bool valid = !watcher->unconfirmed || count_changed(after, watcher->served) < FILE_COUNT;

	if (valid)
		set_figures(watcher, figures);
	else
		fabric_figures_release(figures);
	fabric_free(watcher->fabric);
	watcher->fabric = NULL;
	return valid;
}

static bool check_files(struct fabric_watcher *watcher, msec_t now)
{
	struct stat files[FILE_COUNT], name_map = file_status(watcher->name_map);

	stat_files(watcher, files);
	if (file_has_changed(&name_map, &watcher->seen_name_map))
		watcher->retry_at = now;
	watcher->seen_name_map = name_map;

	/* Files that have changed since the last check may still be being written. */
	bool stable = !watcher->checked || !count_changed(files, watcher->seen);
	bool retry = watcher->retry_at && now >= watcher->retry_at;

	memcpy(watcher->seen, files, sizeof(files));
	if (!stable || (!retry && !count_changed(files, watcher->analysed)))
		return false;
	memcpy(watcher->analysed, files, sizeof(files));
	return analyse_routes(watcher);
}

msec_t fabric_watcher_due(const struct fabric_watcher *watcher)
{
	return watcher->fabric || !watcher->checked ? clock_now()
						    : watcher->checked + watcher->interval;
}

static msec_t run(struct job *job, msec_t now)
{
	struct fabric_watcher *watcher = (struct fabric_watcher *)job;
	bool has_result = watcher->fabric ? analyse_shift(watcher) : check_files(watcher, now);

	watcher->checked = clock_now();
	/* The job also returns to the loop before the shift, so that the watchdog sees it begin. */
	return has_result || watcher->fabric ? JOB_DONE : fabric_watcher_due(watcher);
}

static void note_progress(struct progress *progress, const char *task, uint64_t done,
			  uint64_t total)
{
	struct fabric_watcher *watcher =
		(void *)((char *)progress - offsetof(struct fabric_watcher, progress));

	(void)task, (void)done, (void)total;
	watcher->progressed = clock_now();
}

bool fabric_watcher_fits(const struct fabric_watcher *watcher, const struct settings *settings)
{
	return text_equal_or_both_null(watcher->paths[FILE_TOPOLOGY], settings->fabric_topology) &&
	       text_equal_or_both_null(watcher->paths[FILE_ROUTES], settings->fabric_routes) &&
	       text_equal_or_both_null(watcher->name_map, settings->fabric_name_map) &&
	       watcher->adaptive == settings->fabric_adaptive;
}

static char *copy_path(const char *path)
{
	return path ? xstrdup(path) : NULL;
}

struct fabric_watcher *fabric_watcher_new(const struct settings *settings)
{
	struct fabric_watcher *watcher = xcalloc(1, sizeof(*watcher));

	watcher->job.run = run;
	watcher->progress.report = note_progress;
	watcher->paths[FILE_TOPOLOGY] = xstrdup(settings->fabric_topology);
	watcher->paths[FILE_ROUTES] = copy_path(settings->fabric_routes);
	watcher->name_map = copy_path(settings->fabric_name_map);
	watcher->adaptive = settings->fabric_adaptive;
	watcher->result.status = FABRIC_PENDING;
	TEXT_COPY(watcher->result.reason, "the first analysis is under way");
	return watcher;
}

void fabric_watcher_free(struct fabric_watcher *watcher)
{
	fabric_figures_release(watcher->result.figures);
	fabric_free(watcher->fabric);
	free(watcher->paths[FILE_TOPOLOGY]);
	free(watcher->paths[FILE_ROUTES]);
	free(watcher->name_map);
	free(watcher);
}
