/*
 * The fabric's readers, and the analysis of whatever they accept. Form feeds cut the input into a
 * topology, routes, a file of pairs, a file with an order, a host list, and a node name map.
 */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "fabric/dump.h"
#include "fabric/name_map.h"
#include "fabric/ranking.h"

enum {
	TOPOLOGY,
	ROUTES,
	PAIRS,
	ORDER,
	HOST_LIST,
	NAME_MAP,
	PARTS
};

struct part {
	int fd;
	char path[32];
	char *text;
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool condition)
{
	if (!condition)
		abort();
}

static void analyse(const struct fabric *fabric, struct traffic *pattern, struct load *load)
{
	struct load_options options = { .fair = fair_new(fabric) };

	load_traffic(fabric, pattern, &options, load);
	require(options.fair->min_share > 0);
	for (size_t i = 0; i < load->faults.count; i++)
		require(text_is_clean(path_end_label(fabric, load->faults.groups[i].end).text));
	fair_free(options.fair);
}

/* The two ways to count all pairs share no code that counts. */
static void compare_methods(const struct fabric *fabric, struct hosts hosts)
{
	struct traffic shift = traffic_shift(hosts);
	struct load shifted, at_once;

	analyse(fabric, &shift, &shifted);
	load_all_pairs(fabric, hosts, NULL, &at_once);
	require(!memcmp(shifted.outcomes, at_once.outcomes, sizeof(shifted.outcomes)));
	require(!memcmp(shifted.routes, at_once.routes, fabric->port_count * sizeof(uint32_t)));
	free(rank_unbalanced(fabric, &at_once).links);
	load_free(&at_once);
	load_free(&shifted);
	traffic_free(&shift);
}

static void exercise(const struct fabric *fabric, const struct part *parts)
{
	struct names names = names_build(fabric);
	struct hosts hosts = hosts_in_order(fabric, ORDER_TOPOLOGY), listed;
	struct traffic pairs;
	struct error error;
	struct load load;

	require(hosts.count == fabric->host_count);
	compare_methods(fabric, hosts);
	if (hosts_select(&names, parts[HOST_LIST].text, &hosts, &error))
		compare_methods(fabric, hosts);
	if (hosts_read(&names, parts[ORDER].path, &listed, &error))
		compare_methods(fabric, listed);
	if (traffic_read(&names, parts[PAIRS].path, &pairs, &error)) {
		analyse(fabric, &pairs, &load);
		load_free(&load);
	}
	traffic_free(&pairs);
	free(listed.lids);
	free(hosts.lids);
	names_free(&names);
}

static void exercise_routings(struct fabric *fabric, const struct part *parts)
{
	struct error error;

	require(fabric_name_nodes(fabric, parts[NAME_MAP].path, &error) ||
		text_is_clean(error.text));
	for (uint32_t node = 0; node < fabric->node_count; node++)
		require(text_is_clean(fabric->nodes[node].name));
	free(find_slow_cables(fabric).links);
	exercise(fabric, parts);
	fabric->adaptive = true;
	exercise(fabric, parts);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct part parts[PARTS];
	struct error error;

	for (struct part *part = parts; part < parts + PARTS; part++) {
		const uint8_t *feed = size ? memchr(data, '\f', size) : NULL;
		size_t length = feed ? (size_t)(feed - data) : size;

		part->fd = memfd_create("part", MFD_CLOEXEC);
		require(write(part->fd, data, length) == (ssize_t)length);
		TEXT_FORMAT(part->path, "/proc/self/fd/%d", part->fd);
		part->text = xasprintf("%.*s", (int)length, (const char *)data);
		data += length + (feed != NULL);
		size -= length + (feed != NULL);
	}
	struct fabric *fabric = fabric_read(parts[TOPOLOGY].path, parts[ROUTES].path, NULL, &error);

	if (fabric)
		exercise_routings(fabric, parts);
	else
		require(text_is_clean(error.text) && text_starts(error.text, "/proc/self/fd/"));
	fabric_free(fabric);
	if ((fabric = fabric_read(parts[TOPOLOGY].path, NULL, NULL, &error)))
		exercise(fabric, parts);
	fabric_free(fabric);
	for (struct part *part = parts; part < parts + PARTS; part++) {
		close(part->fd);
		free(part->text);
	}
	return 0;
}
