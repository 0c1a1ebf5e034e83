/* The GPUs' part of a snapshot: their health, and their nearest RDMA ports on the PCI tree. */
#include <stdlib.h>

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
	if (!gpus->location_count)
		return NULL;
	return bsearch(address, gpus->locations, gpus->location_count, sizeof(*gpus->locations),
		       compare_addresses);
}

void gpus_update_locations(struct gpus *gpus, const struct gpu_reading *reading)
{
	for (size_t i = 0; i < reading->location_count; i++) {
		const struct pci_location *seen = &reading->locations[i];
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

static void find_nearest(const struct gpus *gpus, const struct snapshot *snapshot, struct gpu *gpu)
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
			consider(gpu, port, &nearest_is_used);
		}
	}
}

static struct health base_health_of(const struct watched_gpu *gpu)
{
	struct health health = { gpu->base_health.level, "" };
	char reason[TEXT_SIZE];

	if (*gpu->base_health.reason)
		TEXT_FORMAT(health.reason, "%s: %s", gpu->known.identity.uuid,
			    gpu->base_health.reason);
	if (gpu->undecided) {
		TEXT_FORMAT(reason, "%s: %s", gpu->known.identity.uuid, gpu->undecided);
		health_worsen(&health, HEALTH_UNKNOWN, reason);
	}
	return health;
}

/* An exempt GPU keeps its faults, but shows none. */
static size_t shown_latches(const struct gpus *gpus, const struct watched_gpu *gpu)
{
	return gpus_exemption(gpus) ? 0 : gpu->latch_count;
}

/* By the alarms of that kind and subject. */
static void worsen_by_alarms(const struct snapshot *snapshot, enum alarm_kind kind,
			     uint32_t subject, struct health *health)
{
	for (size_t i = 0; i < snapshot->alarm_count; i++) {
		const struct finding *finding = &snapshot->alarms[i].finding;

		if (finding->key.kind == kind && finding->key.subject == subject)
			health_worsen(health, finding->severity, finding->text);
	}
}

/* `whole` is the health of the GPU without the faults of single instances. */
static void report_instances(const struct gpus *gpus, const struct watched_gpu *gpu,
			     const struct health *whole, struct gpu_report *report)
{
	for (size_t i = 0; i < gpu->instance_count; i++) {
		struct gpu_instance *row = ARRAY_APPEND(report->instances, report->instance_count);

		*row = gpu->instances[i];
		row->health = *whole;
		for (size_t at = 0; at < shown_latches(gpus, gpu); at++) {
			const struct gpu_latch *latch = &gpu->latches[at];
			struct finding fault = gpu_describe_fault(gpus, gpu, latch);

			if (latch->confined && gpu_part_contains(latch->part, row->part))
				health_worsen(&row->health, fault.severity, fault.text);
		}
	}
}

/* An instance's fault goes before a warning of the whole GPU, since its alarm is critical. */
static void report_health(const struct gpus *gpus, const struct watched_gpu *gpu, struct gpu *row,
			  struct snapshot *snapshot)
{
	struct gpu_report *report = &snapshot->gpu;
	struct health whole = base_health_of(gpu);

	/* A release is planned, so it must page nobody; but no job should start during it. */
	if (whole.level == HEALTH_UNKNOWN || (gpus->released && !gpus_exemption(gpus)))
		health_worsen(&report->unknown, HEALTH_UNKNOWN, whole.reason);
	for (size_t i = 0; i < shown_latches(gpus, gpu); i++) {
		const struct gpu_latch *latch = &gpu->latches[i];
		struct finding fault = gpu_describe_fault(gpus, gpu, latch);

		/* Without instance rows, only the GPU's own can show the fault. */
		if (latch->confined && gpu->instance_count)
			health_worsen(&row->health, HEALTH_WARNING, fault.text);
		else
			health_worsen(&whole, fault.severity, fault.text);
		health_worsen(&report->health, fault.severity, fault.text);
	}
	worsen_by_alarms(snapshot, ALARM_GPU_STATE, row->index, &whole);
	health_worsen(&row->health, whole.level, whole.reason);
	health_worsen(&report->health, whole.level, whole.reason);
	report_instances(gpus, gpu, &whole, report);
}

static void report_pcie(struct gpu *row)
{
	const struct pcie_reading *pcie = &row->state.pcie;
	int32_t width = pcie->links->now.width, best = pcie->links->best.width;

	if (pcie->link_count) {
		row->pcie_width = (struct optional_u64){ (uint64_t)width, width > 0 };
		row->pcie_max_width = (struct optional_u64){ (uint64_t)best, best > 0 };
	}
	for (const struct aer_totals *end = pcie->errors; end < pcie->errors + LINK_ENDS; end++) {
		for (enum aer_class kind = 0; kind < AER_CLASSES; kind++) {
			row->pcie_errors[kind].value += end->known[kind] ? end->counts[kind] : 0;
			row->pcie_errors[kind].known |= end->known[kind];
		}
	}
}

static void report_gpu(const struct gpus *gpus, const struct watched_gpu *gpu,
		       struct snapshot *snapshot)
{
	struct gpu *row = ARRAY_APPEND(snapshot->gpu.gpus, snapshot->gpu.gpu_count);
	const struct gpu_baseline *baseline = &gpu->baseline;

	row->index = gpu->known.index;
	row->identity = gpu->known.identity;
	row->last_xid = gpu->known.last_xid;
	row->counts = gpu->counts;
	if (gpu_state_is_current(gpus, gpu))
		row->state = gpu->state;
	row->expected_nvlinks =
		(struct optional_u64){ baseline->nvlinks, row->state.active_nvlinks.known };
	row->contained_ecc =
		(struct optional_u64){ baseline->contained_ecc, row->state.uncorrected_ecc.known };
	report_pcie(row);
	report_health(gpus, gpu, row, snapshot);
	find_nearest(gpus, snapshot, row);
}

static void report_unknown(struct gpu_report *report, const char *reason)
{
	health_worsen(&report->health, HEALTH_UNKNOWN, reason);
	health_worsen(&report->unknown, HEALTH_UNKNOWN, reason);
}

void gpus_report(const struct gpus *gpus, struct snapshot *snapshot)
{
	struct gpu_report *report = &snapshot->gpu;
	const char *exemption = gpus_exemption(gpus);
	bool suspect = gpus->all_suspect && gpus->status == GPU_WATCHING;
	char reason[TEXT_SIZE];

	report->status = suspect ? GPU_FAILING : gpus->status;
	TEXT_COPY(report->reason, suspect ? gpus->suspect_reason : gpus->reason);
	health_worsen(&report->health, HEALTH_NOT_MONITORED,
		      exemption ? exemption : "there is no GPU to monitor");
	if (!gpus->on) {
		TEXT_COPY(report->reason, exemption);
		return;
	}
	for (size_t i = 0; i < gpus->count; i++)
		if (gpus->all[i]->known.expected)
			report_gpu(gpus, gpus->all[i], snapshot);
	report->presence = gpus_presence(gpus);
	worsen_by_alarms(snapshot, ALARM_GPU_COUNT, ALL_GPUS, &report->health);
	if (gpus->missing_since && !gpus->missing_has_alarm)
		report_unknown(report, "a GPU seems to be missing");
	/* One settings file may serve hosts with and without GPUs. */
	if (!exemption && report->status != GPU_WATCHING && !gpus->no_hardware && !gpus->released) {
		TEXT_FORMAT(reason, "GPUs are not watched: %s", report->reason);
		report_unknown(report, reason);
	}
	health_worsen(&snapshot->health, report->health.level, report->health.reason);
}
