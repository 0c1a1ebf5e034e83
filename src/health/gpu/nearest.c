/* The RDMA ports that are nearest to a GPU on the PCI tree. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "health/gpu/internal.h"

#define MAX_PLACES (MAX_DEVICES + MAX_GPUS)

/* A place begins with its address. */
static int compare_addresses(const void *a, const void *b)
{
	return strcmp(a, b);
}

static struct pci_place *place_of(const struct gpus *gpus, const char *address)
{
	if (!gpus->place_count)
		return NULL;
	return bsearch(address, gpus->places, gpus->place_count, sizeof(*gpus->places),
		       compare_addresses);
}

/* NULL if there is no room. */
static struct pci_place *insert_place(struct gpus *gpus, const char *address)
{
	size_t position = 0;

	if (gpus->place_count == MAX_PLACES)
		return NULL;
	while (position < gpus->place_count && strcmp(gpus->places[position].address, address) < 0)
		position++;
	return ARRAY_INSERT(gpus->places, gpus->place_count, position);
}

void gpus_learn_places(struct gpus *gpus, const struct gpu_survey *survey)
{
	for (size_t i = 0; i < survey->place_count; i++) {
		const struct pci_place *seen = &survey->places[i];
		struct pci_place *place = place_of(gpus, seen->address);

		if (!place)
			place = insert_place(gpus, seen->address);
		if (place)
			*place = *seen;
	}
}

struct distance {
	enum pci_path path;
	int shared; /* bridges above both, the host bridge included */
};

static struct distance measure(const struct pci_place *from, const struct pci_place *to,
			       int32_t to_node)
{
	int shared = 0;

	for (const char *a = from->path, *b = to->path; *a && *a == *b; a++, b++)
		shared += *a == '/';
	if (shared)
		return (struct distance){ shared > 1 ? PATH_PCIE_SWITCH : PATH_HOST_BRIDGE,
					  shared };
	if (from->numa_node != ABSENT && from->numa_node == to_node)
		return (struct distance){ PATH_NUMA_NODE, 0 };
	return (struct distance){ PATH_SYSTEM, 0 };
}

/* Negative if `a` is nearer. */
static int compare_distances(struct distance a, struct distance b)
{
	return a.shared != b.shared ? b.shared - a.shared : (int)a.path - (int)b.path;
}

/* Of ports that are as near as each other, an uncabled one is not the GPU's way out. */
static void consider(struct gpu *gpu, const struct port *port, bool *nearest_is_used)
{
	bool used = port->health.level != HEALTH_NOT_MONITORED || link_is_active(&port->link);

	if (gpu->nearest_index == ABSENT || (used && !*nearest_is_used)) {
		TEXT_COPY(gpu->nearest_port, port->name);
		gpu->nearest_index = (int32_t)port->index;
		*nearest_is_used = used;
	}
	if (strlen(gpu->near_ports) + 1 + strlen(port->name) < sizeof(gpu->near_ports))
		TEXT_APPEND(gpu->near_ports, "%s%s", *gpu->near_ports ? "," : "", port->name);
}

void gpu_find_nearest(const struct gpus *gpus, const struct snapshot *snapshot, struct gpu *gpu)
{
	const struct pci_place *from = place_of(gpus, gpu->identity.pci_address);
	const struct device *device = snapshot->devices;
	struct distance best = { PATH_SYSTEM, 0 };
	bool nearest_is_used = false;

	gpu->nearest_index = gpu->nearest_path = ABSENT;
	for (size_t i = 0; from && i < snapshot->port_count; i++) {
		const struct port *port = &snapshot->ports[i];

		/* Both lists are in the order of device indexes. */
		while (device->index != port->device_index)
			device++;
		const struct pci_place *to = place_of(gpus, device->info.pci_address);

		if (!to || device->info.virtual_function)
			continue;
		struct distance distance = measure(from, to, device->info.numa_node);
		int order = compare_distances(distance, best);

		if (order < 0) {
			best = distance;
			gpu->nearest_index = ABSENT;
			*gpu->near_ports = '\0';
		}
		if (order <= 0) {
			gpu->nearest_path = (int32_t)best.path;
			consider(gpu, port, &nearest_is_used);
		}
	}
}
