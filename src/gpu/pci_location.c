#include "gpu/pci_location.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/listing.h"
#include "base/number.h"
#include "base/text.h"

#define NVIDIA_VENDOR 0x10de
#define DISPLAY_CLASS 0x03 /* compute GPUs are "3D controllers" in it */

/* ABSENT if it can't be read, and for the -1 of a host without NUMA. */
static int32_t read_number(const char *folder, const char *name)
{
	int32_t number = ABSENT;

	parse_int32(file_short_text("%s/%s", folder, name).text, &number);
	return number;
}

/* The first part of the path that is like "pci0000:17". */
static const char *host_bridge(const char *path)
{
	for (const char *at = path; (at = strstr(at, "/pci")); at++) {
		size_t domain = strspn(at + strlen("/pci"), "0123456789abcdef");

		if (domain >= 4 && at[strlen("/pci") + domain] == ':')
			return at + 1;
	}
	return NULL;
}

/* The link leads to a PCI function, or to something below one, such as a sub-function. */
static void add_location(struct gpu_reading *reading, const char *link, int32_t numa_node)
{
	char *path = realpath(link, NULL), *slash = NULL;

	while (path && (slash = strrchr(path, '/')) && !is_pci_address(slash + 1))
		*slash = '\0';
	if (slash && host_bridge(path)) {
		struct pci_location *location =
			ARRAY_APPEND(reading->locations, reading->location_count);

		TEXT_COPY(location->address, slash + 1);
		TEXT_COPY(location->path, host_bridge(path));
		location->numa_node = numa_node;
	}
	free(path);
}

void pci_locate_gpu(const char *sysfs, const char *address, struct gpu_reading *reading)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/bus/pci/devices/%s", sysfs, address);
	if (*address)
		add_location(reading, path, read_number(path, "numa_node"));
}

void pci_locate_rdma_devices(const char *sysfs, struct gpu_reading *reading)
{
	struct listing devices = { 0 };
	char path[PATH_MAX];

	/* Only links are followed here, since nothing of an excluded device may be opened. */
	snprintf(path, sizeof(path), "%s/class/infiniband", sysfs);
	listing_read(&devices, path);
	for (size_t i = 0; i < devices.count && i < MAX_DEVICES; i++) {
		snprintf(path, sizeof(path), "%s/class/infiniband/%s/device", sysfs,
			 devices.names[i]);
		add_location(reading, path, ABSENT);
	}
	listing_clear(&devices);
}

struct pcie_reading pci_read_links(const char *sysfs, const char *address, struct probe *probe)
{
	struct pcie_reader reader = { 0 };
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/bus/pci/devices/%s", sysfs, address);
	probe_begin(probe);
	if (*address)
		pcie_locate(&reader, probe, path);
	pcie_read(&reader, probe, clock_now());
	probe_end(probe);
	struct pcie_reading reading = reader.reading;

	pcie_reader_free(&reader);
	return reading;
}

/* Empty if there is no such link. */
static void read_link(const char *folder, const char *name, char target[PATH_MAX])
{
	char *path = xasprintf("%s/%s", folder, name);
	ssize_t length = readlink(path, target, PATH_MAX - 1);

	target[length < 0 ? 0 : length] = '\0';
	free(path);
}

/* A GPU's virtual functions have its class too, but are not in NVML's list. */
static bool is_gpu(const char *folder)
{
	char parent[PATH_MAX];

	if (read_number(folder, "vendor") != NVIDIA_VENDOR ||
	    read_number(folder, "class") / 0x10000 != DISPLAY_CLASS)
		return false;
	read_link(folder, "physfn", parent);
	return !*parent;
}

/* vfio-pci has variants, such as nvgrace_gpu_vfio_pci; pci-stub only keeps other drivers off. */
static bool is_passed_through(const char *folder)
{
	char driver[PATH_MAX];

	read_link(folder, "driver", driver);
	return strstr(basename(driver), "vfio") || text_equal(basename(driver), "pci-stub");
}

struct gpu_bus pci_list_gpus(const char *sysfs)
{
	struct listing functions = { 0 };
	struct gpu_bus bus = { 0 };
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/bus/pci/devices", sysfs);
	listing_read(&functions, path);
	for (size_t i = 0; i < functions.count && bus.count < MAX_GPUS; i++) {
		snprintf(path, sizeof(path), "%s/bus/pci/devices/%s", sysfs, functions.names[i]);
		if (!is_gpu(path))
			continue;
		TEXT_COPY(bus.gpus[bus.count].address, functions.names[i]);
		bus.gpus[bus.count++].passed_through = is_passed_through(path);
	}
	listing_clear(&functions);
	return bus;
}
