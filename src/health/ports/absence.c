/* Devices that have left sysfs: gone, or away for a reason that is no fault. */
#include "base/alloc.h"
#include "base/text.h"
#include "base/watchdog.h"
#include "health/ports/internal.h"

/* Once a device has been found gone, only its return ends that. */
static bool may_be_explained(const struct watched_device *device)
{
	return device->has_rows && !device->attached && *device->info.pci_address &&
	       device->absence != ABSENCE_UNEXPLAINED;
}

static enum device_status absence_status(const struct watched_device *device)
{
	bool explained = device->absence == ABSENCE_LENT || device->info.role == DEVICE_ACCELERATOR;

	return explained && !device_is_expected_up(device) ? DEVICE_AWAY : DEVICE_GONE;
}

bool absence_is_undecided(const struct check *check, const struct watched_device *device)
{
	msec_t wait =
		device->absence == ABSENCE_UNCHECKED ? STUCK_AFTER : check->settings->hold_down;

	return device->status == DEVICE_GONE && may_be_explained(device) &&
	       !schedule_reached(check->schedule, device->status_since + wait);
}

/* At boot udev renames devices, perhaps to an excluded name, and a bond replaces its members. */
static bool was_transient(const struct host *host, const struct watched_device *device, msec_t now)
{
	FOR_EACH (port, device->ports, device->port_count)
		if (port_is_in_use(port))
			return false;
	return device->status == DEVICE_PRESENT &&
	       now - device->hold_down_from < host->settings->hold_down;
}

bool host_reconcile(struct host *host, struct moment now)
{
	bool any_missed = false;

	host->reconciled = true;
	FOR_EACH (device, host->devices, host->device_count) {
		if (device->attached || !device->has_rows)
			continue;
		/* These aren't expected back: they leave with no alarm, and keep their index. */
		if (device_is_dependent(device) || !device->identified ||
		    was_transient(host, device, now.monotonic) ||
		    !filter_passes(&host->settings->devices, device->info.name)) {
			device->has_rows = false;
			host->saved_revision++;
		}
		any_missed |= device->has_rows;
		observe_status(host, device, absence_status(device), now.monotonic);
	}
	return any_missed;
}

struct absent_device *host_absent_devices(const struct host *host, size_t *count)
{
	struct absent_device *list = NULL;

	*count = 0;
	FOR_EACH (device, host->devices, host->device_count) {
		if (!host->reconciled || !may_be_explained(device))
			continue;
		struct absent_device *absent = ARRAY_APPEND(list, *count);

		absent->index = device->index;
		absent->absence = device->absence;
		TEXT_COPY(absent->pci_address, device->info.pci_address);
	}
	return list;
}

void host_observe_absence(struct host *host, const struct absent_device *absent, struct moment now)
{
	struct watched_device *device = inventory_device(host, absent->index);

	/* A device that has only been detached may yet turn up under a new name. */
	if (!device || !may_be_explained(device) || device->absence == absent->absence ||
	    (device->status != DEVICE_GONE && device->status != DEVICE_AWAY))
		return;
	device->absence = absent->absence;
	observe_status(host, device, absence_status(device), now.monotonic);
}
