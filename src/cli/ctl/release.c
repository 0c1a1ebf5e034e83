/* The release-gpus command. It returns once NVML is released, so that a reset can follow it. */
#include "base/text.h"
#include "cli/ctl/output.h"
#include "cli/ctl/reply.h"
#include "model/gpu.h"

#define DEFAULT_DURATION "5m"

static bool is_released(json_object *status)
{
	return text_equal(text_of(status, "gpu_status"), "released");
}

static void wait_until_released(const struct options *options)
{
	json_object *status = ask_until(options, "status", NULL, is_released);

	if (!is_released(status))
		quit(EXIT_FAILED,
		     "rdma-snmpd was not seen to release NVML, in which a call may hang; see rdma-snmpctl status, or stop the service");
	json_object_put(status);
}

static void print_released(json_object *reply)
{
	msec_t duration = (msec_t)number_of(reply, "released_ms");

	if (duration)
		output_text(
			"rdma-snmpd has released the GPUs for %s. Its alarms stay as they are. rdma-snmpctl release-gpus 0 ends this sooner.",
			format_duration(duration).text);
	else
		output_text("rdma-snmpd goes back to watching the GPUs.");
}

int run_release_gpus(const struct options *options)
{
	const char *text = options->arguments[0] ? options->arguments[0] : DEFAULT_DURATION;
	msec_t duration;

	if (!parse_duration(text, &duration) || duration > LONGEST_GPU_RELEASE)
		quit(EXIT_BAD_INPUT, "\"%.200s\" is not a duration from 0 to 24h", text);
	json_object *reply = ask_or_quit(options, "release-gpus", text);

	if (duration)
		wait_until_released(options);
	output_report(options, reply, print_released);
	return EXIT_FINE;
}
