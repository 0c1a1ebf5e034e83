/*
 * The fabric, from dumps of its topology and routes. This is the smallest source, and the one to
 * copy: a job does the I/O (fabric/watcher.h), and rules check its result (health/fabric/rules.h).
 */
#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"
#include "base/watchdog.h"
#include "collect/source.h"
#include "fabric/watcher.h"
#include "health/fabric/rules.h"

struct fabric_state {
	struct host *host;
	const struct settings *settings;
	struct pool *pool;
	struct fabric_watcher *watcher; /* in the pool; NULL unless the settings name a fabric */
	struct watchdog watchdog;
	struct fabric_analysis analysis; /* the loop's copy of the watcher's result */
	struct health health;
};

static void *create(struct host *host, const struct saved_state *saved, struct loop *loop)
{
	struct fabric_state *state = xcalloc(1, sizeof(*state));

	(void)saved;
	state->host = host;
	state->pool = pool_create("fabric", loop);
	return state;
}

static void set_analysis(struct fabric_state *state, const struct fabric_analysis *analysis)
{
	bool differs = !text_equal(analysis->reason, state->analysis.reason);

	if (differs && analysis->status == FABRIC_CURRENT)
		log_info("fabric: analysed %u switches and %u hosts", analysis->figures->switches,
			 analysis->figures->hosts);
	else if (differs && analysis->status > FABRIC_CURRENT)
		log_warning("fabric: %s%s", analysis->reason,
			    analysis->status == FABRIC_STALE ? "; the last good figures stay" : "");
	fabric_figures_hold(analysis->figures);
	fabric_figures_release(state->analysis.figures);
	state->analysis = *analysis;
	host_changed(state->host, false);
}

/* For a watcher that is out of the pool: copies its result, and submits it again. */
static void take_result(struct fabric_state *state)
{
	struct fabric_watcher *watcher = state->watcher;

	set_analysis(state, &watcher->result);
	watcher->interval = state->settings->link_interval;
	pool_submit(state->pool, &watcher->job, fabric_watcher_due(watcher));
}

static void configure(void *self, struct settings *settings, msec_t now)
{
	struct fabric_state *state = self;
	struct fabric_watcher *watcher = state->watcher;
	/* If it is running, run() gets it later, and then resubmits or frees it. */
	bool recalled = watcher && pool_recall(state->pool, &watcher->job);

	(void)now;
	state->settings = settings;
	if (watcher && settings->fabric_topology &&
	    text_equal(watcher->paths[FILE_TOPOLOGY], settings->fabric_topology) &&
	    text_equal(watcher->paths[FILE_ROUTES], settings->fabric_routes)) {
		if (recalled)
			take_result(state);
		return;
	}
	if (recalled)
		fabric_watcher_free(watcher);
	state->watcher = NULL;
	set_analysis(state, &(struct fabric_analysis){ .status = FABRIC_OFF });
	if (settings->fabric_topology) {
		state->watcher =
			fabric_watcher_new(settings->fabric_topology, settings->fabric_routes);
		take_result(state);
	}
}

static void report_hang(struct fabric_state *state)
{
	struct fabric_watcher *watcher = state->watcher;
	struct fabric_analysis analysis = state->analysis;
	struct error error;

	fail(&error, "reading %s or %s hangs; check their file system",
	     watcher->paths[FILE_TOPOLOGY], watcher->paths[FILE_ROUTES]);
	fabric_analysis_fail(&analysis, error.text);
	set_analysis(state, &analysis);
	/* Even if the files are unchanged, it must come back to end this status. */
	if (pool_recall(state->pool, &watcher->job))
		take_result(state);
}

static void run(void *self, struct loop *loop)
{
	struct fabric_state *state = self;
	enum health_level before = state->health.level;

	for (struct job *job; (job = pool_collect(state->pool));) {
		if ((struct fabric_watcher *)job == state->watcher)
			take_result(state);
		else
			fabric_watcher_free((struct fabric_watcher *)job);
	}
	if (state->watcher) {
		pool_run(state->pool, loop);
		if (watchdog_expired(&state->watchdog, fabric_watcher_busy_since(state->watcher),
				     &loop->schedule))
			report_hang(state);
	}
	state->health = fabric_check(&state->analysis, host_alarms(state->host), state->settings,
				     &loop->schedule);
	if (state->health.level != before)
		host_changed(state->host, false);
}

static void report(void *self, struct snapshot *snapshot)
{
	const struct fabric_state *state = self;

	if (!state->watcher)
		return;
	snapshot->fabric = state->analysis;
	snapshot->fabric.health = state->health.level;
	fabric_figures_hold(snapshot->fabric.figures);
	health_worsen(&snapshot->health, state->health.level, state->health.reason);
}

const struct source fabric_source = {
	.create = create,
	.configure = configure,
	.run = run,
	.report = report,
};
