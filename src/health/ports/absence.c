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

enum device_status absence_status(const struct watched_device *device)
{
	bool explained = device->absence == ABSENCE_LENT || device->info.role == DEVICE_ACCELERATOR;

	return explained && !device_is_expected_up(device) ? DEVICE_AWAY : DEVICE_GONE;
}

bool absence_is_open(const struct check *check, const struct watched_device *device)
{
	msec_t wait =
		device->absence == ABSENCE_UNCHECKED ? STUCK_AFTER : check->settings->hold_down;

	return device->status == DEVICE_GONE && may_be_explained(device) &&
	       !schedule_reached(check->schedule, device->status_since + wait);
}

struct absent_device *host_absent_devices(const struct host *host, size_t *count)
{
	struct absent_device *list = NULL;

	*count = 0;
	for (size_t i = 0; i < host->device_count && host->reconciled; i++) {
		const struct watched_device *device = host->devices[i];

		if (!may_be_explained(device))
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
