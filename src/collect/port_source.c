/* The RDMA devices and their ports, from sysfs. */
#include <errno.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"
#include "collect/device_list.h"
#include "collect/source.h"
#include "sysfs/discovery.h"
#include "sysfs/netlink.h"

/* A port's state follows its netdev's within 100 ms, and nothing tells when it has. */
#define FOLLOW_FOR 200
/* By then the devices have been read, and a rule that fits none of them is likely a typo. */
#define RULE_REVIEW_DELAY (2 * SECONDS)

struct ports {
	struct poller scan; /* of the names in class/infiniband; first, so that it leads here */
	struct discovery discovery;
	bool names_changed; /* in the last scan */
	int scan_error;	    /* of the last scan that was taken in */
	bool reconfigured;  /* and the devices haven't been chosen by the new settings yet */

	struct pool *pool;
	struct device_list devices;
	int uevents, link_events; /* netlink sockets, or -1 */
	msec_t review_rules_at;
	uint64_t read_errors;
	bool warned_of_descriptors;
};

static bool scan(struct poller *poller, enum read_level level)
{
	struct ports *ports = (struct ports *)poller;

	(void)level;
	return ports->names_changed = discovery_update(&ports->discovery);
}

static void *create(struct host *host, const struct saved_state *saved, struct loop *loop)
{
	struct ports *ports = xcalloc(1, sizeof(*ports));
	msec_t now = loop->schedule.now.monotonic;

	(void)saved;
	ports->pool = pool_create("reader", loop);
	ports->devices.host = host;
	ports->devices.epoch = now;
	poller_init(&ports->scan, scan, now, now);
	return ports;
}

static void open_tree(struct ports *ports, const char *root)
{
	bool live = discovery_is_live(root);

	discovery_init(&ports->discovery, root);
	ports->uevents = live ? netlink_open_uevents() : -1;
	ports->link_events = live ? netlink_open_links() : -1;
	if (live && (ports->uevents < 0 || ports->link_events < 0))
		log_info("netlink is not available; changes show within link-interval");
}

static void configure(void *self, struct settings *settings, msec_t now)
{
	struct ports *ports = self;

	/* A reload can't change the root. */
	if (!ports->devices.settings)
		open_tree(ports, settings->sysfs);
	ports->devices.settings = settings;
	budget_set(&ports->devices.budget, settings->descriptor_budget);
	ports->reconfigured = ports->devices.unreconciled = true;
	ports->review_rules_at = now + RULE_REVIEW_DELAY;
	poller_request(&ports->scan, READ_IDENTITY);
}

static void request_of_devices(struct ports *ports, enum read_level level)
{
	for (size_t i = 0; i < ports->devices.count; i++)
		poller_request(&ports->devices.entries[i]->poller, level);
}

static void take_scan(struct ports *ports, msec_t now)
{
	const struct discovery *found = &ports->discovery;
	bool listed = !found->error || found->error == ENOENT;

	if (!ports->names_changed && !ports->reconfigured)
		return;
	if (found->error == ENOENT && ports->scan_error != ENOENT)
		log_info("there is no %s; devices will appear when their driver loads",
			 found->folder);
	else if (found->error && found->error != ports->scan_error)
		log_warning("cannot list %s: %s; the devices known so far stay", found->folder,
			    strerror(found->error));
	ports->scan_error = found->error;
	host_set_discoverable(ports->devices.host, listed);
	if (!listed)
		return;
	device_list_update(&ports->devices, &found->names, now);
	if (ports->reconfigured)
		request_of_devices(ports, READ_IDENTITY);
	ports->reconfigured = false;
}

static void note_ports(struct device_entry *entry, const struct device_reading *reading)
{
	uint64_t states = 0;

	entry->interface_count = 0;
	for (size_t i = 0; i < reading->port_count; i++) {
		const struct port_reading *port = reading->ports[i];

		states = states * 257 + port->link.state;
		if (port->info.if_index && entry->interface_count < COUNT_OF(entry->interfaces))
			entry->interfaces[entry->interface_count++] = port->info.if_index;
	}
	/* With its state a port's counters, GID and netdev may have changed too. */
	if (states != entry->link_states && reading->level != READ_IDENTITY)
		poller_request(&entry->poller, READ_IDENTITY);
	entry->link_states = states;
}

static void take_reading(struct ports *ports, struct device_entry *entry, struct moment now)
{
	const struct device_reading *reading = reader_reading(entry->reader);
	const struct poller *poller = &entry->poller;

	ports->read_errors += reader_errors(entry->reader);
	/* Only a whole read that began after the doubt arose can settle it. */
	if (poller->result.level == READ_IDENTITY && poller->requested != READ_IDENTITY)
		entry->stuck = entry->unconfirmed = false;
	if (entry->stuck || entry->state == ENTRY_REMOVED)
		return;
	if (!reading->level) {
		if (!ports->warned_of_descriptors)
			log_warning(
				"out of file descriptors; values are not fresh until there are some");
		ports->warned_of_descriptors = true;
	} else if (reading->status != DEVICE_GONE) {
		note_ports(entry, reading);
	} else if (entry->index) {
		poller_request(&ports->scan, READ_IDENTITY); /* it may have a new name */
	}
	device_list_observe(&ports->devices, entry, now);
}

static void take_results(struct ports *ports, struct moment now)
{
	for (struct poller *poller; (poller = (struct poller *)pool_collect(ports->pool));) {
		if (!poller_collect(poller))
			continue;
		if (poller == &ports->scan)
			take_scan(ports, now.monotonic);
		else
			take_reading(ports, (struct device_entry *)poller, now);
	}
}

static bool concerns(const struct kernel_events *events, const struct device_entry *entry)
{
	for (size_t i = 0; i < events->interface_count; i++)
		for (size_t at = 0; at < entry->interface_count; at++)
			if (events->interfaces[i] == entry->interfaces[at])
				return true;
	return events->overflowed && entry->interface_count;
}

static void take_kernel_events(struct ports *ports, struct loop *loop)
{
	struct kernel_events events = { 0 };

	if (loop_readable(loop, ports->uevents))
		netlink_read_uevents(ports->uevents, &events);
	if (loop_readable(loop, ports->link_events))
		netlink_read_links(ports->link_events, &events);
	/* A uevent can come for a name that polling has already found half built. */
	if (events.devices || events.identities || events.overflowed) {
		enum read_level level =
			events.devices || events.identities ? READ_IDENTITY : READ_LINK;

		poller_request(&ports->scan, level);
		request_of_devices(ports, level);
	}
	for (size_t i = 0; i < ports->devices.count; i++) {
		struct device_entry *entry = ports->devices.entries[i];

		if (concerns(&events, entry)) {
			entry->poller.follow_until = loop->schedule.now.monotonic + FOLLOW_FOR;
			poller_request(&entry->poller, READ_LINK);
		}
	}
}

static void submit_reads(struct ports *ports, msec_t now)
{
	struct device_list *devices = &ports->devices;

	device_list_purge(devices, ports->pool);
	if (poller_reclaim(&ports->scan, ports->pool))
		poller_submit(&ports->scan, ports->pool, devices->settings, now);
	for (size_t i = 0; i < devices->count; i++) {
		struct device_entry *entry = devices->entries[i];

		if (entry->state == ENTRY_AWAITING_INDEX || entry->state == ENTRY_REMOVED ||
		    !poller_reclaim(&entry->poller, ports->pool))
			continue;
		reader_configure(entry->reader, devices->settings);
		poller_submit(&entry->poller, ports->pool, devices->settings, now);
	}
}

static void watch_read(struct ports *ports, struct device_entry *entry, struct schedule *schedule)
{
	msec_t started = entry->poller.job.started;
	msec_t busy_since = started ? MAX(started, reader_last_progress(entry->reader)) : 0;
	bool was_late = entry->poller.late, was_stuck = entry->stuck;

	poller_watch(&entry->poller, schedule);
	if (entry->index && watchdog_expired(&entry->watchdog, busy_since, schedule)) {
		/* What this read brings will be old, and a link check can't show that all is well.
		 */
		poller_request(&entry->poller, READ_IDENTITY);
		entry->stuck = true;
		host_observe_stuck(ports->devices.host, entry->index, schedule->now);
	}
	/* Other devices may have been waiting for this one. */
	if (entry->poller.late != was_late || entry->stuck != was_stuck)
		schedule_at(schedule, schedule->now.monotonic);
}

static void run(void *self, struct loop *loop)
{
	struct ports *ports = self;
	struct schedule *schedule = &loop->schedule;

	take_results(ports, schedule->now);
	/* A missing name may be a rename, so finish the scan before calling a device gone. */
	device_list_attach(&ports->devices, !ports->scan.unanswered && !ports->reconfigured,
			   schedule->now);
	take_kernel_events(ports, loop);
	submit_reads(ports, schedule->now.monotonic);
	pool_run(ports->pool, loop);

	poller_watch(&ports->scan, schedule);
	for (size_t i = 0; i < ports->devices.count; i++)
		watch_read(ports, ports->devices.entries[i], schedule);
	if (schedule_reached(schedule, ports->review_rules_at)) {
		ports->review_rules_at = 0;
		host_review_rules(ports->devices.host);
	}
}

static void refresh(void *self)
{
	struct ports *ports = self;

	poller_request(&ports->scan, READ_SAMPLE);
	request_of_devices(ports, READ_SAMPLE);
}

/* Devices that are late or stuck are not waited for. */
static bool is_refreshed(void *self)
{
	const struct ports *ports = self;

	for (size_t i = 0; i < ports->devices.count; i++) {
		const struct device_entry *entry = ports->devices.entries[i];

		if (entry->state == ENTRY_NEW || entry->state == ENTRY_AWAITING_INDEX ||
		    (entry->poller.unanswered && !entry->poller.late && !entry->stuck))
			return false;
	}
	return !ports->scan.unanswered || ports->scan.late;
}

static void report(void *self, struct snapshot *snapshot)
{
	snapshot->read_errors = ((const struct ports *)self)->read_errors;
	if (!snapshot->sampled)
		snapshot->sampled = clock_now();
}

const struct source port_source = {
	.create = create,
	.configure = configure,
	.run = run,
	.report = report,
	.refresh = refresh,
	.is_refreshed = is_refreshed,
};
