#include "ethtool/driver_counters.h"

#include <errno.h>
#include <linux/ethtool.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/text.h"
#include "ethtool/requests.h"

/*
 * The list can grow between two requests, and an older kernel then writes past the length that it
 * was given. So the buffers are far longer than any driver's list; unused pages cost nothing.
 */
#define CAPACITY ((size_t)1 << 17)
#define NAMES_SIZE (sizeof(struct ethtool_gstrings) + CAPACITY * ETH_GSTRING_LEN)
#define VALUES_SIZE (sizeof(struct ethtool_stats) + CAPACITY * sizeof(uint64_t))
#define BUFFERS_SIZE (VALUES_SIZE + 2 * NAMES_SIZE)

struct buffers {
	struct ethtool_stats *values;
	struct ethtool_gstrings *names, *names_after;
};

static int count_names(const struct netdev_id *netdev, uint32_t *count)
{
	union {
		struct ethtool_sset_info info;
		char room[sizeof(struct ethtool_sset_info) + sizeof(uint32_t)];
	} sets = { .room = { 0 } };

	sets.info.cmd = ETHTOOL_GSSET_INFO;
	sets.info.sset_mask = 1U << ETH_SS_STATS;
	int error = ethtool_ioctl(netdev, &sets);

	*count = !error && sets.info.sset_mask ? sets.info.data[0] : 0;
	return error == EOPNOTSUPP ? 0 : error;
}

static int read_names(const struct netdev_id *netdev, struct ethtool_gstrings *names,
		      uint32_t count)
{
	*names = (struct ethtool_gstrings){ ETHTOOL_GSTRINGS, ETH_SS_STATS, count };
	return ethtool_ioctl(netdev, names);
}

/*
 * Names and values come from separate requests, and the list can change without changing its
 * length. So the names are read on both sides of the values. EAGAIN if they differ.
 */
static int read_list(const struct netdev_id *netdev, struct buffers buffers, msec_t *read_at)
{
	uint32_t count;
	int error = count_names(netdev, &count);

	*buffers.values = (struct ethtool_stats){ ETHTOOL_GSTATS, count };
	*read_at = clock_now();
	if (error || !count)
		return error;
	if (count > CAPACITY / 2)
		return E2BIG;
	error = read_names(netdev, buffers.names, count);
	error = error ? error : ethtool_ioctl(netdev, buffers.values);
	*read_at = clock_now();
	error = error ? error : read_names(netdev, buffers.names_after, count);
	if (error)
		return error;
	if (buffers.values->n_stats != count || buffers.names->len != count ||
	    buffers.names_after->len != count ||
	    memcmp(buffers.names->data, buffers.names_after->data,
		   (size_t)count * ETH_GSTRING_LEN) != 0)
		return EAGAIN;
	return 0;
}

void driver_counters_set(struct netdev_reading *reading, const char *name, uint64_t value)
{
	const struct counter_reading *counters = &reading->counters;
	const struct counter_file key = { .name = name, .folder = FOLDER_DRIVER };
	struct counter_file *file = bsearch(&key, counters->files, counters->file_count,
					    sizeof(key), counter_file_compare);

	if (file && !file->read_at) {
		file->value = value;
		file->read_at = reading->read_at;
	}
}

static void take_values(struct buffers buffers, struct netdev_reading *reading)
{
	for (size_t i = 0; i < buffers.values->n_stats; i++) {
		/* A name of the full length has no NUL, and one of mlx5's ends with a space. */
		char name[ETH_GSTRING_LEN + 1] = "";

		memcpy(name, buffers.names->data + i * ETH_GSTRING_LEN, ETH_GSTRING_LEN);
		driver_counters_set(reading, text_trim(name), buffers.values->data[i]);
	}
}

int driver_counters_read(const struct netdev_id *netdev, struct netdev_reading *reading)
{
	char *memory = mmap(NULL, BUFFERS_SIZE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED)
		return errno;
	/* Or the first byte that is written could cost a huge page. */
	madvise(memory, BUFFERS_SIZE, MADV_NOHUGEPAGE);

	const struct buffers buffers = { (void *)memory, (void *)(memory + VALUES_SIZE),
					 (void *)(memory + VALUES_SIZE + NAMES_SIZE) };
	int error = read_list(netdev, buffers, &reading->read_at);

	if (error == EAGAIN)
		error = read_list(netdev, buffers, &reading->read_at);
	if (!error)
		take_values(buffers, reading);
	munmap(memory, BUFFERS_SIZE);
	return error;
}
