#include "monitor.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"
#include "base/thread.h"
#include "control.h"
#include "devices.h"
#include "fabric_duty.h"
#include "gpu_duty.h"
#include "outlet.h"
#include "session.h"
#include "sysfs/discovery.h"
#include "systemd.h"

#define STOP_SESSION_WITHIN 500
#define STOP_WITHIN 1500
/* Time alone ends a hold-down or a throttle, however rarely links are checked. */
#define WAITING_SLEEP (1 * SECONDS)
#define CALM_SLEEP (10 * SECONDS)
/* By then the devices have been read, and a rule that fits none of them is likely a typo. */
#define RULE_REVIEW_DELAY (2 * SECONDS)

enum input {
	INPUT_BELL,
	INPUT_SIGNALS,
	INPUT_UEVENTS,
	INPUT_LINKS,
	INPUT_CONTROL,
	INPUT_DEVICES,
	INPUT_COUNT,
};

struct monitor {
	const struct settings_source *source;
	struct settings *settings;
	struct pollfd inputs[INPUT_COUNT];
	struct host *host;
	struct devices *devices;
	struct fabric_duty fabric;
	struct gpu_duty gpu;
	struct outlet outlet;
	struct session *session;
	struct control *control;

	bool refreshing, stopping;
	uint64_t refreshes;
	msec_t review_at, watchdog_at;
};

static void log_event(const struct event *event)
{
	static const char *const types[] = {
		[EVENT_RAISE] = "raised", "cleared", "test", "notice"
	};
	const struct finding *finding = &event->finding;

	log_line(finding->severity == HEALTH_OK ? LOG_INFO : LOG_NOTICE, "event %u, %s%s%s%s: %s",
		 event->sequence, types[event->type], event->type == EVENT_RAISE ? " " : "",
		 event->type == EVENT_RAISE ? health_name(finding->severity) : "",
		 event->delivery == DELIVERY_QUEUED ? "" : ", not sent", finding->text);
}

static struct snapshot *report(void *context)
{
	const struct monitor *monitor = context;
	struct snapshot *snapshot = host_report(monitor->host);

	snapshot->refreshes = monitor->refreshes;
	snapshot->read_errors = devices_read_errors(monitor->devices);
	fabric_duty_report(&monitor->fabric, snapshot);
	gpus_report(monitor->gpu.gpus, snapshot);
	if (!snapshot->sampled)
		snapshot->sampled = clock_now();
	return snapshot;
}

static void remember(void *context, struct saved_state *saved)
{
	const struct monitor *monitor = context;

	host_save(monitor->host, saved);
	gpus_save(monitor->gpu.gpus, saved);
}

static bool unlatch(void *gpus, const struct alarm *alarm, struct moment now, struct error *error)
{
	return gpus_clear(gpus, alarm, now, error);
}

static void keep_until_restart(const char *key, char **new, const char *old)
{
	if (text_equal(*new, old))
		return;
	log_warning("%s takes a restart to change; it stays %s", key, old);
	free(*new);
	*new = xstrdup(old);
}

static void reload(struct monitor *monitor, msec_t now)
{
	struct settings *old = monitor->settings;
	struct error error;
	struct settings *new = settings_load(monitor->source, &error);

	if (!new) {
		log_error("%s; the old settings stay", error.text);
		return;
	}
	keep_until_restart("sysfs", &new->sysfs, old->sysfs);
	keep_until_restart("agentx", &new->agentx, old->agentx);
	keep_until_restart("state-dir", &new->state_dir, old->state_dir);
	monitor->settings = new;
	host_configure(monitor->host, new);
	devices_configure(monitor->devices, new, now);
	fabric_duty_configure(&monitor->fabric, new, monitor->inputs[INPUT_BELL].fd);
	gpu_duty_configure(&monitor->gpu, new, monitor->inputs[INPUT_BELL].fd, now);
	settings_release(old);
	exchange_expire(monitor->outlet.exchange);
	monitor->review_at = now + RULE_REVIEW_DELAY;
	log_info("settings reloaded");
}

static void review_rules(const struct monitor *monitor)
{
	const struct settings *settings = monitor->settings;

	for (size_t i = 0; i < settings->thresholds.count; i++) {
		const struct threshold *rule = &settings->thresholds.rules[i];

		if (rule->origin == FROM_DEFAULTS)
			continue;
		pattern_warn_of_unused(rule->ports, "threshold");
		if (rule->limit.window && !host_has_counter(monitor->host, rule->counter))
			log_warning(
				"no port has a counter named \"%s\", so its threshold watches nothing yet",
				rule->counter);
	}
	for (size_t i = 0; i < settings->expect_speeds.count; i++)
		pattern_warn_of_unused(settings->expect_speeds.rules[i].ports, "expect-speed");
	pattern_warn_of_unused(settings->expect_up, "expect-up");
	pattern_warn_of_unused(settings->ignore_ports, "ignore-ports");
}

static void take_inputs(struct monitor *monitor, msec_t now)
{
	const struct pollfd *inputs = monitor->inputs;
	struct kernel_events news = { 0 };
	struct signalfd_siginfo signal;

	if (inputs[INPUT_BELL].revents)
		wakeup_clear(inputs[INPUT_BELL].fd);
	if (inputs[INPUT_SIGNALS].revents &&
	    read(inputs[INPUT_SIGNALS].fd, &signal, sizeof(signal)) == sizeof(signal)) {
		if (signal.ssi_signo == SIGHUP)
			reload(monitor, now);
		else
			monitor->stopping = true;
	}
	if (inputs[INPUT_CONTROL].revents)
		control_accept(monitor->control, now);
	if (inputs[INPUT_UEVENTS].revents)
		netlink_read_uevents(inputs[INPUT_UEVENTS].fd, &news);
	if (inputs[INPUT_LINKS].revents)
		netlink_read_links(inputs[INPUT_LINKS].fd, &news);
	if (inputs[INPUT_UEVENTS].revents || inputs[INPUT_LINKS].revents)
		devices_hear(monitor->devices, &news, now);
}

/* Does what is due, and returns when more will be. */
static msec_t step(struct monitor *monitor, struct moment moment)
{
	msec_t now = moment.monotonic;
	msec_t wanted_since = exchange_refresh_wanted(monitor->outlet.exchange);

	if (wanted_since && !monitor->refreshing) {
		monitor->refreshing = true;
		devices_refresh(monitor->devices, now);
	}
	control_run(monitor->control, moment);
	msec_t next = devices_run(monitor->devices, moment);

	fabric_duty_run(&monitor->fabric, monitor->host, moment);
	gpu_duty_run(&monitor->gpu, moment);
	host_check(monitor->host, moment);
	if (monitor->refreshing &&
	    (devices_refreshed(monitor->devices) || now >= wanted_since + REFRESH_DEADLINE)) {
		monitor->refreshing = false;
		monitor->refreshes++;
		outlet_publish(&monitor->outlet, true);
	}
	if (monitor->refreshing)
		next = clock_earlier(next, wanted_since + REFRESH_DEADLINE);
	next = clock_earlier(next, outlet_run(&monitor->outlet, now));

	if (monitor->review_at && now >= monitor->review_at) {
		monitor->review_at = 0;
		review_rules(monitor);
	}
	if (monitor->watchdog_at && now >= monitor->watchdog_at) {
		monitor->watchdog_at = now + systemd_watchdog_interval();
		systemd_notify("WATCHDOG=1");
	}
	return clock_earlier(next, clock_earlier(monitor->watchdog_at, monitor->review_at));
}

/* Whether nothing waits for time to pass: no rule, no retry, and no NVML call that may hang. */
static bool is_calm(const struct monitor *monitor)
{
	return host_is_calm(monitor->host) && !monitor->gpu.on && !monitor->fabric.alarm_at &&
	       !outlet_is_unsaved(&monitor->outlet) && monitor->inputs[INPUT_CONTROL].fd >= 0;
}

static int open_signals(void)
{
	sigset_t signals;

	signal(SIGPIPE, SIG_IGN);
	/* A file size limit should fail the write, as a full disk does. */
	signal(SIGXFSZ, SIG_IGN);
	sigemptyset(&signals);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

static bool start(struct monitor *monitor, struct error *error)
{
	struct settings *settings = monitor->settings;
	int signals = open_signals(), wakeup_fd = wakeup_open(), snmp_wakeup = wakeup_open();
	struct saved_state saved;

	if (signals < 0 || wakeup_fd < 0 || snmp_wakeup < 0)
		return fail(error, "cannot start: %s", strerror(errno));
	struct store *store = store_open(settings->state_dir, wakeup_fd, &saved, error);

	if (!store)
		return false;
	struct moment now = moment_now();
	bool live = discovery_is_live(settings->sysfs);
	const int fds[INPUT_COUNT] = { wakeup_fd, signals, live ? netlink_open_uevents() : -1,
				       live ? netlink_open_links() : -1 };

	for (size_t i = 0; i < INPUT_COUNT; i++)
		monitor->inputs[i] = (struct pollfd){ .fd = fds[i], .events = POLLIN };
	if (live && (fds[INPUT_UEVENTS] < 0 || fds[INPUT_LINKS] < 0))
		log_info("netlink is not available; changes show within link-interval");

	monitor->host = host_create(settings, &saved, now);
	host_alarms(monitor->host)->outbox.listener = log_event;
	monitor->devices = devices_create(monitor->host, settings, wakeup_fd, now.monotonic);
	monitor->inputs[INPUT_DEVICES].fd = devices_timer(monitor->devices);
	fabric_duty_configure(&monitor->fabric, settings, wakeup_fd);
	monitor->gpu.gpus = gpus_create(monitor->host, &saved, store_rebooted(store));
	gpu_duty_configure(&monitor->gpu, settings, wakeup_fd, now.monotonic);
	saved_state_clear(&saved);
	monitor->outlet = (struct outlet){
		.host = monitor->host,
		.exchange = exchange_create(wakeup_fd, snmp_wakeup),
		.store = store,
		.report = report,
		.remember = remember,
		.context = monitor,
	};
	gpu_duty_run(&monitor->gpu, now);
	outlet_publish(&monitor->outlet, false);
	monitor->session =
		session_start(settings->agentx, monitor->outlet.exchange, snmp_wakeup, wakeup_fd);
	const struct control_target target = {
		.host = monitor->host,
		.exchange = monitor->outlet.exchange,
		.session = monitor->session,
		.unlatch = unlatch,
		.context = monitor->gpu.gpus,
	};

	monitor->control = control_open(settings, &target, wakeup_fd);
	monitor->review_at = now.monotonic + RULE_REVIEW_DELAY;
	monitor->watchdog_at = systemd_watchdog_interval() ? now.monotonic : 0;
	return true;
}

/* Nothing is freed: a reader may be in the kernel for another minute, and we don't wait for it. */
static int stop(struct monitor *monitor)
{
	msec_t now = clock_now();
	int status = session_state(monitor->session) == SESSION_FAILED ? EXIT_FAILED : EXIT_FINE;

	systemd_notify("STOPPING=1");
	control_close(monitor->control);
	/* An event whose acceptance we miss would be sent again after the restart. */
	while (monitor->outlet.offered && session_state(monitor->session) == SESSION_CONNECTED &&
	       clock_now() < now + STOP_SESSION_WITHIN) {
		usleep(1000);
		outlet_take_acceptance(&monitor->outlet, now);
	}
	bool library_is_idle = session_stop(monitor->session, now + STOP_SESSION_WITHIN * 2);

	library_is_idle &=
		gpu_duty_stop(&monitor->gpu, moment_now(), now + STOP_SESSION_WITHIN * 2);
	outlet_flush(&monitor->outlet, now + STOP_WITHIN);
	/* Exit alone frees no lock while a reader hangs in the kernel. */
	store_unlock(monitor->outlet.store);
	/* Exit handlers would pull libraries from under a thread that is still inside them. */
	if (!library_is_idle)
		_exit(status);
	return status;
}

int monitor_run(const struct settings_source *source, struct settings *settings)
{
	/* Static, since threads that outlive this call refer to it. */
	static struct monitor monitor;
	struct error error;

	monitor = (struct monitor){ .source = source, .settings = settings };
	session_prepare();
	if (!start(&monitor, &error)) {
		log_error("%s", error.text);
		return EXIT_FAILED;
	}
	systemd_notify("READY=1");
	while (!monitor.stopping && session_state(monitor.session) != SESSION_FAILED) {
		msec_t next = step(&monitor, moment_now());

		monitor.inputs[INPUT_CONTROL].fd = control_descriptor(monitor.control, clock_now());
		msec_t longest = is_calm(&monitor) ? CALM_SLEEP : WAITING_SLEEP;

		poll(monitor.inputs, INPUT_COUNT, (int)MIN(MAX(next - clock_now(), 0), longest));
		take_inputs(&monitor, clock_now());
	}
	return stop(&monitor);
}
