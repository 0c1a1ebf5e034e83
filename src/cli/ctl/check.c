/* The check command: one line, and the exit status of a Nagios plugin. It fails closed. */
#include <inttypes.h>

#include "base/text.h"
#include "base/thread.h"
#include "cli/ctl/output.h"
#include "cli/ctl/reply.h"
#include "config/values.h"
#include "control/protocol.h"
#include "view/json_put.h"

/* In ms. The timer fires after the request's own timeout, whose message names the daemon. */
#define TIMER_SLACK 500

/* By exit status. */
static const struct {
	enum health_level level;
	const char *label;
} results[] = {
	{ HEALTH_OK, "OK" },
	{ HEALTH_WARNING, "WARNING" },
	{ HEALTH_CRITICAL, "CRITICAL" },
	[CHECK_UNKNOWN] = { HEALTH_UNKNOWN, "UNKNOWN" },
};

static int print_result(const struct options *options, json_object *reply)
{
	static pthread_mutex_t first_result = PTHREAD_MUTEX_INITIALIZER;
	uint64_t alarms = number_of(reply, "alarm_count"), ports = number_of(reply, "ports_active");
	char line[1024];
	int status = 0;

	/* Never unlocked: of the main thread and the timer, one prints and ends the program. */
	pthread_mutex_lock(&first_result);
	while (status < CHECK_UNKNOWN &&
	       !text_equal(text_of(reply, "health"), health_name(results[status].level)))
		status++;
	if (options->json) {
		output_json(reply, true);
		return status;
	}
	TEXT_FORMAT(line, "%s: %s", results[status].label, text_of(reply, "reason"));
	if (!status)
		TEXT_APPEND(line, "%" PRIu64 " port%s active", ports, plural(ports));
	if (alarms > 1)
		TEXT_APPEND(line, " (and %" PRIu64 " more alarm%s)", alarms - 1,
			    plural(alarms - 1));
	/* To Nagios, what follows a bar is performance data. */
	for (char *bar = line; (bar = strchr(bar, '|'));)
		*bar = '/';
	puts(line);
	return status;
}

int check_unknown(const struct options *options, const char *reason)
{
	json_object *reply = control_reply();

	put_text(reply, "health", health_name(HEALTH_UNKNOWN));
	put_text(reply, "reason", reason);
	int status = print_result(options, reply);

	json_object_put(reply);
	return status;
}

static void *give_up_in_time(void *argument)
{
	const struct options *options = argument;
	struct timespec wait = clock_timespec(options->timeout + TIMER_SLACK);
	char reason[TEXT_SIZE];

	nanosleep(&wait, NULL);
	TEXT_FORMAT(reason, "the check has not ended within %s; reading the settings may hang",
		    format_duration(options->timeout).text);
	check_unknown(options, reason);
	fflush(stdout);
	_exit(CHECK_UNKNOWN);
}

/* A thread, since no signal handler runs while the process waits for a dead file server. */
void check_start_timer(const struct options *options)
{
	thread_start(NULL, "timer", give_up_in_time, (void *)options);
}

int run_check(const struct options *options)
{
	struct no_reply why;
	uint32_t ignored = 0;

	if (options->ignore && !parse_alarm_kinds(options->ignore, &ignored, &why.error)) {
		fail_at(&why.error, "--ignore");
		return check_unknown(options, why.error.text);
	}
	struct number_text mask;

	TEXT_FORMAT(mask.text, "%u", ignored);
	json_object *reply = ask_daemon(options, "check", mask.text, &why);
	int status = reply ? print_result(options, reply) : check_unknown(options, why.error.text);

	json_object_put(reply);
	return status;
}
