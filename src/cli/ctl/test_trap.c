#include <inttypes.h>
#include <unistd.h>

#include "base/number.h"
#include "base/text.h"
#include "cli/ctl/output.h"
#include "cli/ctl/reply.h"
#include "cli/ctl/snmpd_conf.h"
#include "view/snapshot_json.h"

#define ASK_EVERY_MICROSECONDS 20000

/* The daemon's last word on the test's delivery; NULL if it has none. */
static json_object *send_and_follow(const struct options *options, struct no_reply *why)
{
	msec_t deadline = clock_now() + options->timeout;
	json_object *reply = ask_daemon(options, "test-trap", NULL, why);
	char sequence[24];

	if (!reply)
		return NULL;
	TEXT_FORMAT(sequence, "%" PRIu64, number_of(reply, "sequence"));
	do {
		json_object_put(reply);
		usleep(ASK_EVERY_MICROSECONDS);
		reply = ask_daemon(options, "delivery", sequence, why);
	} while (reply && !flag_of(reply, "accepted") && clock_now() < deadline);
	return reply;
}

/* snmpd accepts a notification also when it has nowhere to send it. */
static bool lacks_sink(const struct options *options, json_object *reply)
{
	struct snmpd_conf conf;

	snmpd_conf_read(&conf, "snmpd", options->snmpd_config);
	bool has_sink = snmpd_conf_sink(&conf) != NULL, known = has_sink || conf.complete;

	snmpd_conf_clear(&conf);
	json_object_object_add(reply, "trap_sink",
			       known ? json_object_new_boolean(has_sink) : NULL);
	return known && !has_sink;
}

static void print_outcome(const struct options *options, json_object *reply, bool no_sink)
{
	uint64_t sequence = number_of(reply, "sequence");

	if (!flag_of(reply, "accepted"))
		output_text(
			"snmpd has not accepted rdmaTestNotification within %s: %s. It stays queued, as event %" PRIu64
			". Run rdma-snmpctl doctor.",
			format_duration(options->timeout).text,
			flag_of(member_of(reply, "daemon"), "connected")
				? "it is connected, but doesn't answer"
				: "rdma-snmpd is not connected to it",
			sequence);
	else
		output_text(
			"snmpd accepted rdmaTestNotification, with rdmaEventSeq %" PRIu64 ". %s",
			sequence,
			no_sink ? "But its configuration has no trap sink, so expect it nowhere. Run rdma-snmpctl doctor."
				: "snmpd doesn't tell whether it arrived: look for it at the receiver.");
}

int run_test_trap(const struct options *options)
{
	struct no_reply why;
	json_object *reply = send_and_follow(options, &why);

	if (!reply)
		return complain("%s", why.error.text);
	bool accepted = flag_of(reply, "accepted"), no_sink = lacks_sink(options, reply);

	if (options->json)
		output_json(reply, false);
	else
		print_outcome(options, reply, no_sink);
	json_object_put(reply);
	return accepted ? EXIT_FINE : EXIT_FAILED;
}
