/*
 * The fabric, from dumps of its topology and routes. Jobs do the I/O (fabric/watcher.h,
 * counter_follower.h, cabling_store.h), and rules check their results (health/fabric/rules.h).
 */
#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"
#include "base/watchdog.h"
#include "collect/cabling_store.h"
#include "collect/counter_follower.h"
#include "collect/source.h"
#include "fabric/watcher.h"
#include "health/fabric/rules.h"

struct fabric_state {
	struct host *host;
	struct loop *loop;
	const struct settings *settings;
	struct pool *pool;
	struct fabric_watcher *watcher; /* in the pool; NULL unless the settings name a fabric */
	struct watchdog watchdog;
	struct fabric_analysis analysis; /* the loop's copy of the watcher's result */
	struct counter_follower follower;
	struct cabling_store store;
	struct fabric_rules rules;
	struct health health;
};

static void *create(struct host *host, const struct saved_state *saved, struct loop *loop)
{
	struct fabric_state *state = xcalloc(1, sizeof(*state));

	(void)saved;
	state->host = host;
	state->loop = loop;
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
	state->rules.cables_checked = false;
	if (!state->store.path)
		cabling_store_open(&state->store, settings->state_dir,
				   &state->rules.cables.cabling);
	if (watcher && fabric_watcher_fits(watcher, settings)) {
		if (recalled)
			take_result(state);
		return;
	}
	if (recalled)
		fabric_watcher_free(watcher);
	state->watcher = NULL;
	set_analysis(state, &(struct fabric_analysis){ .status = FABRIC_OFF });
	if (settings->fabric_topology) {
		state->watcher = fabric_watcher_new(settings);
		take_result(state);
	}
}

static void report_hang(struct fabric_state *state)
{
	struct fabric_watcher *watcher = state->watcher;
	struct fabric_analysis analysis = state->analysis;
	struct error error;

	fail(&error, "reading %s", watcher->paths[FILE_TOPOLOGY]);
	if (watcher->name_map)
		TEXT_APPEND(error.text, " or %s", watcher->name_map);
	if (watcher->paths[FILE_ROUTES])
		TEXT_APPEND(error.text, " or %s", watcher->paths[FILE_ROUTES]);
	TEXT_APPEND(error.text, " hangs; check their file system");
	fabric_analysis_fail(&analysis, error.text);
	set_analysis(state, &analysis);
	/* Even if the files are unchanged, it must come back to end this status. */
	if (pool_recall(state->pool, &watcher->job))
		take_result(state);
}

/* The analysis together with the follower's counters. The copy takes no references. */
static struct fabric_analysis with_counters(const struct fabric_state *state)
{
	struct fabric_analysis analysis = state->analysis;

	analysis.has_counters = state->follower.job;
	analysis.counters = state->follower.counters;
	TEXT_COPY(analysis.counters_reason, state->follower.problem);
	return analysis;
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
		if (watchdog_expired(
			    &state->watchdog,
			    job_busy_since(&state->watcher->job, state->watcher->progressed),
			    &loop->schedule))
			report_hang(state);
	}
	if (counter_follower_run(&state->follower, state->settings->fabric_counters,
				 state->settings->link_interval, loop))
		host_changed(state->host, false);

	struct fabric_analysis analysis = with_counters(state);

	state->health = fabric_check(&state->rules, &analysis, host_alarms(state->host),
				     state->settings, &loop->schedule);
	cabling_store_run(&state->store, &state->rules.cables.cabling, &state->rules.cables.unsaved,
			  loop);
	if (state->health.level != before)
		host_changed(state->host, false);
}

static void report(void *self, struct snapshot *snapshot)
{
	const struct fabric_state *state = self;

	if (!state->watcher)
		return;
	snapshot->fabric = with_counters(state);
	snapshot->fabric.health = state->health.level;
	snapshot->fabric.unknown = state->rules.unknown;
	fabric_analysis_hold(&snapshot->fabric);
	health_worsen(&snapshot->health, state->health.level, state->health.reason);
}

static bool forget(void *self, const char *name, struct moment now)
{
	struct fabric_state *state = self;

	return fabric_forget(&state->rules, host_alarms(state->host), name, now);
}

static bool stop(void *self, msec_t deadline)
{
	struct fabric_state *state = self;

	cabling_store_close(&state->store, &state->rules.cables.cabling,
			    state->rules.cables.unsaved, state->loop, deadline);
	return true;
}

const struct source fabric_source = {
	.create = create,
	.configure = configure,
	.run = run,
	.report = report,
	.forget = forget,
	.stop = stop,
};
