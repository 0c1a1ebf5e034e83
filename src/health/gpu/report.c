/* The GPUs' part of a snapshot. */
#include "base/alloc.h"
#include "base/text.h"
#include "health/gpu/internal.h"

static struct health base_health_of(const struct watched_gpu *gpu)
{
	struct health health = { gpu->base_health.level, "" };

	if (*gpu->base_health.reason)
		TEXT_FORMAT(health.reason, "%s: %s", gpu->known.identity.uuid,
			    gpu->base_health.reason);
	return health;
}

/* An exempt GPU keeps its faults, but shows none. */
static size_t shown_latches(const struct gpus *gpus, const struct watched_gpu *gpu)
{
	return gpus_exemption(gpus) ? 0 : gpu->latch_count;
}

static void report_instances(const struct gpus *gpus, const struct watched_gpu *gpu,
			     struct gpu_report *report)
{
	for (size_t i = 0; i < gpu->instance_count; i++) {
		struct gpu_instance *row = ARRAY_APPEND(report->instances, report->instance_count);

		*row = gpu->instances[i];
		row->health = base_health_of(gpu);
		for (size_t at = 0; at < shown_latches(gpus, gpu); at++) {
			const struct gpu_latch *latch = &gpu->latches[at];
			struct finding fault = gpu_describe_fault(gpu, latch);

			if (!latch->confined || gpu_part_contains(latch->part, row->part))
				health_worsen(&row->health, HEALTH_CRITICAL, fault.text);
		}
	}
}

static void report_gpu(const struct gpus *gpus, const struct watched_gpu *gpu,
		       struct snapshot *snapshot)
{
	struct gpu_report *report = &snapshot->gpu;
	struct gpu *row = ARRAY_APPEND(report->gpus, report->gpu_count);

	row->index = gpu->known.index;
	row->identity = gpu->known.identity;
	row->last_xid = gpu->known.last_xid;
	row->counts = gpu->counts;
	row->health = base_health_of(gpu);
	for (size_t i = 0; i < shown_latches(gpus, gpu); i++) {
		const struct gpu_latch *latch = &gpu->latches[i];
		struct finding fault = gpu_describe_fault(gpu, latch);
		/* Without instance rows, only the GPU's own can show the fault. */
		bool partial = latch->confined && gpu->instance_count;

		health_worsen(&row->health, partial ? HEALTH_WARNING : HEALTH_CRITICAL, fault.text);
		health_worsen(&report->health, HEALTH_CRITICAL, fault.text);
	}
	health_worsen(&report->health, row->health.level, row->health.reason);
	gpu_find_nearest(gpus, snapshot, row);
	report_instances(gpus, gpu, report);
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
	/* One settings file may serve hosts with and without GPUs. */
	if (!exemption && report->status != GPU_WATCHING && !gpus->no_hardware) {
		TEXT_FORMAT(reason, "GPUs are not watched: %s", report->reason);
		health_worsen(&report->health, HEALTH_UNKNOWN, reason);
	}
	health_worsen(&snapshot->health, report->health.level, report->health.reason);
}
