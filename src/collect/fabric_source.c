/* A fabric, from dumps of its topology and routes. */
#include <errno.h>
#include <inttypes.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"
#include "collect/source.h"
#include "fabric/watcher.h"

struct fabric_duty {
	struct host *host;
	int wakeup_fd;
	struct settings *settings; /* held, while they name a fabric */
	struct fabric_watcher *watcher;
	struct fabric_news news;
	msec_t alarm_at; /* until then, a fault may be only one file waiting for the other */
	struct health health;
};

#define ENTITY "fabric"

/* Only the first is sent. The other is a fact too so that it survives a restart. */
enum {
	FACT_UNDELIVERABLE,
	FACT_NO_DATA
};

static const struct alarm_key key = { .scope = SCOPE_FABRIC, .kind = ALARM_FABRIC };

static bool has_same_files(const struct settings *old, const struct settings *fresh)
{
	return fresh->fabric_topology && text_equal(old->fabric_topology, fresh->fabric_topology) &&
	       text_equal(old->fabric_routes, fresh->fabric_routes);
}

static void start(struct fabric_duty *duty, int wakeup_fd)
{
	const struct settings *settings = duty->settings;
	struct fabric_analysis *analysis = &duty->news.analysis;

	duty->watcher = fabric_watcher_start(settings->fabric_topology, settings->fabric_routes,
					     settings->link_interval, wakeup_fd);
	analysis->status = duty->watcher ? FABRIC_PENDING : FABRIC_FAILED;
	if (duty->watcher) {
		TEXT_COPY(analysis->reason, "the first analysis is under way");
		return;
	}
	TEXT_FORMAT(analysis->reason, "cannot start a thread: %s; reload to try again",
		    strerror(errno));
	log_error(ENTITY ": %s", analysis->reason);
}

static void *create(struct host *host, const struct saved_state *saved, struct loop *loop)
{
	(void)saved;
	return xcopy(&(struct fabric_duty){ .host = host, .wakeup_fd = loop->wakeup_fd }, 1,
		     sizeof(struct fabric_duty));
}

static void configure(void *self, struct settings *settings, msec_t now)
{
	struct fabric_duty *duty = self;
	struct settings *old = duty->settings;

	(void)now;
	if (duty->watcher && has_same_files(old, settings)) {
		fabric_watcher_set_interval(duty->watcher, settings->link_interval);
	} else {
		if (duty->watcher)
			fabric_watcher_stop(duty->watcher);
		fabric_figures_release(duty->news.analysis.figures);
		*duty = (struct fabric_duty){ .host = duty->host,
					      .wakeup_fd = duty->wakeup_fd,
					      .health.level = HEALTH_UNKNOWN };
	}
	duty->settings = settings->fabric_topology ? settings_hold(settings) : NULL;
	if (duty->settings && !duty->watcher)
		start(duty, duty->wakeup_fd);
	if (old)
		settings_release(old);
}

static bool take_news(struct fabric_duty *duty, msec_t now)
{
	const struct fabric_analysis *analysis = &duty->news.analysis, before = *analysis;

	if (!duty->watcher || !fabric_watcher_take(duty->watcher, &duty->news))
		return false;
	if (!duty->news.in_doubt)
		duty->alarm_at = 0;
	else if (!duty->alarm_at)
		duty->alarm_at = now + duty->settings->hold_down;
	if (analysis->status == FABRIC_PENDING || text_equal(analysis->reason, before.reason))
		return true;
	if (analysis->status == FABRIC_CURRENT)
		log_info(ENTITY ": analysed %u switches and %u hosts", analysis->figures->switches,
			 analysis->figures->hosts);
	else
		log_warning(ENTITY ": %s%s", analysis->reason,
			    analysis->status == FABRIC_STALE ? "; the last good figures stay" : "");
	return true;
}

static struct finding describe(const struct fabric_figures *figures)
{
	const struct fault_row *worst = figures->faults;
	uint64_t pairs = figures->delivered + figures->undeliverable + figures->no_data;
	struct finding finding =
		figures->undeliverable
			? finding_of(&key, HEALTH_CRITICAL, ENTITY,
				     ENTITY ": %" PRIu64 " of %" PRIu64
					    " host pairs are undeliverable, such as %" PRIu64
					    " to %s: %s; check the subnet manager",
				     figures->undeliverable, pairs, worst->pairs,
				     worst->destination->name, worst->text)
			: finding_of(&key, HEALTH_OK, ENTITY,
				     ENTITY ": none of the %" PRIu64
					    " host pairs is undeliverable any more",
				     pairs);

	finding.facts[FACT_UNDELIVERABLE] = (uint32_t)figures->undeliverable;
	finding.facts[FACT_NO_DATA] = (uint32_t)figures->no_data;
	return finding;
}

static void judge(struct fabric_duty *duty, struct alarms *alarms, struct moment now)
{
	const struct fabric_analysis *analysis = &duty->news.analysis;
	const struct alarm *active = alarms_keep(alarms, &key);
	struct health doubt = { HEALTH_UNKNOWN, "" };

	if (analysis->figures && analysis->status != FABRIC_STALE) {
		struct finding finding = describe(analysis->figures);

		if (finding.severity == HEALTH_OK) {
			/* Files that say less than before may just have lost sight of the fault. */
			if (active &&
			    finding.facts[FACT_NO_DATA] <= active->finding.facts[FACT_NO_DATA])
				alarms_clear(alarms, &finding, now);
		} else if (active || now.monotonic >= duty->alarm_at) {
			alarms_raise(alarms, &finding, now);
		} else {
			TEXT_COPY(doubt.reason, finding.text);
		}
	}
	if (analysis->status != FABRIC_CURRENT)
		TEXT_FORMAT(doubt.reason, ENTITY ": %s", analysis->reason);
	duty->health = *doubt.reason ? doubt : (struct health){ HEALTH_OK, "" };
	alarms_worsen(alarms, SCOPE_FABRIC, 0, &duty->health);
}

static void run(void *self, struct loop *loop)
{
	struct fabric_duty *duty = self;
	struct host *host = duty->host;
	struct moment now = loop->schedule.now;

	if (take_news(duty, now.monotonic))
		host_changed(host, false);
	if (duty->settings && settings_enable(duty->settings, ALARM_FABRIC))
		judge(duty, host_alarms(host), now);
	else
		duty->health = (struct health){ HEALTH_NOT_MONITORED, "" };
	alarms_sweep(host_alarms(host), SCOPE_FABRIC, 0, ENTITY, now);
	schedule_reached(&loop->schedule, duty->alarm_at);
}

static void report(void *self, struct snapshot *snapshot)
{
	const struct fabric_duty *duty = self;

	if (!duty->settings)
		return;
	snapshot->fabric = duty->news.analysis;
	snapshot->fabric.health = duty->health.level;
	fabric_figures_hold(snapshot->fabric.figures);
	health_worsen(&snapshot->health, duty->health.level, duty->health.reason);
}

const struct source fabric_source = {
	.create = create,
	.configure = configure,
	.run = run,
	.report = report,
};
