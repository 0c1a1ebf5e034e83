/*
 * The host as the agent knows it: devices, ports, counters and alarms. Readings go in; events,
 * snapshots and what to save come out. No I/O and no clock: the time is an argument.
 */
#pragma once

#include "config/settings.h"
#include "health/alarms/alarms.h"
#include "model/reading.h"
#include "model/snapshot.h"

struct host;

/* The settings must outlive their use: until the next host_configure(), or the end. */
struct host *host_create(const struct settings *settings, const struct saved_state *saved,
			 struct moment now);
void host_configure(struct host *host, const struct settings *settings);
void host_destroy(struct host *host);

/* A device that has appeared in sysfs. */
struct attachment {
	const char *name;
	const struct device_info *info; /* NULL if it hangs before we learn more than its name */
	uint32_t index;			/* the result; 0 past MAX_DEVICES */
};

/*
 * Gives each device its index. Pass all that appeared together: otherwise one could get, by its
 * name alone, the index that belongs to another by GUID or PCI address.
 */
void host_attach(struct host *host, struct attachment *attachments, size_t count,
		 struct moment now);
/* Whether this is still the device that got that index. If not, detach it and attach it anew. */
bool host_recognizes(const struct host *host, uint32_t index, const struct device_info *info);
/* Its name has left sysfs. It may have been renamed, so it isn't gone before host_reconcile(). */
void host_detach(struct host *host, uint32_t index);
/*
 * Call it when every device in sysfs has been attached: the others are then gone. True if any of
 * those is still expected, and so keeps its rows.
 */
bool host_reconcile(struct host *host, struct moment now);

struct absent_device {
	uint32_t index;
	char pci_address[sizeof(unknown_device.pci_address)];
	enum absence absence;
};

/*
 * The expected devices that have left sysfs, perhaps for a harmless reason. Their alarms wait
 * for host_observe_absence() to give the reason. The caller frees the list.
 */
struct absent_device *host_absent_devices(const struct host *host, size_t *count);
void host_observe_absence(struct host *host, const struct absent_device *absent, struct moment now);
/* Whether the list of devices can be read. */
void host_set_discoverable(struct host *host, bool discoverable);

/*
 * A link check that found all as it was need not be observed. `periodic`: this is the sample of
 * each sample-interval, which renews the rates.
 */
void host_observe(struct host *host, uint32_t index, const struct device_reading *reading,
		  bool periodic, struct moment now);
void host_observe_stuck(struct host *host, uint32_t index, bool in_netdev, struct moment now);

/* Applies the rules to what has been observed or has waited long enough. Call it in each turn. */
void host_check(struct host *host, struct schedule *schedule);

/*
 * Drops what is expected of the device or port of that name, and its rows if it is gone.
 * False if there is none.
 */
bool host_forget(struct host *host, const char *name, struct moment now);
/*
 * For rdma-snmpctl repaired: ends the flap and threshold alarms of the device or port of that
 * name, and empties their windows. False if nothing has that name.
 */
bool host_repaired(struct host *host, const char *name, struct moment now);
/* Whether the saved state has turned out to be another machine's, and has been dropped. */
bool host_state_was_foreign(const struct host *host);

struct alarms *host_alarms(struct host *host);

/* Each grows when host_report() or host_save() would differ in more than counters. */
uint64_t host_report_revision(const struct host *host);
uint64_t host_saved_revision(const struct host *host);

/* A source calls this when its rows have changed; with `saved_too`, also what it saves. */
void host_changed(struct host *host, bool saved_too);

struct snapshot *host_report(const struct host *host);
void host_save(const struct host *host, struct saved_state *saved);
