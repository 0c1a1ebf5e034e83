/* Why a fabric's figures are missing or old. Only the daemon analyses them. */
#include <inttypes.h>

#include "base/text.h"
#include "cli/ctl/doctor.h"

static void check_analysis(struct doctor *doctor, json_object *fabric)
{
	const char *status = text_of(fabric, "status"), *reason = text_of(fabric, "status_reason");

	if (text_equal(status, "current")) {
		find(doctor, VERDICT_OK, "fabric",
		     "the fabric is analysed, from files that are %s old",
		     format_age(number_of(fabric, "data_age_s")).text);
	} else if (text_equal(status, "pending")) {
		find(doctor, VERDICT_NOTE, "fabric", "the fabric's figures are not all there: %s",
		     reason);
	} else {
		find(doctor, VERDICT_WARNING, "fabric-files",
		     "the fabric's figures are %s: %s. Look at what writes the files, and whether rdma-snmpd's user may read them",
		     text_equal(status, "failed") ? "missing" : status, reason);
		mend(doctor, NULL, "systemctl status rdma-fabric-save.timer rdma-fabric-save");
	}
}

void check_fabric(struct doctor *doctor)
{
	json_object *fabric;

	/* A daemon that was not restarted after an upgrade may not tell. */
	if (!doctor->daemon || !json_object_object_get_ex(doctor->status, "fabric", &fabric))
		return;
	if (fabric) {
		check_analysis(doctor, fabric);
	} else if (doctor->options->settings->fabric_topology) {
		find(doctor, VERDICT_WARNING, "fabric",
		     "%s has fabric-topology, but the daemon runs without",
		     doctor->options->settings_file);
		mend(doctor, NULL, "systemctl reload rdma-snmpd");
	}
	uint64_t lost = number_of(fabric, "pairs_undeliverable");

	if (lost)
		find(doctor, VERDICT_WARNING, "fabric-fault",
		     "the fabric has %" PRIu64
		     " undeliverable host pair%s; rdma-fabric on the same files shows where",
		     lost, plural(lost));
}
