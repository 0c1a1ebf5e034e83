/* Why there are no devices, or no counters to go by. */
#include <errno.h>

#include "base/text.h"
#include "cli/ctl/doctor.h"
#include "sysfs/discovery.h"

/* Of each cause; a host can have a thousand ports. */
#define PORTS_NAMED 8

static void explain_no_devices(struct doctor *doctor)
{
	const struct settings *settings = doctor->options->settings;
	const char *root = doctor->daemon ? text_of(doctor->daemon, "sysfs") : settings->sysfs;
	struct discovery found;
	const struct listing *names = &found.names;
	size_t passing = 0;

	discovery_init(&found, root);
	discovery_update(&found, false);
	for (size_t i = 0; i < names->count; i++)
		passing += filter_passes(&settings->devices, names->names[i]);
	if (found.error && found.error != ENOENT) {
		find(doctor, VERDICT_PROBLEM, "devices", "cannot list %s: %s", found.folder,
		     strerror(found.error));
	} else if (names->count && !passing) {
		find(doctor, VERDICT_PROBLEM, "device-filter",
		     "device-include or device-exclude in %s leaves out every device, such as %s; change it",
		     doctor->options->settings_file, names->names[0]);
		mend(doctor, NULL, "systemctl reload rdma-snmpd");
	} else if (names->count) {
		find(doctor, VERDICT_PROBLEM, "devices",
		     "%s has %s, but rdma-snmpd sees no device: the link may dangle, or the daemon may have other settings or another network namespace",
		     found.folder, names->names[0]);
		mend(doctor, NULL, "journalctl -u rdma-snmpd -n 20");
	} else {
		find(doctor, VERDICT_PROBLEM, "devices",
		     "there is no RDMA device in %s, so the tables are empty. Find the card, and load its RDMA driver: mlx5_ib for NVIDIA, else mlx4_ib, hfi1, irdma, bnxt_re or efa",
		     found.folder);
		mend(doctor, NULL, "lspci -k");
		mend(doctor, NULL, "modprobe mlx5_ib");
	}
	discovery_free(&found);
}

static void check_faults(struct doctor *doctor)
{
	json_object *device;

	FOR_EACH_ROW (device, doctor->status, "devices") {
		const char *name = text_of(device, "name"), *status = text_of(device, "status");

		if (text_equal(status, "present"))
			continue;
		find(doctor, VERDICT_WARNING, "device-fault", "%s is %s, so its rows have holes%s",
		     name, status,
		     text_equal(status, "gone") ? "; if it is retired, forget it" : "");
		mend(doctor, NULL, "journalctl -k -n 50");
		if (text_equal(status, "gone"))
			mend(doctor, NULL, "rdma-snmpctl forget %s", name);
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
	/* These have none anywhere. */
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
		find(doctor, VERDICT_WARNING, "counter-filter",
		     "there are no counters for %s; counter-include or counter-exclude in %s may leave them all out",
		     names, doctor->options->settings_file);
	} else if (count) {
		find(doctor, VERDICT_WARNING, "namespace",
		     "there are no counters for %s. The kernel shows them only in the host's network namespace, so give a container the host's network, and take PrivateNetwork out of a unit",
		     names);
		mend(doctor, NULL, "docker run --network host ...");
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
		find(doctor, VERDICT_WARNING, "saturation",
		     "%s has counters that are stuck at their maximum, and hide any rise until they are reset: %s",
		     name, text_of(port, "saturated"));
		mend(doctor, NULL, "%s",
		     port_reset_command(name, text_equal(text_of(port, "link_layer"),
							 link_layer_name(LAYER_OMNI_PATH)))
			     .text);
	}
	if (count > PORTS_NAMED)
		find(doctor, VERDICT_WARNING, "saturation",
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
	find(doctor, VERDICT_OK, "devices", "%zu RDMA device%s, with %zu port%s", devices,
	     plural(devices), ports, plural(ports));
	check_faults(doctor);
	check_counters(doctor);
	check_saturation(doctor);
}
