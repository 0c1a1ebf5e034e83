/* Why a source of data gives nothing, or too little: RDMA devices, GPUs and the fabric. */
#include <errno.h>
#include <inttypes.h>

#include "base/text.h"
#include "cli/ctl/doctor.h"
#include "sysfs/discovery.h"

/* How many ports a check names at most; a host can have a thousand. */
#define PORTS_NAMED 8

static void explain_no_devices(struct doctor *doctor)
{
	const struct settings *settings = doctor->options->settings;
	const char *root = doctor->daemon ? text_of(doctor->daemon, "sysfs") : settings->sysfs;
	struct discovery found;
	const struct listing *names = &found.names;
	size_t passing = 0;

	discovery_init(&found, root);
	discovery_update(&found);
	for (size_t i = 0; i < names->count; i++)
		passing += filter_passes(&settings->devices, names->names[i]);
	if (found.error && found.error != ENOENT) {
		diagnose(doctor, VERDICT_PROBLEM, "devices", "cannot list %s: %s", found.folder,
			 strerror(found.error));
	} else if (names->count && !passing) {
		diagnose(
			doctor, VERDICT_PROBLEM, "device-filter",
			"device-include or device-exclude in %s leaves out every device, such as %s; change it",
			doctor->options->settings_file, names->names[0]);
		remedy(doctor, NULL, "systemctl reload rdma-snmpd");
	} else if (names->count) {
		diagnose(
			doctor, VERDICT_PROBLEM, "devices",
			"%s has %s, but rdma-snmpd sees no device: the link may dangle, or the daemon may have other settings or another network namespace",
			found.folder, names->names[0]);
		remedy(doctor, NULL, "journalctl -u rdma-snmpd -n 20");
	} else {
		diagnose(
			doctor, VERDICT_PROBLEM, "devices",
			"there is no RDMA device in %s, so the tables are empty. Find the card, and load its RDMA driver: mlx5_ib for NVIDIA, else mlx4_ib, hfi1, irdma, bnxt_re or efa",
			found.folder);
		remedy(doctor, NULL, "lspci -k");
		remedy(doctor, NULL, "modprobe mlx5_ib");
	}
	discovery_free(&found);
}

static void check_faults(struct doctor *doctor)
{
	json_object *device;

	FOR_EACH_ROW (device, doctor->status, "devices") {
		const char *name = text_of(device, "name"), *status = text_of(device, "status");

		if (text_equal(status, "present") || text_equal(status, "away"))
			continue;
		diagnose(doctor, VERDICT_WARNING, "device-fault",
			 "%s is %s, so its rows have holes%s", name, status,
			 text_equal(status, "gone") ? "; if it is retired, forget it" : "");
		remedy(doctor, NULL, "journalctl -k -n 50");
		if (text_equal(status, "gone"))
			remedy(doctor, NULL, "rdma-snmpctl forget %s", name);
	}
}

static bool lacks_counters(json_object *status, json_object *port)
{
	json_object *counters = member_of(port, "counters"), *device = device_of(status, port);
	const char *driver = text_of(device, "driver");

	if (number_of(port, "driver_counters") ||
	    (json_object_is_type(counters, json_type_object) &&
	     json_object_object_length(counters)))
		return false;
	/* Virtual functions, siw and usnic never have counters. */
	return text_equal(text_of(device, "status"), "present") &&
	       !flag_of(device, "virtual_function") && !text_equal(driver, "siw") &&
	       !text_starts(driver, "usnic");
}

static void check_counters(struct doctor *doctor)
{
	const struct filter *filter = &doctor->options->settings->counters;
	char names[TEXT_SIZE] = "";
	size_t count = 0;
	json_object *port;

	FOR_EACH_ROW (port, doctor->status, "ports")
		if (lacks_counters(doctor->status, port) && count++ < PORTS_NAMED)
			TEXT_APPEND(names, "%s%s", *names ? ", " : "", text_of(port, "name"));
	if (count > PORTS_NAMED)
		TEXT_APPEND(names, " and %zu more", count - PORTS_NAMED);
	if (count && (filter->include || filter->exclude)) {
		diagnose(
			doctor, VERDICT_WARNING, "counter-filter",
			"there are no counters for %s; counter-include or counter-exclude in %s may leave them all out",
			names, doctor->options->settings_file);
	} else if (count) {
		diagnose(
			doctor, VERDICT_WARNING, "namespace",
			"there are no counters for %s. The kernel shows them only in the host's network namespace, so give a container the host's network, and take PrivateNetwork out of a unit",
			names);
		remedy(doctor, NULL, "docker run --network host ...");
	}
}

static void check_saturation(struct doctor *doctor)
{
	size_t count = 0;
	json_object *port;

	FOR_EACH_ROW (port, doctor->status, "ports") {
		const char *name = text_of(port, "name");

		if (!strchr(name, '/') || !member_of(port, "saturated") || count++ >= PORTS_NAMED)
			continue;
		diagnose(
			doctor, VERDICT_WARNING, "saturation",
			"%s has counters that are stuck at their maximum, and hide any rise until they are reset: %s",
			name, text_of(port, "saturated"));
		remedy(doctor, NULL, "%s",
		       port_reset_command(name, text_equal(text_of(port, "link_layer"),
							   link_layer_name(LAYER_OMNI_PATH)))
			       .text);
	}
	if (count > PORTS_NAMED)
		diagnose(doctor, VERDICT_WARNING, "saturation",
			 "so have %zu more ports; see \"saturated\" in rdma-snmpctl status --json",
			 count - PORTS_NAMED);
}

void check_devices(struct doctor *doctor)
{
	size_t devices = count_of(doctor->status, "devices");
	size_t ports = count_of(doctor->status, "ports");

	if (!devices) {
		explain_no_devices(doctor);
		return;
	}
	diagnose(doctor, VERDICT_OK, "devices", "%zu RDMA device%s, with %zu port%s", devices,
		 plural(devices), ports, plural(ports));
	check_faults(doctor);
	check_counters(doctor);
	check_saturation(doctor);
}

/* The build defines it; this is for tools that read the file alone. */
#ifndef GPU_DROP_IN
#define GPU_DROP_IN "/usr/share/rdma-snmp/systemd/gpu.conf"
#endif
#define DROP_IN_FOLDER "/etc/systemd/system/rdma-snmpd.service.d/"

static void explain_status(struct doctor *doctor, const char *status, const char *reason)
{
	if (text_equal(status, "starting")) {
		diagnose(doctor, VERDICT_NOTE, "gpu", "%s; ask again in a moment", reason);
	} else if (text_equal(status, "released")) {
		diagnose(doctor, VERDICT_NOTE, "gpu", "%s", reason);
	} else if (text_equal(status, "noLibrary")) {
		diagnose(
			doctor, VERDICT_WARNING, "gpu-library",
			"GPUs are not watched: %s. Install the NVIDIA driver's library, or give its path as gpu-library in %s",
			reason, doctor->options->settings_file);
		remedy(doctor, NULL, "ldconfig -p | grep libnvidia-ml");
	} else if (text_equal(status, "noDriver")) {
		diagnose(
			doctor, VERDICT_WARNING, "gpu-driver",
			"GPUs are not watched: %s. If nvidia-smi works, the service lacks the drop-in that admits the NVIDIA devices, or was started before the driver",
			reason);
		remedy(doctor, NULL, "install -D -m 644 -t " DROP_IN_FOLDER " %s", GPU_DROP_IN);
		remedy(doctor, NULL, "systemctl daemon-reload && systemctl restart rdma-snmpd");
	} else {
		diagnose(doctor, VERDICT_WARNING, "gpu-nvml", "GPUs are not watched: %s", reason);
		remedy(doctor, NULL, "journalctl -k -g NVRM");
	}
}

static void check_gpu(struct doctor *doctor, json_object *gpu, bool watching)
{
	const char *health = text_of(gpu, "health"), *reason = text_of(gpu, "reason");

	if (text_equal(health, "critical") || text_equal(health, "warning")) {
		diagnose(doctor, VERDICT_WARNING, "gpu-fault", "%s", reason);
		remedy(doctor, NULL, "journalctl -k -g NVRM");
	} else if (watching && text_equal(health, "unknown")) {
		diagnose(doctor, VERDICT_WARNING, "gpu-unwatched", "%s", reason);
	} else if (watching && text_equal(health, "notMonitored")) {
		diagnose(doctor, VERDICT_NOTE, "gpu-unmonitored", "%s", reason);
	}
}

void check_gpus(struct doctor *doctor)
{
	const char *status = text_of(doctor->status, "gpu_status");
	size_t count = count_of(doctor->status, "gpus");
	bool watching = text_equal(status, "watching");
	json_object *gpu;

	if (text_equal(status, "off") && doctor->options->settings->gpu) {
		diagnose(doctor, VERDICT_WARNING, "gpu",
			 "%s has gpu on, but the daemon runs without",
			 doctor->options->settings_file);
		remedy(doctor, NULL, "systemctl reload rdma-snmpd");
	}
	if (!*status || text_equal(status, "off"))
		return;
	if (watching)
		diagnose(doctor, count ? VERDICT_OK : VERDICT_NOTE, "gpu",
			 "NVML works, with %zu GPU%s", count, plural(count));
	else
		explain_status(doctor, status, text_of(doctor->status, "gpu_status_reason"));
	FOR_EACH_ROW (gpu, doctor->status, "gpus")
		check_gpu(doctor, gpu, watching);
}

static void check_analysis(struct doctor *doctor, json_object *fabric)
{
	const char *status = text_of(fabric, "status"), *reason = text_of(fabric, "status_reason");

	if (text_equal(status, "current")) {
		diagnose(doctor, VERDICT_OK, "fabric",
			 "the fabric is analysed, from files that are %s old",
			 format_age(number_of(fabric, "data_age_s")).text);
	} else if (text_equal(status, "pending")) {
		diagnose(doctor, VERDICT_NOTE, "fabric",
			 "the fabric's figures are not all there: %s", reason);
	} else {
		diagnose(
			doctor, VERDICT_WARNING, "fabric-files",
			"the fabric's figures are %s: %s. Look at what writes the files, and whether rdma-snmpd's user may read them",
			text_equal(status, "failed") ? "missing" : status, reason);
		remedy(doctor, NULL, "systemctl status rdma-fabric-save.timer rdma-fabric-save");
	}
}

static void check_switch_counters(struct doctor *doctor, json_object *counters)
{
	if (!member_of(counters, "reason"))
		return;
	diagnose(doctor, VERDICT_WARNING, "fabric-counters",
		 "the switches' errors are not watched: %s", text_of(counters, "reason"));
	remedy(doctor, NULL, "systemctl status rdma-fabric-save.timer rdma-fabric-save");
}

void check_fabric(struct doctor *doctor)
{
	json_object *fabric;

	/* An older daemon, not restarted after an upgrade, lacks this key. */
	if (!doctor->daemon || !json_object_object_get_ex(doctor->status, "fabric", &fabric))
		return;
	if (fabric) {
		check_analysis(doctor, fabric);
		check_switch_counters(doctor, member_of(fabric, "counters"));
	} else if (doctor->options->settings->fabric_topology) {
		diagnose(doctor, VERDICT_WARNING, "fabric",
			 "%s has fabric-topology, but the daemon runs without",
			 doctor->options->settings_file);
		remedy(doctor, NULL, "systemctl reload rdma-snmpd");
	}
	uint64_t lost = number_of(fabric, "pairs_undeliverable");

	if (lost)
		diagnose(doctor, VERDICT_WARNING, "fabric-fault",
			 "the fabric has %" PRIu64
			 " undeliverable host pair%s; rdma-fabric on the same files shows where",
			 lost, plural(lost));
}
