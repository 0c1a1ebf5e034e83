/*
 * Pause, bit errors and why a link is down, from the netdevs' drivers. Each call holds the host's
 * rtnl lock, so one round of calls runs at a time, on the clock and never for a request.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/watchdog.h"
#include "collect/netdev_list.h"
#include "collect/source.h"
#include "ethtool/requests.h"
#include "ethtool/round.h"
#include "health/ethernet/names.h"

/*
 * After a call, a netdev is not asked again for the call's duration times this factor times the
 * number of netdevs. So all calls together hold the lock for about a tenth of the time at most.
 */
#define BACKOFF_FACTOR 10
/* The longest backoff, and the wait of a netdev that has none of the counters that we want. */
#define LONGEST_WAIT (5 * MINUTES)
/* rdmaPortDown waits this long for the driver's reason. */
#define DOWN_REASON_WAIT 50
/*
 * If one call hangs, we still ask the other netdevs. If a second hangs too, we assume that the rtnl
 * lock is stuck, and ask no more until one of them returns.
 */
#define MAX_HUNG 2

struct ethtool_state {
	struct host *host;
	const struct settings *settings;
	bool is_capture;
	struct pool *pool;
	struct counter_reading wanted; /* made for the first round after a change of settings */

	struct netdev_list list;
	size_t netdev_count;
	uint64_t listed_revision;
	msec_t listed_at, retried_at;
	msec_t next_round; /* 0 if nothing is to be asked */

	struct ethtool_round *round; /* in the pool, and not known to hang */
	struct watchdog watchdog;
	size_t hung_count; /* further rounds in the pool */
};

static void check_port(void *self, const struct port_view *view, struct check *check)
{
	struct ethtool_state *state = self;
	struct polled_port *port = netdev_list_port(&state->list, view->index);

	if (port)
		ethernet_check(&port->rules, port->set, view, check);
}

static void repaired(void *self, const struct device_view *device, const struct port_view *view,
		     struct check *check)
{
	struct ethtool_state *state = self;
	struct polled_port *port = view ? netdev_list_port(&state->list, view->index) : NULL;

	(void)device;
	if (port)
		ethernet_repaired(port->rules, port->set, check);
}

static void *create(struct host *host, const struct saved_state *saved, struct loop *loop)
{
	struct ethtool_state *state = xcalloc(1, sizeof(*state));

	(void)saved;
	state->host = host;
	state->pool = pool_create("ethtool", loop);
	host_add_rules(host, (struct host_visitor){
				     .port = check_port, .repaired = repaired, .context = state });
	return state;
}

static void configure(void *self, struct settings *settings, msec_t now)
{
	struct ethtool_state *state = self;

	(void)now;
	/* A reload can't change the root. */
	if (!state->settings)
		state->is_capture = tree_is_capture(settings->sysfs);
	state->settings = settings;
	free(state->wanted.files);
	state->wanted = (struct counter_reading){ 0 };
	state->listed_at = state->retried_at = 0;
	for (size_t i = 0; i < state->list.count; i++) {
		struct polled_port *port = &state->list.ports[i];

		ethernet_rules_outdate(port->rules);
		for (size_t at = 0; at < port->set.count; at++) {
			struct polled_netdev *netdev = polled_netdev_at(port, at);

			netdev->due =
				netdev->due ? netdev->last_asked + settings->sample_interval : 0;
		}
	}
}

static void recheck(struct ethtool_state *state, const struct polled_port *port)
{
	host_recheck(state->host, port->index / PORTS_PER_INDEX);
}

static void set_unreadable(struct ethtool_state *state, const struct polled_port *port,
			   struct watched_netdev *netdev, const char *why)
{
	if (!netdev->is_unreadable)
		log_warning("%s: ethtool's counters can't be read: %s", netdev->row.id.name, why);
	netdev_suspend(netdev);
	netdev->is_unreadable = true;
	recheck(state, port);
}

/* A whole number of sample intervals, so that the netdevs stay in one round. */
static msec_t wait_after(const struct ethtool_state *state, const struct netdev_request *request)
{
	const struct netdev_reading *reading = &request->reading;
	bool is_useless =
		request->wants_counters && !reading->error && !reading->counters.file_count;
	msec_t interval = state->settings->sample_interval;
	msec_t backoff = request->took * BACKOFF_FACTOR * (msec_t)state->netdev_count;

	return MAX(roundup(is_useless ? LONGEST_WAIT : MIN(backoff, LONGEST_WAIT), interval),
		   interval);
}

static void tell_down_reason(struct ethtool_state *state, const struct polled_port *port,
			     msec_t awaited_until)
{
	struct down_reason reason = { .awaited_until = awaited_until };

	for (size_t at = 0; at < port->set.count && port->is_down && !reason.text; at++)
		reason.text = polled_netdev_at(port, at)->down_reason;
	host_set_down_reason(state->host, port->index, reason);
}

static void take_result(struct ethtool_state *state, const struct ethtool_round *round,
			const struct netdev_request *request)
{
	struct polled_port *port = netdev_list_port(&state->list, request->port_index);
	struct polled_netdev *netdev = port ? polled_port_find(port, &request->netdev) : NULL;
	int error = request->reading.error;

	if (!netdev)
		return;
	if (request->wants_down_reason && port->is_down) {
		netdev->down_reason = request->down_reason;
		netdev->awaits_down_reason = false;
		tell_down_reason(state, port, 0);
	}
	if (!request->wants_counters) {
		netdev->down_reason_due = round->began + wait_after(state, request);
		return;
	}
	netdev->last_asked = round->began;
	netdev->due = round->began + wait_after(state, request);
	netdev->watched.is_unreadable &= error && error != ENODEV;
	/* A netdev that was renamed or removed is no fault, and the tree will soon say so too. */
	if (error == ENODEV || !port->is_present)
		netdev_suspend(&netdev->watched);
	else if (error)
		set_unreadable(state, port, &netdev->watched, strerror(error));
	else
		netdev_observe(&netdev->watched, &request->reading, netdev->link);
	recheck(state, port);
}

static void take_results(struct ethtool_state *state, struct ethtool_round *round)
{
	for (size_t done = round->done; round->taken < done; round->taken++)
		take_result(state, round, &round->requests[round->taken]);
}

/* Marks the netdev of a request as hanging in that round, or no longer. */
static void set_hanging(struct ethtool_state *state, const struct netdev_request *request,
			const struct ethtool_round *round, bool hangs)
{
	struct polled_port *port = netdev_list_port(&state->list, request->port_index);
	struct polled_netdev *netdev = port ? polled_port_find(port, &request->netdev) : NULL;

	if (netdev && hangs) {
		netdev->hangs_in = round;
		set_unreadable(state, port, &netdev->watched, "the call hangs");
	} else if (netdev && netdev->hangs_in == round) {
		netdev->hangs_in = NULL;
	}
}

static void finish_round(struct ethtool_state *state, struct ethtool_round *round)
{
	if (round == state->round)
		state->round = NULL;
	else
		state->hung_count--;
	take_results(state, round);
	for (size_t i = 0; i < round->count; i++)
		set_hanging(state, &round->requests[i], round, false);
	ethtool_round_free(round);
}

/* It stays in the pool until its call returns. What it had not begun goes to the next round. */
static void abandon_round(struct ethtool_state *state)
{
	struct ethtool_round *round = state->round;

	round->cut_short = true;
	take_results(state, round);
	if (round->taken < round->count)
		set_hanging(state, &round->requests[round->taken], round, true);
	state->round = NULL;
	state->hung_count++;
}

/* A link that has just gone down is asked for its reason before any counters are read. */
static void follow_link(struct ethtool_state *state, struct polled_port *port, msec_t now)
{
	bool awaits = false;

	port->was_down = port->is_down;
	for (size_t at = 0; at < port->set.count; at++) {
		struct polled_netdev *netdev = polled_netdev_at(port, at);

		netdev->down_reason = NULL;
		netdev->awaits_down_reason = port->is_down && now >= netdev->down_reason_due;
		awaits |= netdev->awaits_down_reason;
	}
	if (awaits && state->round)
		state->round->cut_short = true;
	tell_down_reason(state, port, awaits && !state->hung_count ? now + DOWN_REASON_WAIT : 0);
}

/* When to ask it next; 0 for not at all. A device that is stuck would hang the call too. */
static msec_t due_of(const struct polled_port *port, const struct polled_netdev *netdev, msec_t now)
{
	if (!port->is_present || netdev->hangs_in)
		return 0;
	return netdev->awaits_down_reason || !netdev->due ? now : netdev->due;
}

static void plan(struct ethtool_state *state, msec_t now)
{
	state->next_round = 0;
	state->netdev_count = 0;
	for (size_t i = 0; i < state->list.count; i++) {
		struct polled_port *port = &state->list.ports[i];

		if (port->is_down != port->was_down)
			follow_link(state, port, now);
		state->netdev_count += port->set.count;
		for (size_t at = 0; at < port->set.count; at++) {
			struct polled_netdev *netdev = polled_netdev_at(port, at);

			if (!port->is_present)
				netdev_suspend(&netdev->watched);
			else if (state->hung_count < MAX_HUNG)
				state->next_round =
					clock_earlier(state->next_round, due_of(port, netdev, now));
			else if (!netdev->watched.is_unreadable)
				set_unreadable(state, port, &netdev->watched, "other calls hang");
		}
	}
}

static void update_list(struct ethtool_state *state, msec_t now)
{
	bool retry = !state->retried_at || now - state->retried_at >= LONGEST_WAIT;

	netdev_list_update(&state->list, state->host, retry);
	state->listed_revision = host_report_revision(state->host);
	state->listed_at = now;
	if (retry)
		state->retried_at = now;
}

static void add_requests(struct ethtool_state *state, struct ethtool_round *round,
			 bool only_down_reasons)
{
	for (size_t i = 0; i < state->list.count; i++) {
		const struct polled_port *port = &state->list.ports[i];

		for (size_t at = 0; at < port->set.count; at++) {
			const struct polled_netdev *netdev = polled_netdev_at(port, at);
			msec_t due = due_of(port, netdev, round->began);

			if (due && due <= round->began &&
			    netdev->awaits_down_reason == only_down_reasons)
				*ARRAY_APPEND(round->requests, round->count) =
					(struct netdev_request){
						.port_index = port->index,
						.netdev = netdev->watched.row.id,
						.is_ethernet = port->is_ethernet,
						.wants_counters = !only_down_reasons,
						.wants_down_reason = port->is_down,
					};
		}
	}
}

static void start_round(struct ethtool_state *state, msec_t now)
{
	if (!state->wanted.files)
		state->wanted = wanted_counters(state->settings);
	struct ethtool_round *round = ethtool_round_new(state->settings->sysfs, &state->wanted);

	round->began = now;
	round->busy_since = now;
	add_requests(state, round, true);
	if (!round->count)
		add_requests(state, round, false);
	state->round = round;
	pool_submit(state->pool, &round->job, now);
}

static void run(void *self, struct loop *loop)
{
	struct ethtool_state *state = self;
	struct schedule *schedule = &loop->schedule;
	msec_t now = schedule->now.monotonic;

	if (state->is_capture)
		return;
	struct job *job = pool_collect(state->pool);
	bool hangs = state->round &&
		     watchdog_expired(&state->watchdog, state->round->busy_since, schedule);

	/*
	 * A port's interfaces can change without a new revision, so the list is also renewed after
	 * a sample-interval. That is not urgent, so it waits for a turn that happens anyway.
	 */
	if (job || hangs || state->listed_revision != host_report_revision(state->host) ||
	    !state->listed_at || now - state->listed_at >= state->settings->sample_interval) {
		update_list(state, now);
		if (hangs)
			abandon_round(state);
		for (; job; job = pool_collect(state->pool))
			finish_round(state, (struct ethtool_round *)job);
		plan(state, now);
	}
	if (!state->round && schedule_reached(schedule, state->next_round)) {
		start_round(state, now);
		/* It can't have expired yet; this asks for the turn in which it might. */
		watchdog_expired(&state->watchdog, now, schedule);
	}
	if (state->round || state->hung_count)
		pool_run(state->pool, loop);
}

static void report(void *self, struct snapshot *snapshot)
{
	const struct ethtool_state *state = self;

	for (size_t i = 0; i < state->list.count; i++)
		for (size_t at = 0; at < state->list.ports[i].set.count; at++)
			netdev_report(state->list.ports[i].set.netdevs[at], snapshot);
}

const struct source ethtool_source = {
	.create = create,
	.configure = configure,
	.run = run,
	.report = report,
};
