#include "cli/ctl/doctor.h"

#include <inttypes.h>

#include "base/text.h"
#include "cli/ctl/direct.h"
#include "collect/settings_check.h"
#include "control/protocol.h"
#include "view/snapshot_json.h"

#define VERDICT_WIDTH 9

static const struct {
	const char *name;
	enum colour colour;
} verdicts[] = {
	[VERDICT_OK] = { "ok", GREEN },
	[VERDICT_NOTE] = { "note", PLAIN },
	[VERDICT_WARNING] = { "warning", YELLOW },
	[VERDICT_PROBLEM] = { "problem", RED },
};

void diagnose(struct doctor *doctor, enum verdict verdict, const char *check, const char *format,
	      ...)
{
	char text[PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	text_vformat(text, sizeof(text), format, arguments);
	va_end(arguments);
	doctor->counts[verdict]++;
	doctor->last = add_row(doctor->findings);
	put_text(doctor->last, "check", check);
	put_text(doctor->last, "verdict", verdicts[verdict].name);
	put_text(doctor->last, "text", text);
	put_list(doctor->last, "mend");
}

void remedy(struct doctor *doctor, const char *file, const char *format, ...)
{
	json_object *step = add_row(member_of(doctor->last, "mend"));
	char line[PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	text_vformat(line, sizeof(line), format, arguments);
	va_end(arguments);
	put_text(step, "file", file ? file : "");
	put_text(step, "line", line);
}

static void check_daemon(struct doctor *doctor)
{
	struct no_reply why;

	doctor->status = ask_daemon(doctor->options, "status", NULL, &why);
	doctor->daemon = member_of(doctor->status, "daemon");
	if (doctor->status) {
		diagnose(doctor, VERDICT_OK, "daemon",
			 "rdma-snmpd %s is running, as process %" PRIu64,
			 text_of(doctor->daemon, "version"), number_of(doctor->daemon, "pid"));
		return;
	}
	if (why.kind == DAEMON_NO_PERMISSION) {
		diagnose(doctor, VERDICT_WARNING, "daemon", "%s", why.error.text);
		remedy(doctor, NULL, "sudo rdma-snmpctl doctor");
	} else if (why.kind == DAEMON_NOT_RUNNING) {
		diagnose(
			doctor, VERDICT_PROBLEM, "daemon",
			"%s. If it does run, give its --config or --state-dir here too; its log says why it stopped, or has no socket",
			why.error.text);
		remedy(doctor, NULL, "systemctl enable --now rdma-snmpd");
		remedy(doctor, NULL, "journalctl -u rdma-snmpd -n 20");
	} else {
		diagnose(doctor, VERDICT_PROBLEM, "daemon", "%s", why.error.text);
		remedy(doctor, NULL, "systemctl restart rdma-snmpd");
	}
	doctor->status = direct_status(doctor->options, &why.error);
	direct_stop();
	if (!doctor->status)
		diagnose(doctor, VERDICT_WARNING, "devices", "%s", why.error.text);
}

/* Not events_suppressed, which also counts what the flap rule held back. */
static void check_limit(struct doctor *doctor)
{
	uint64_t held = number_of(doctor->status, "events_throttled");

	if (!doctor->daemon || !held)
		return;
	diagnose(doctor, VERDICT_NOTE, "notify-limit",
		 "notify-limit has held back %" PRIu64
		 " notification%s since rdma-snmpd started; the log marks each as suppressed",
		 held, plural(held));
	remedy(doctor, NULL, "rdma-snmpctl alarms --all");
}

static void check_health_disable(struct doctor *doctor)
{
	if (doctor->options->settings->disabled_kinds == EVERY_ALARM_KIND)
		diagnose(
			doctor, VERDICT_WARNING, "health-disable",
			"health-disable turns every alarm off, so there is no trap to send; take it out of %s, and reload rdma-snmpd",
			doctor->options->settings_file);
}

static void warn_of_setting(void *doctor, const char *line)
{
	diagnose(doctor, VERDICT_WARNING, "settings", "%s", line);
}

/* The steps are not wrapped, so that they can be copied and pasted. */
static void print_steps(json_object *finding)
{
	const char *last_file = NULL;
	json_object *step;

	FOR_EACH_ROW (step, finding, "mend") {
		const char *file = text_of(step, "file");
		bool needs_heading = !last_file || !text_equal(file, last_file);

		if (needs_heading && *file)
			output_item(PLAIN, "", VERDICT_WIDTH, "Put in %s:", file);
		else if (needs_heading)
			output_item(PLAIN, "", VERDICT_WIDTH, "Run:");
		last_file = file;
		output_field(PLAIN, "", VERDICT_WIDTH + 2);
		output_field(BOLD, text_of(step, "line"), 0);
		output_end_line();
	}
}

static void print_report(const struct doctor *doctor, json_object *report)
{
	unsigned problems = doctor->counts[VERDICT_PROBLEM];
	unsigned warnings = doctor->counts[VERDICT_WARNING];
	json_object *finding;

	FOR_EACH_ROW (finding, report, "findings") {
		const char *text = text_of(finding, "text");
		size_t verdict = 0;

		while (!text_equal(verdicts[verdict].name, text_of(finding, "verdict")))
			verdict++;
		output_item(verdicts[verdict].colour, verdicts[verdict].name, VERDICT_WIDTH, "%s%s",
			    text, text[strlen(text) - 1] == '?' ? "" : ".");
		print_steps(finding);
	}
	output_end_line();
	if (problems || warnings)
		output_text("%u problem%s, %u warning%s.", problems, plural(problems), warnings,
			    plural(warnings));
	else if (doctor->counts[VERDICT_NOTE])
		output_text(
			"No problem was found. If a walk still fails, a note above may say why. rdma-snmpctl test-trap tries the way to the NOC.");
	else
		output_text(
			"Nothing is wrong here. rdma-snmpctl test-trap tries the way to the NOC.");
}

int run_doctor(const struct options *options)
{
	json_object *report = control_reply();
	struct doctor doctor = { .options = options, .findings = put_list(report, "findings") };

	check_daemon(&doctor);
	if (doctor_listen_addresses(&doctor))
		check_listener(&doctor);
	else
		check_snmpd(&doctor);
	check_limit(&doctor);
	check_health_disable(&doctor);
	settings_check(options->settings,
		       (struct review){ .warn = warn_of_setting, .context = &doctor });
	check_mibs(&doctor);
	if (doctor.status)
		check_devices(&doctor);
	check_gpus(&doctor);
	check_fabric(&doctor);

	put_number(report, "problems", doctor.counts[VERDICT_PROBLEM]);
	put_number(report, "warnings", doctor.counts[VERDICT_WARNING]);
	if (options->json)
		output_json(report, false);
	else
		print_report(&doctor, report);
	json_object_put(report);
	json_object_put(doctor.status);
	snmpd_conf_clear(&doctor.conf);
	return doctor.counts[VERDICT_PROBLEM] ? EXIT_FAILED : EXIT_FINE;
}
