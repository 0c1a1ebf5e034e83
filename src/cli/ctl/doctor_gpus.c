/* Why GPUs are not watched, or not well. Only the daemon loads NVML. */
#include "base/text.h"
#include "cli/ctl/doctor.h"

/* The build defines it; this is for tools that read the file alone. */
#ifndef GPU_DROP_IN
#define GPU_DROP_IN "/usr/share/rdma-snmp/systemd/gpu.conf"
#endif
#define DROP_IN_FOLDER "/etc/systemd/system/rdma-snmpd.service.d/"

static void explain_status(struct doctor *doctor, const char *status, const char *reason)
{
	if (text_equal(status, "starting")) {
		find(doctor, VERDICT_NOTE, "gpu", "%s; ask again in a moment", reason);
	} else if (text_equal(status, "noLibrary")) {
		find(doctor, VERDICT_WARNING, "gpu-library",
		     "GPUs are not watched: %s. Install the NVIDIA driver's library, or give its path as gpu-library in %s",
		     reason, doctor->options->settings_file);
		mend(doctor, NULL, "ldconfig -p | grep libnvidia-ml");
	} else if (text_equal(status, "noDriver")) {
		find(doctor, VERDICT_WARNING, "gpu-driver",
		     "GPUs are not watched: %s. If nvidia-smi works, the service lacks the drop-in that admits the NVIDIA devices, or was started before the driver",
		     reason);
		mend(doctor, NULL, "install -D -m 644 -t " DROP_IN_FOLDER " %s", GPU_DROP_IN);
		mend(doctor, NULL, "systemctl daemon-reload && systemctl restart rdma-snmpd");
	} else {
		find(doctor, VERDICT_WARNING, "gpu-nvml", "GPUs are not watched: %s", reason);
		mend(doctor, NULL, "journalctl -k -g NVRM");
	}
}

static void check_gpu(struct doctor *doctor, json_object *gpu, bool watching)
{
	const char *health = text_of(gpu, "health"), *reason = text_of(gpu, "reason");

	if (text_equal(health, "critical") || text_equal(health, "warning")) {
		find(doctor, VERDICT_WARNING, "gpu-fault", "%s", reason);
		mend(doctor, NULL, "journalctl -k -g NVRM");
	} else if (watching && text_equal(health, "unknown")) {
		find(doctor, VERDICT_WARNING, "gpu-unwatched", "%s", reason);
	} else if (watching && text_equal(health, "notMonitored")) {
		find(doctor, VERDICT_NOTE, "gpu-unmonitored", "%s", reason);
	}
}

void check_gpus(struct doctor *doctor)
{
	const char *status = text_of(doctor->status, "gpu_status");
	size_t count = count_of(doctor->status, "gpus");
	bool watching = text_equal(status, "watching");
	json_object *gpu;

	if (text_equal(status, "off") && doctor->options->settings->gpu) {
		find(doctor, VERDICT_WARNING, "gpu", "%s has gpu on, but the daemon runs without",
		     doctor->options->settings_file);
		mend(doctor, NULL, "systemctl reload rdma-snmpd");
	}
	if (!*status || text_equal(status, "off"))
		return;
	if (watching)
		find(doctor, count ? VERDICT_OK : VERDICT_NOTE, "gpu", "NVML works, with %zu GPU%s",
		     count, plural(count));
	else
		explain_status(doctor, status, text_of(doctor->status, "gpu_status_reason"));
	FOR_EACH_ROW (gpu, doctor->status, "gpus")
		check_gpu(doctor, gpu, watching);
}
