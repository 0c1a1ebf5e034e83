/* The release-gpus command. It returns once NVML is released, so that a reset can follow it. */
#include <unistd.h>

#include "base/number.h"
#include "base/text.h"
#include "cli/ctl/output.h"
#include "cli/ctl/reply.h"
#include "model/gpu.h"

#define DEFAULT_DURATION "5m"
#define POLL_INTERVAL_US 20000

static bool wait_until_released(const struct options *options, struct no_reply *why)
{
	for (msec_t deadline = clock_now() + options->timeout; clock_now() < deadline;) {
		json_object *status = ask_daemon(options, "status", NULL, why);

		if (!status)
			return false;
		bool released = text_equal(text_of(status, "gpu_status"), "released");

		json_object_put(status);
		if (released)
			return true;
		usleep(POLL_INTERVAL_US);
	}
	return fail(
		&why->error,
		"rdma-snmpd was not seen to release NVML, in which a call may hang; see rdma-snmpctl status, or stop the service");
}

int run_release_gpus(const struct options *options)
{
	const char *text = options->arguments[0] ? options->arguments[0] : DEFAULT_DURATION;
	struct no_reply why;
	msec_t duration;

	if (!parse_duration(text, &duration) || duration > LONGEST_GPU_RELEASE) {
		print_error("\"%.200s\" is not a duration from 0 to 24h", text);
		return EXIT_BAD_INPUT;
	}
	json_object *reply = ask_daemon(options, "release-gpus", text, &why);
	int status = EXIT_FINE;

	if (!reply || (duration && !wait_until_released(options, &why)))
		status = print_error("%s", why.error.text);
	else if (options->json)
		output_json(reply, false);
	else if (duration)
		output_text(
			"rdma-snmpd has released the GPUs for %s. Its alarms stay as they are. rdma-snmpctl release-gpus 0 ends this sooner.",
			format_duration(duration).text);
	else
		output_text("rdma-snmpd goes back to watching the GPUs.");
	json_object_put(reply);
	return status;
}
