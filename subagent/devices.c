#include "devices.h"

#include <errno.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"
#include "roster.h"
#include "sysfs/discovery.h"

#define IDENTITY_INTERVAL (5 * MINUTES)
/* A port's state follows its netdev's within 100 ms, and nothing tells when it has. */
#define FOLLOW_FOR 200
#define FOLLOW_STEP 10
/* How often a pass that hasn't ended is looked at. */
#define WATCH_STEP 100
/* Among more devices than this, a sample can wait its turn for longer than a link check should. */
#define CROWD 32

struct scan {
	struct job job; /* first, so that a job leads to its scan */
	struct discovery discovery;
	enum read_level running, wanted; /* up to READ_SAMPLE, a quick look will do */
	bool changed;
	bool owes_refresh, serves_refresh;
};

struct devices {
	struct roster roster;
	struct pool *pool;
	struct scan scan;
	bool refilter;
	int last_scan_error;
	bool warned_of_starving;
	msec_t link_at, sample_at, identity_at, follow_at;
	msec_t ran_at, thawed_at;
	uint64_t read_errors;
};

static bool run_scan(struct job *job)
{
	struct scan *scan = (struct scan *)job;

	scan->changed = discovery_update(&scan->discovery, scan->running <= READ_SAMPLE);
	return scan->changed;
}

static void end_patrol(struct devices *devices)
{
	msec_t next_round = pool_end_patrol(devices->pool);

	if (next_round)
		devices->link_at = next_round;
}

static void want_all(struct devices *devices, enum read_level level)
{
	devices->scan.wanted = MAX(devices->scan.wanted, level);
	for (size_t i = 0; i < devices->roster.count; i++)
		slot_want(devices->roster.slots[i], level);
}

struct devices *devices_create(struct host *host, struct settings *settings, int wakeup_fd,
			       msec_t now)
{
	struct devices *devices = xcalloc(1, sizeof(*devices));

	devices->roster.host = host;
	devices->pool = pool_create(wakeup_fd);
	devices->scan.job.run = run_scan;
	discovery_init(&devices->scan.discovery, settings->sysfs);
	devices->identity_at = now + IDENTITY_INTERVAL;
	devices->link_at = devices->sample_at = INT64_MAX;
	devices_configure(devices, settings, now);
	return devices;
}

void devices_configure(struct devices *devices, struct settings *settings, msec_t now)
{
	end_patrol(devices);
	devices->roster.settings = settings;
	budget_set(&devices->roster.budget, settings->descriptor_budget);
	devices->link_at = MIN(devices->link_at, now + settings->link_interval);
	devices->sample_at = MIN(devices->sample_at, now + settings->sample_interval);
	devices->refilter = devices->roster.unsettled = true;
	devices->scan.wanted = READ_IDENTITY;
}

static void take_scan(struct devices *devices)
{
	struct scan *scan = &devices->scan;
	const struct discovery *found = &scan->discovery;
	bool listed = !found->error || found->error == ENOENT;

	scan->running = READ_NONE;
	scan->owes_refresh &= !scan->serves_refresh;
	if (!scan->changed && !devices->refilter)
		return;
	if (found->error == ENOENT && devices->last_scan_error != ENOENT)
		log_info("there is no %s; devices will appear when their driver loads",
			 found->folder);
	else if (found->error && found->error != devices->last_scan_error)
		log_warning("cannot list %s: %s; the devices known so far stay", found->folder,
			    strerror(found->error));
	devices->last_scan_error = found->error;
	host_set_discoverable(devices->roster.host, listed);
	if (!listed)
		return;
	roster_update(&devices->roster, &found->names);
	if (devices->refilter)
		for (size_t i = 0; i < devices->roster.count; i++)
			slot_want(devices->roster.slots[i], READ_IDENTITY);
	devices->refilter = false;
}

static void note_ports(struct slot *slot, const struct device_reading *reading)
{
	uint64_t states = 0;

	slot->interface_count = 0;
	for (size_t i = 0; i < reading->port_count; i++) {
		const struct port_reading *port = reading->ports[i];

		states = states * 257 + port->link.state;
		if (port->info.if_index && slot->interface_count < COUNT_OF(slot->interfaces))
			slot->interfaces[slot->interface_count++] = port->info.if_index;
	}
	/* With its state a port's counters, GID and netdev may have changed too. */
	if (states != slot->link_states && reading->level != READ_IDENTITY)
		slot_want(slot, READ_IDENTITY);
	slot->link_states = states;
}

static void take_reading(struct devices *devices, struct slot *slot, struct moment now)
{
	struct roster *roster = &devices->roster;
	const struct device_reading *reading = reader_reading(slot->reader);
	bool was_stuck = slot->stuck;

	devices->read_errors += reader_errors(slot->reader);
	slot->owes_refresh &= !slot->serves_refresh;
	slot->doubted &= slot->wanted == READ_IDENTITY;
	slot->may_be_overtaken |= slot->running > READ_LINK;
	slot->running = READ_NONE;
	slot->stuck = false;
	if (!slot->listed) {
		roster_drop(roster, slot);
	} else if (was_stuck) {
		/* Its reading is old, and a link check can't show that it is well. */
		slot_want(slot, READ_IDENTITY);
		slot->may_be_overtaken = false;
	} else if (!reading->level) {
		if (!devices->warned_of_starving)
			log_warning(
				"out of file descriptors; values are not fresh until there are some");
		devices->warned_of_starving = true;
		slot->arriving = slot->guessed = false;
	} else if (reading->status == DEVICE_GONE) {
		if (slot->index)
			devices->scan.wanted = READ_IDENTITY;
		roster_release(roster, slot);
	} else {
		slot->reading = reading;
		slot->guessed = false;
		note_ports(slot, reading);
		if (slot->index && !host_recognizes(roster->host, slot->index, &reading->info))
			roster_release(roster, slot);
		if (slot->index)
			host_observe(roster->host, slot->index, reading, slot->periodic, now);
		else
			roster_arrive(roster, slot);
	}
}

static void want_what_is_due(struct devices *devices, msec_t now)
{
	const struct settings *settings = devices->roster.settings;

	if (clock_is_due(&devices->link_at, settings->link_interval, now)) {
		want_all(devices, READ_LINK);
		for (size_t i = 0; i < devices->roster.count; i++)
			devices->roster.slots[i]->link_due = true;
	}
	if (clock_is_due(&devices->sample_at, settings->sample_interval, now)) {
		want_all(devices, clock_is_due(&devices->identity_at, IDENTITY_INTERVAL, now)
					  ? READ_IDENTITY
					  : READ_RESCAN);
		for (size_t i = 0; i < devices->roster.count; i++)
			devices->roster.slots[i]->wants_periodic = true;
	}
	if (!devices->follow_at || now < devices->follow_at)
		return;
	devices->follow_at = 0;
	for (size_t i = 0; i < devices->roster.count; i++) {
		struct slot *slot = devices->roster.slots[i];

		if (!slot->follow_until)
			continue;
		/* The news may also have been that the netdev has a new name. */
		slot_want(slot, now < slot->follow_until ? READ_LINK : READ_IDENTITY);
		if (now < slot->follow_until)
			devices->follow_at = now + FOLLOW_STEP;
		else
			slot->follow_until = 0;
	}
}

/* Returns whether the slot has a pass to watch. */
static bool tend_slot(struct devices *devices, struct slot *slot, struct moment now)
{
	msec_t blocked =
		MIN(slot_blocked_for(slot, now.monotonic), now.monotonic - devices->thawed_at);

	if (slot_is_late(slot, now.monotonic))
		slot->owes_refresh = false;
	if (blocked >= STUCK_AFTER && slot->index && !slot->stuck) {
		slot->stuck = true;
		host_observe_stuck(devices->roster.host, slot->index, now);
	}
	slot_begin(slot, devices->pool, devices->roster.settings, devices->roster.count > CROWD);
	return slot->running && !slot->stuck;
}

static void tend_scan(struct devices *devices)
{
	struct scan *scan = &devices->scan;

	if (scan->running || !scan->wanted)
		return;
	scan->running = scan->wanted;
	scan->wanted = READ_NONE;
	scan->serves_refresh = scan->owes_refresh;
	pool_submit(devices->pool, &scan->job, true);
}

/* Whether all that is to be done is a link check, which nobody needs unless it finds a change. */
static bool is_routine(const struct devices *devices)
{
	const struct roster *roster = &devices->roster;

	for (size_t i = 0; i < roster->count; i++) {
		const struct slot *slot = roster->slots[i];

		if (slot->running || slot->wanted != READ_LINK || slot->arriving)
			return false;
	}
	return !devices->scan.running && devices->scan.wanted == READ_LINK && !devices->follow_at &&
	       !roster->unsettled && host_is_calm(roster->host);
}

msec_t devices_run(struct devices *devices, struct moment now)
{
	struct roster *roster = &devices->roster;
	struct scan *scan = &devices->scan;
	bool watching = false;

	if (now.monotonic - devices->ran_at >= FROZEN_AFTER)
		devices->thawed_at = now.monotonic;
	devices->ran_at = now.monotonic;
	end_patrol(devices);
	for (struct job *job; (job = pool_collect(devices->pool));) {
		if (job == &scan->job)
			take_scan(devices);
		else
			take_reading(devices, (struct slot *)job, now);
	}
	/* A name that has left may come back as another, so all must be in before one is gone. */
	bool scanned = !scan->running && scan->wanted <= READ_LINK && !devices->refilter;

	if (roster_admit(roster, now) && roster->unsettled && scanned &&
	    !roster_is_guessing(roster)) {
		roster->unsettled = false;
		host_reconcile(roster->host, now);
	}

	want_what_is_due(devices, now.monotonic);
	bool routine = is_routine(devices);
	struct patrol patrol = { devices->link_at, roster->settings->link_interval,
				 devices->sample_at };

	for (size_t i = 0; i < roster->count; i++)
		watching |= tend_slot(devices, roster->slots[i], now);
	tend_scan(devices);
	if (routine && pool_begin_patrol(devices->pool, patrol, now.monotonic))
		return patrol.until;

	const msec_t times[] = { devices->sample_at, devices->follow_at,
				 pool_tend(devices->pool, now.monotonic),
				 watching ? now.monotonic + WATCH_STEP : 0 };
	msec_t next = devices->link_at;

	for (size_t i = 0; i < COUNT_OF(times); i++)
		next = clock_earlier(next, times[i]);
	return next;
}

int devices_timer(const struct devices *devices)
{
	return pool_patrol_timer(devices->pool);
}

static bool concerns(const struct kernel_events *news, const struct slot *slot)
{
	for (size_t i = 0; i < news->interface_count; i++)
		for (size_t at = 0; at < slot->interface_count; at++)
			if (news->interfaces[i] == slot->interfaces[at])
				return true;
	return news->overflowed;
}

void devices_hear(struct devices *devices, const struct kernel_events *news, msec_t now)
{
	/* A uevent can come for a name that polling has already found half built. */
	if (news->devices || news->identities || news->overflowed)
		want_all(devices, news->devices || news->identities ? READ_IDENTITY : READ_LINK);
	for (size_t i = 0; i < devices->roster.count; i++) {
		struct slot *slot = devices->roster.slots[i];

		if (!slot->interface_count || !concerns(news, slot))
			continue;
		slot->follow_until = now + FOLLOW_FOR;
		if (!devices->follow_at)
			devices->follow_at = now;
	}
}

void devices_refresh(struct devices *devices, msec_t now)
{
	want_all(devices, READ_SAMPLE);
	devices->scan.serves_refresh = false;
	devices->scan.owes_refresh = !devices->scan.running || !devices->scan.job.started ||
				     now - devices->scan.job.started < LATE_AFTER;
	for (size_t i = 0; i < devices->roster.count; i++) {
		struct slot *slot = devices->roster.slots[i];

		slot->owes_refresh = slot->listed && !slot->stuck;
		slot->serves_refresh = false;
	}
}

bool devices_refreshed(const struct devices *devices)
{
	for (size_t i = 0; i < devices->roster.count; i++)
		if (devices->roster.slots[i]->owes_refresh || devices->roster.slots[i]->arriving)
			return false;
	return !devices->scan.owes_refresh;
}

uint64_t devices_read_errors(const struct devices *devices)
{
	return devices->read_errors;
}
