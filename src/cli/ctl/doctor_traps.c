/* Why traps don't come: snmpd has nowhere to send them, or the daemon holds them back. */
#include <inttypes.h>

#include "base/text.h"
#include "cli/ctl/doctor.h"

/* The count outlives restarts, so it may tell of long ago. */
static void check_limit(struct doctor *doctor)
{
	uint64_t held = number_of(doctor->status, "events_suppressed");

	if (!doctor->daemon || !held)
		return;
	find(doctor, VERDICT_NOTE, "notify-limit",
	     "notify-limit has held back %" PRIu64
	     " notification%s so far; the log marks each as suppressed",
	     held, plural(held));
	mend(doctor, NULL, "rdma-snmpctl alarms --all");
}

static void check_sinks(struct doctor *doctor)
{
	const struct directive *sink = snmpd_conf_sink(&doctor->conf);

	if (sink) {
		find(doctor, VERDICT_OK, "trap-sink", "traps go where the %s at %s:%u says",
		     sink->words[0], sink->file, sink->line);
	} else {
		find(doctor, VERDICT_WARNING, "trap-sink",
		     "snmpd has no trap sink, so it drops every notification; polling works without one");
		/* Not in our drop-in, which everyone can read. */
		mend(doctor, doctor->conf.main_file, "trap2sink RECEIVER-HOST COMMUNITY");
		mend(doctor, NULL, RESTART_SNMPD);
	}
}

void check_traps(struct doctor *doctor)
{
	if (doctor->conf.complete)
		check_sinks(doctor);
	check_limit(doctor);
	if (doctor->options->settings->disabled_kinds == EVERY_ALARM_KIND)
		find(doctor, VERDICT_WARNING, "health-disable",
		     "health-disable turns every alarm off, so there is no trap to send; take it out of %s, and reload rdma-snmpd",
		     doctor->options->settings_file);
}
