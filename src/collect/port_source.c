/* The RDMA devices and their ports, from sysfs. */
#include <errno.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"
#include "collect/device_list.h"
#include "collect/source.h"
#include "sysfs/absence.h"
#include "sysfs/discovery.h"
#include "sysfs/netlink.h"

/* A port's state changes up to 100 ms after its netdev's, with no event of its own. */
#define FAST_POLL_FOR 200

struct ports {
	struct poller scan; /* of the names in class/infiniband; must be first, for a cast */
	struct discovery discovery;
	struct watchdog scan_watchdog;
	bool scan_hangs;
	bool names_changed; /* in the last scan */
	int scan_error;	    /* of the last scan that was taken in */
	bool reconfigured;  /* and the devices haven't been chosen by the new settings yet */
	char *root;
	struct absent_device *absent; /* missing devices; the scan finds out why they left */
	size_t absent_count;

	struct pool *pool;
	struct device_list devices;
	int uevents, link_events; /* netlink sockets, or -1 */
	uint64_t read_errors;
	bool warned_of_descriptors;
};

static bool scan(struct poller *poller, enum read_level level)
{
	struct ports *ports = (struct ports *)poller;

	(void)level;
	bool changed = ports->names_changed = discovery_update(&ports->discovery);

	if (ports->devices.budget.limit <= 0)
		discovery_close(&ports->discovery);
	for (size_t i = 0; i < ports->absent_count; i++) {
		struct absent_device *absent = &ports->absent[i];
		enum absence before = absent->absence;

		absent->absence = absence_explain(ports->root, absent->pci_address);
		changed |= absent->absence != before;
	}
	return changed;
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

	ports->root = xstrdup(root);
	discovery_init(&ports->discovery, root);
	ports->uevents = live ? netlink_open_uevents() : -1;
	ports->link_events = live ? netlink_open_links() : -1;
	if (live && (ports->uevents < 0 || ports->link_events < 0))
		log_info("netlink is not available; changes show within link-interval");
}

static void request_of_devices(struct ports *ports, enum read_level level)
{
	for (size_t i = 0; i < ports->devices.count; i++)
		poller_request(&ports->devices.entries[i]->poller, level);
}

static void configure(void *self, struct settings *settings, msec_t now)
{
	struct ports *ports = self;

	(void)now;
	/* A reload can't change the root. */
	if (!ports->devices.settings)
		open_tree(ports, settings->sysfs);
	ports->devices.settings = settings;
	budget_set(&ports->devices.budget, settings->descriptor_budget);
	ports->reconfigured = ports->devices.unreconciled = true;
	poller_request(&ports->scan, READ_IDENTITY);
	/* So that they take the new intervals, even if the scan hangs. */
	request_of_devices(ports, READ_LINK);
}

static void take_scan(struct ports *ports, struct moment now)
{
	const struct discovery *found = &ports->discovery;
	bool listed = !found->error || found->error == ENOENT;

	for (size_t i = 0; i < ports->absent_count; i++)
		host_observe_absence(ports->devices.host, &ports->absent[i], now);
	ports->scan_hangs = false;
	host_set_discoverable(ports->devices.host, listed);
	if (!ports->names_changed && !ports->reconfigured)
		return;
	if (found->error == ENOENT && ports->scan_error != ENOENT)
		log_info("there is no %s; devices will appear when their driver loads",
			 found->folder);
	else if (found->error && found->error != ports->scan_error)
		log_warning("cannot list %s: %s; the devices known so far stay", found->folder,
			    strerror(found->error));
	ports->scan_error = found->error;
	if (!listed)
		return;
	device_list_update(&ports->devices, &found->names, now.monotonic);
	if (ports->reconfigured)
		request_of_devices(ports, READ_IDENTITY);
	ports->reconfigured = false;
}

static void note_interface(struct device_entry *entry, uint32_t if_index)
{
	if (if_index && entry->interface_count < COUNT_OF(entry->interfaces))
		entry->interfaces[entry->interface_count++] = if_index;
}

static void note_ports(struct device_entry *entry, const struct device_reading *reading)
{
	uint64_t states = 0;

	entry->interface_count = 0;
	for (size_t i = 0; i < reading->port_count; i++) {
		const struct port_reading *port = reading->ports[i];

		states = states * 257 + port->link.state;
		if (!role_is_duplicate(port->info.role))
			note_interface(entry, port->info.if_index);
		for (size_t at = 0; port->bond && at < port->bond->member_count; at++)
			note_interface(entry, port->bond->members[at].if_index);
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
	/* An identity read that began before `unconfirmed` was set proves nothing. */
	if (poller->result.level == READ_IDENTITY) {
		entry->stuck = false;
		entry->unconfirmed &= poller->requested == READ_IDENTITY;
	}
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
		struct device_entry *entry = (struct device_entry *)poller;
		bool has_result = poller_collect(poller);

		if (poller == &ports->scan) {
			if (has_result)
				take_scan(ports, now);
		} else if (entry->hangs) {
			entry->hangs = false; /* and its values are stale */
		} else if (has_result) {
			take_reading(ports, entry, now);
		}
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
	msec_t now = loop->schedule.now.monotonic;
	struct kernel_events events = { 0 };

	if (loop_readable(loop, ports->uevents))
		netlink_read_uevents(ports->uevents, &events);
	if (loop_readable(loop, ports->link_events))
		netlink_read_links(ports->link_events, &events);
	/* Polling may have found a device before the kernel had finished it, so read all again. */
	if (events.devices || events.netdevs || events.overflowed) {
		enum read_level level =
			events.devices || events.netdevs ? READ_IDENTITY : READ_LINK;

		poller_request(&ports->scan, level);
		request_of_devices(ports, level);
	}
	for (size_t i = 0; i < ports->devices.count; i++) {
		struct device_entry *entry = ports->devices.entries[i];

		if (concerns(&events, entry)) {
			entry->poller.fast_poll_until = now + FAST_POLL_FOR;
			poller_request(&entry->poller, READ_LINK);
		}
	}
}

static void submit_reads(struct ports *ports, msec_t now)
{
	struct device_list *devices = &ports->devices;

	device_list_purge(devices, ports->pool);
	if (poller_reclaim(&ports->scan, ports->pool)) {
		free(ports->absent);
		ports->absent = host_absent_devices(devices->host, &ports->absent_count);
		poller_submit(&ports->scan, ports->pool, devices->settings, now);
	}
	for (size_t i = 0; i < devices->count; i++) {
		struct device_entry *entry = devices->entries[i];

		if (entry->state == ENTRY_AWAITING_INDEX || entry->state == ENTRY_REMOVED ||
		    !poller_reclaim(&entry->poller, ports->pool))
			continue;
		reader_configure(entry->reader, devices->settings);
		poller_submit(&entry->poller, ports->pool, devices->settings, now);
	}
}

static void watch_scan(struct ports *ports, struct schedule *schedule)
{
	poller_check_slow(&ports->scan, schedule);
	if (ports->scan_hangs ||
	    !watchdog_expired(&ports->scan_watchdog, ports->scan.job.started, schedule))
		return;
	log_warning("listing %s hangs; the devices known so far stay", ports->discovery.folder);
	ports->scan_hangs = true;
	host_set_discoverable(ports->devices.host, false);
	/* Even if the names are unchanged, the scan must come back to end this. */
	poller_request(&ports->scan, READ_LINK);
	schedule_at(schedule, schedule->now.monotonic);
}

static void watch_read(struct ports *ports, struct device_entry *entry, struct schedule *schedule)
{
	msec_t busy_since = job_busy_since(&entry->poller.job, reader_last_progress(entry->reader));
	bool was_slow = entry->poller.slow, was_stuck = entry->stuck;

	poller_check_slow(&entry->poller, schedule);
	if (entry->index && watchdog_expired(&entry->watchdog, busy_since, schedule)) {
		/* A link check can't show that it is well again, so ask for a full read. */
		poller_request(&entry->poller, READ_IDENTITY);
		entry->hangs = entry->stuck = true;
		host_observe_stuck(ports->devices.host, entry->index,
				   reader_is_in_netdev(entry->reader), schedule->now);
	}
	/* device_list_attach() may have been waiting for this device, so run it again. */
	if (entry->poller.slow != was_slow || entry->stuck != was_stuck)
		schedule_at(schedule, schedule->now.monotonic);
}

static void run(void *self, struct loop *loop)
{
	struct ports *ports = self;
	struct schedule *schedule = &loop->schedule;

	take_results(ports, schedule->now);
	/* A missing name may be a rename, so finish the scan before calling a device gone. */
	if (device_list_attach(&ports->devices,
			       !ports->scan.request_pending && !ports->reconfigured, schedule->now))
		poller_request(&ports->scan, READ_LINK); /* to find out why a device is gone */
	take_kernel_events(ports, loop);
	submit_reads(ports, schedule->now.monotonic);
	pool_run(ports->pool, loop);

	watch_scan(ports, schedule);
	for (size_t i = 0; i < ports->devices.count; i++)
		watch_read(ports, ports->devices.entries[i], schedule);
}

static void refresh(void *self)
{
	struct ports *ports = self;

	poller_request(&ports->scan, READ_SAMPLE);
	request_of_devices(ports, READ_SAMPLE);
}

/* Devices that are slow or stuck are not waited for. */
static bool is_refreshed(void *self)
{
	const struct ports *ports = self;

	for (size_t i = 0; i < ports->devices.count; i++) {
		const struct device_entry *entry = ports->devices.entries[i];

		if (entry->state == ENTRY_NEW || entry->state == ENTRY_AWAITING_INDEX ||
		    (entry->poller.request_pending && !entry->poller.slow && !entry->stuck))
			return false;
	}
	return !ports->scan.request_pending || ports->scan.slow;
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
