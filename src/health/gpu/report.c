/* The GPUs' part of a snapshot. */

#include "base/alloc.h"
#include "base/text.h"
#include "health/gpu/internal.h"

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

static void report_pcie(const struct watched_gpu *gpu, struct gpu *row)
{
	const struct pcie_reading *pcie = &row->state.pcie;
	int32_t width = pcie->links->now.width, best = pcie->links->best.width;

	if (pcie->link_count) {
		row->pcie_width = (struct optional_u64){ (uint64_t)width, width > 0 };
		row->pcie_max_width = (struct optional_u64){ (uint64_t)best, best > 0 };
	}
	for (enum link_end end = 0; end < LINK_ENDS; end++) {
		for (enum aer_class kind = 0; kind < AER_CLASSES; kind++) {
			row->pcie_errors[kind].value += gpu->pcie_totals[end][kind].total;
			row->pcie_errors[kind].known |= pcie->errors[end].known[kind];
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
	report_pcie(gpu, row);
	report_health(gpus, gpu, row, snapshot);
	gpu_find_nearest(gpus, snapshot, row);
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
	FOR_EACH (gpu, gpus->all, gpus->count)
		if (gpu->known.expected)
			report_gpu(gpus, gpu, snapshot);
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
