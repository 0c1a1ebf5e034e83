/* Each GPU's nearest RDMA ports on the PCI tree. */
#include "base/alloc.h"
#include "base/text.h"
#include "health/gpu/internal.h"

#define MAX_LOCATIONS (MAX_DEVICES + MAX_GPUS)

/* A location begins with its address. */
static int compare_addresses(const void *a, const void *b)
{
	return strcmp(a, b);
}

static struct pci_location *location_of(const struct gpus *gpus, const char *address)
{
	return ARRAY_FIND(address, gpus->locations, gpus->location_count, compare_addresses);
}

void gpus_update_locations(struct gpus *gpus, const struct gpu_reading *reading)
{
	FOR_EACH (seen, reading->locations, reading->location_count) {
		size_t at = 0;

		while (at < gpus->location_count &&
		       strcmp(gpus->locations[at].address, seen->address) < 0)
			at++;
		if (location_of(gpus, seen->address))
			gpus->locations[at] = *seen;
		else if (gpus->location_count < MAX_LOCATIONS)
			*ARRAY_INSERT(gpus->locations, gpus->location_count, at) = *seen;
	}
}

struct distance {
	enum pci_path path;
	int shared; /* bridges above both, the host bridge included */
};

static struct distance measure(const struct pci_location *from, const struct pci_location *to,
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

/* Of ports that are as near as each other, one that is in use goes before an uncabled one. */
static void add_near_port(struct gpu *gpu, const struct port *port, bool *nearest_is_used)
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
	const struct pci_location *from = location_of(gpus, gpu->identity.pci_address);
	const struct device *device = snapshot->devices;
	struct distance best = { PATH_SYSTEM, 0 };
	bool nearest_is_used = false;

	gpu->nearest_index = gpu->nearest_path = ABSENT;
	for (size_t i = 0; from && i < snapshot->port_count; i++) {
		const struct port *port = &snapshot->ports[i];

		/* Both lists are in the order of device indexes. */
		while (device->index != port->device_index)
			device++;
		const struct pci_location *to = location_of(gpus, device->info.pci_address);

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
			add_near_port(gpu, port, &nearest_is_used);
		}
	}
}
