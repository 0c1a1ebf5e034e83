#include "pci/card_reader.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "pci/devlink.h"
#include "sysfs/discovery.h"

#define RESCAN_INTERVAL (5 * MINUTES)

static void read_reporters(struct card_reader *reader)
{
	if (reader->is_live)
		devlink_ask_kernel(reader->address, &reader->reading);
	else if (reader->pcie.folder)
		devlink_read_capture(&reader->probe, reader->pcie.folder, &reader->reading);
	reader->has_had_reporters |= reader->reading.reporter_count > 0;
}

static msec_t run(struct job *job, msec_t now)
{
	struct card_reader *reader = (struct card_reader *)job;
	struct card_reading *reading = &reader->reading;
	bool rescan = now >= reader->rescan_at;

	probe_begin(&reader->probe);
	if (rescan)
		pcie_locate(&reader->pcie, &reader->probe, reader->link);
	const char *function = reader->pcie.folder;

	reading->read_at = now;
	pcie_read(&reader->pcie, &reader->probe, now);
	reading->pcie = reader->pcie.reading;
	reading->switch_errors = pcie_read_switch_errors(&reader->pcie, &reader->probe);
	if (rescan || reader->has_had_reporters || !reading->reporters_known)
		read_reporters(reader);
	if (function)
		hwmon_read(&reader->hwmon, &reader->probe, function, rescan, reading);
	probe_end(&reader->probe);
	if (rescan)
		reader->rescan_at = reader->probe.out_of_descriptors ? 0 : now + RESCAN_INTERVAL;
	return JOB_DONE;
}

void card_reader_init(struct card_reader *reader, bool is_live, const char *address)
{
	reader->job.run = run;
	reader->is_live = is_live;
	reader->address = xstrdup(address);
	pci_probe_init(&reader->probe);
}

void card_reader_free(struct card_reader *reader)
{
	probe_free(&reader->probe);
	pcie_reader_free(&reader->pcie);
	hwmon_clear(&reader->hwmon);
	free(reader->reading.reporters);
	free(reader->reading.sensors);
	free(reader->link);
	free(reader->address);
}

void card_reader_set_device(struct card_reader *reader, const char *sysfs, const char *device)
{
	free(reader->link);
	reader->link = xasprintf("%s/" CLASS_FOLDER "/%s/device", sysfs, device);
	reader->rescan_at = 0;
	probe_reset_backoff(&reader->probe);
}

msec_t card_reader_due(const struct card_reader *reader, msec_t epoch, msec_t interval)
{
	const struct card_reading *reading = &reader->reading;
	bool has_failed = reader->probe.refused || reader->probe.out_of_descriptors ||
			  (reader->is_live && !reading->reporters_known);
	/* A card that has nothing to show costs nothing but the rescans. */
	msec_t after = card_reading_has_values(reading) || has_failed
			       ? reading->read_at
			       : MAX(reading->read_at, reader->rescan_at);

	return after + interval - (after - epoch) % interval;
}
