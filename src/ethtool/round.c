#include "ethtool/round.h"

#include <errno.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "ethtool/requests.h"

static void drop_absent(struct counter_reading *counters)
{
	size_t kept = 0;

	for (size_t i = 0; i < counters->file_count; i++)
		if (counters->files[i].read_at)
			counters->files[kept++] = counters->files[i];
	counters->file_count = kept;
}

static struct counter_reading copy_of(const struct counter_reading *counters)
{
	return (struct counter_reading){
		.files = xcopy(counters->files, counters->file_count, sizeof(*counters->files)),
		.file_count = counters->file_count,
	};
}

static int read_counters(const struct ethtool_round *round, struct netdev_request *request)
{
	const struct netdev_id *netdev = &request->netdev;
	struct netdev_reading *reading = &request->reading;

	if (!netdev_is_local(netdev))
		return ENODEV;
	reading->counters = copy_of(&round->wanted);

	int error = ethtool_read_counters(netdev, reading);

	if (error)
		return error;
	/* An IPoIB netdev has no FEC of its own, and its carrier says nothing of the cable. */
	if (request->is_ethernet) {
		ethtool_read_fec(netdev, reading);
		reading->no_carrier = ethtool_lacks_carrier(netdev);
		reading->carrier_changes =
			netdev_file_number(round->sysfs, netdev->name, "carrier_changes");
	}
	drop_absent(&reading->counters);
	/* The ioctl goes by name, which another netdev may have taken meanwhile. */
	return netdev_is_local(netdev) ? 0 : ENODEV;
}

static msec_t run(struct job *job, msec_t now)
{
	struct ethtool_round *round = (struct ethtool_round *)job;

	while (round->done < round->count && !round->cut_short) {
		struct netdev_request *request = &round->requests[round->done];

		now = clock_now();
		round->busy_since = now;
		if (request->wants_down_reason)
			request->down_reason = ethtool_down_reason(&request->netdev);
		if (request->wants_counters)
			request->reading.error = read_counters(round, request);
		request->took = clock_now() - now;
		round->done++;
	}
	round->busy_since = 0;
	return JOB_DONE;
}

struct ethtool_round *ethtool_round_new(const char *sysfs, const struct counter_reading *wanted)
{
	struct ethtool_round *round = xcalloc(1, sizeof(*round));

	round->job.run = run;
	round->sysfs = xstrdup(sysfs);
	round->wanted = copy_of(wanted);
	return round;
}

void ethtool_round_free(struct ethtool_round *round)
{
	for (size_t i = 0; i < round->count; i++)
		free(round->requests[i].reading.counters.files);
	free(round->requests);
	free(round->wanted.files);
	free(round->sysfs);
	free(round);
}
