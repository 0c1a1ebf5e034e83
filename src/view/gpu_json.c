#include "view/json_parts.h"

static void describe_gpu_events(const struct gpu_counts *counts, const struct last_xid *last,
				json_object *out)
{
	bool xids = counts->kinds & 1U << GPU_XID;

	put_if(out, "last_xid", last->number, last->known);
	if (last->known)
		put_time(out, "last_xid_time", last->time);
	else
		json_object_object_add(out, "last_xid_time", NULL);
	put_if(out, "critical_xids", counts->critical_xids, xids);
	put_if(out, "ignored_xids", counts->ignored_xids, xids);
	put_if(out, "single_bit_ecc_events", counts->single_bit,
	       counts->kinds & 1U << GPU_SINGLE_BIT);
	put_if(out, "double_bit_ecc_events", counts->double_bit,
	       counts->kinds & 1U << GPU_DOUBLE_BIT);
}

static void describe_instance(const struct gpu_instance *instance, json_object *out)
{
	put_number(out, "gpu_instance", instance->part.gpu_instance);
	put_number(out, "compute_instance", instance->part.compute_instance);
	put_text(out, "uuid", instance->uuid);
	put_health(out, &instance->health);
	describe_gpu_events(&instance->counts, &instance->last_xid, out);
}

static void put_optional_flag(json_object *out, const char *key, struct optional_u64 flag)
{
	json_object_object_add(out, key,
			       flag.known ? json_object_new_boolean(flag.value != 0) : NULL);
}

static void describe_state(const struct gpu *gpu, json_object *out)
{
	const struct gpu_state *state = &gpu->state;

	put_optional(out, "correctable_remapped_rows", state->correctable_rows);
	put_optional(out, "uncorrectable_remapped_rows", state->uncorrectable_rows);
	put_optional_flag(out, "remap_pending", state->remap_pending);
	put_optional_flag(out, "remap_failed", state->remap_failed);
	put_optional_flag(out, "retirement_pending", state->retirement_pending);
	put_optional(out, "uncorrected_ecc_errors", state->uncorrected_ecc);
	put_optional(out, "contained_ecc_errors", gpu->contained_ecc);
	put_optional(out, "active_nvlinks", state->active_nvlinks);
	put_optional(out, "expected_nvlinks", gpu->expected_nvlinks);
	put_text(out, "slowdown",
		 state->slowdown.known ? gpu_slowdown_name((enum gpu_slowdown)state->slowdown.value)
				       : "");
	put_optional(out, "temperature_c", state->temperature);
	put_optional(out, "pcie_width", gpu->pcie_width);
	put_optional(out, "pcie_max_width", gpu->pcie_max_width);
	put_optional(out, "pcie_corrected_errors", gpu->pcie_errors[AER_CORRECTED]);
	put_optional(out, "pcie_nonfatal_errors", gpu->pcie_errors[AER_NONFATAL]);
	put_optional(out, "pcie_fatal_errors", gpu->pcie_errors[AER_FATAL]);
}

static void describe_gpu(const struct gpu_report *report, const struct gpu *gpu, json_object *out)
{
	put_text(out, "uuid", gpu->identity.uuid);
	put_number(out, "index", gpu->index);
	put_text(out, "name", gpu->identity.name);
	put_text(out, "pci_address", gpu->identity.pci_address);
	put_health(out, &gpu->health);
	describe_gpu_events(&gpu->counts, &gpu->last_xid, out);
	describe_state(gpu, out);
	put_text(out, "near_ports", gpu->near_ports);
	put_text(out, "nearest_port", gpu->nearest_port);
	put_text(out, "nearest_port_path",
		 *gpu->nearest_port ? pci_path_name((enum pci_path)gpu->nearest_path) : "");

	json_object *instances = put_list(out, "instances");

	for (size_t i = 0; i < report->instance_count; i++)
		if (report->instances[i].gpu_index == gpu->index)
			describe_instance(&report->instances[i], add_row(instances));
}

/*
 * Lists the GPUs' alarms, since a GPU's reason names only its worst. The alarm for an unwatched
 * GPU (severity unknown) is left out, since it would repeat that reason.
 */
static void describe_faults(const struct snapshot *snapshot, json_object *list)
{
	for (size_t i = 0; i < snapshot->alarm_count; i++) {
		const struct finding *finding = &snapshot->alarms[i].finding;

		if (finding->key.scope != SCOPE_GPU || finding->severity == HEALTH_UNKNOWN)
			continue;
		json_object *row = add_row(list);

		put_text(row, "entity", finding->entity);
		put_text(row, "health", health_name(finding->severity));
		put_text(row, "reason", finding->text);
	}
}

void gpu_json(const struct snapshot *snapshot, json_object *out)
{
	const struct gpu_report *report = &snapshot->gpu;

	/* The status is 0 when rdma-snmpctl made the snapshot itself, since it reads no GPUs. */
	put_text(out, "gpu_status", report->status ? gpu_status_name(report->status) : "");
	put_text(out, "gpu_status_reason", report->reason);
	put_optional(out, "gpus_found", report->presence.found);
	put_optional(out, "gpus_expected", report->presence.expected);
	put_text(out, "gpus_unlisted", report->presence.unlisted);
	describe_faults(snapshot, put_list(out, "gpu_faults"));

	json_object *gpus = put_list(out, "gpus");

	for (size_t i = 0; i < report->gpu_count; i++)
		describe_gpu(report, &report->gpus[i], add_row(gpus));
}
