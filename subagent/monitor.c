#include "monitor.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"
#include "base/thread.h"
#include "collect/settings_check.h"
#include "control/server.h"
#include "publish/publisher.h"
#include "session.h"
#include "systemd.h"

/* How long each step of a stop may wait for other threads. */
#define STOP_STEP 500
/* At boot the drivers may still be loading, and a right pattern would match nothing. */
#define FIRST_SETTINGS_CHECK (2 * SECONDS)

struct monitor {
	const struct settings_source *source;
	struct settings *settings;
	const struct snmp_config *snmp_config;
	struct loop loop;
	int signals;
	bool stopping, has_warned_of_engine;
	msec_t notify_systemd_at, check_settings_at;

	struct store *store;
	struct collector *collector;
	struct channel *channel;
	struct publisher *publisher;
	struct session *session;
	struct control *control;
};

static void log_event(const struct event *event)
{
	static const char *const types[] = {
		[EVENT_RAISE] = "raised", "cleared", "test", "notice", "reset"
	};
	const struct finding *finding = &event->finding;

	log_line(finding->severity == HEALTH_OK ? LOG_INFO : LOG_NOTICE, "event %u, %s%s%s%s: %s",
		 event->sequence, types[event->type], event->type == EVENT_RAISE ? " " : "",
		 event->type == EVENT_RAISE ? health_name(finding->severity) : "",
		 event->delivery == DELIVERY_QUEUED ? "" : ", not sent", finding->text);
}

static void keep_until_restart(const char *key, char **new, const char *old)
{
	if (text_equal_or_both_null(*new, old))
		return;
	log_warning("%s takes a restart to change; it stays %s", key, old ? old : "unset");
	free(*new);
	*new = old ? xstrdup(old) : NULL;
}

static void reload(struct monitor *monitor)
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
	keep_until_restart("listen", &new->listen, old->listen);
	keep_until_restart("snmp-config", &new->snmp_config, old->snmp_config);
	keep_until_restart("state-dir", &new->state_dir, old->state_dir);
	if (monitor->snmp_config && snmp_config_is_outdated(monitor->snmp_config))
		log_warning("%s has changed, which takes a restart; the old access and sinks stay",
			    monitor->snmp_config->file);
	monitor->settings = new;
	collector_configure(monitor->collector, new, monitor->loop.schedule.now.monotonic);
	settings_release(old);
	channel_expire(monitor->channel);
	log_info("settings reloaded");
	monitor->check_settings_at = monitor->loop.schedule.now.monotonic;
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

static void take_signal(struct monitor *monitor)
{
	struct signalfd_siginfo signal;

	if (!loop_readable(&monitor->loop, monitor->signals) ||
	    read(monitor->signals, &signal, sizeof(signal)) != sizeof(signal))
		return;
	if (signal.ssi_signo == SIGHUP)
		reload(monitor);
	else
		monitor->stopping = true;
}

static void check_settings(struct monitor *monitor, struct schedule *schedule)
{
	if (!schedule_reached(schedule, monitor->check_settings_at))
		return;
	monitor->check_settings_at = 0;
	settings_check_in_background(monitor->settings);
}

/*
 * If the state came with another machine's disk image, the SNMPv3 engine id may have too. We only
 * warn: receivers of v3 traps may depend on the id, and this may be the same host with new cards.
 */
static void check_engine(struct monitor *monitor)
{
	if (monitor->has_warned_of_engine || !monitor->snmp_config ||
	    !host_state_was_foreign(collector_host(monitor->collector)))
		return;
	monitor->has_warned_of_engine = true;
	if (!snmp_config_find(monitor->snmp_config, SNMP_ENGINE))
		log_warning(
			"if %s/snmp-engine came with a disk image too, other hosts have the same SNMPv3 engine id; delete it and restart",
			monitor->settings->state_dir);
}

static void notify_systemd(struct monitor *monitor, struct schedule *schedule)
{
	if (!schedule_reached(schedule, monitor->notify_systemd_at))
		return;
	systemd_notify("WATCHDOG=1");
	monitor->notify_systemd_at = schedule->now.monotonic + systemd_watchdog_interval();
	schedule_at(schedule, monitor->notify_systemd_at);
}

static bool start(struct monitor *monitor, struct error *error)
{
	struct settings *settings = monitor->settings;
	struct loop *loop = &monitor->loop;
	struct saved_state saved;
	int snmp_wakeup = wakeup_open();

	monitor->signals = open_signals();
	if (monitor->signals < 0 || snmp_wakeup < 0 || !loop_init(loop))
		return fail(error, "cannot start: %s", strerror(errno));
	monitor->store = store_open(settings->state_dir, loop->wakeup_fd, &saved, error);
	if (!monitor->store)
		return false;
	loop->schedule.now = moment_now(); /* we may have waited for the folder's lock */
	monitor->collector = collector_create(all_sources, settings, &saved, loop);
	saved_state_clear(&saved);
	host_alarms(collector_host(monitor->collector))->outbox.listener = log_event;
	collector_run(monitor->collector, loop);

	monitor->channel = channel_create(loop->wakeup_fd, snmp_wakeup);
	monitor->publisher = publisher_create(monitor->collector, monitor->channel, monitor->store);
	monitor->session =
		session_start(settings, monitor->snmp_config, monitor->channel, snmp_wakeup);
	monitor->control = control_open(settings, monitor->snmp_config, monitor->collector,
					monitor->channel, loop);
	monitor->check_settings_at = loop->schedule.now.monotonic + FIRST_SETTINGS_CHECK;
	monitor->notify_systemd_at = systemd_watchdog_interval() ? loop->schedule.now.monotonic : 0;
	return true;
}

/* Nothing is freed: a reader may be in the kernel for another minute, and we don't wait for it. */
static int stop(struct monitor *monitor)
{
	msec_t now = clock_now();
	int status = channel_session(monitor->channel) == SESSION_FAILED ? EXIT_FAILED : EXIT_FINE;

	systemd_notify("STOPPING=1");
	control_close(monitor->control);
	publisher_await_acceptance(monitor->publisher, now + STOP_STEP);
	bool libraries_are_idle = session_stop(monitor->session, now + 2 * STOP_STEP);

	/* The sources get some time even if a hung snmpd has used up theirs. */
	libraries_are_idle &= collector_stop(monitor->collector,
					     MAX(now + 2 * STOP_STEP, clock_now() + STOP_STEP / 2));
	publisher_flush(monitor->publisher, now + 3 * STOP_STEP);
	/* exit() does not release the lock while one of our threads hangs in the kernel. */
	store_unlock(monitor->store);
	/* Exit handlers would pull libraries from under a thread that is still inside them. */
	if (!libraries_are_idle)
		_exit(status);
	return status;
}

int monitor_run(const struct settings_source *source, struct settings *settings,
		const struct snmp_config *snmp_config)
{
	/* Static, since threads that outlive this call refer to its parts. */
	static struct monitor monitor;
	struct loop *loop = &monitor.loop;
	struct error error;

	monitor = (struct monitor){ .source = source,
				    .settings = settings,
				    .snmp_config = snmp_config };
	session_prepare();
	if (!start(&monitor, &error)) {
		log_error("%s", error.text);
		return EXIT_FAILED;
	}
	if (channel_session(monitor.channel) != SESSION_FAILED)
		systemd_notify("READY=1");
	for (;; loop_sleep(loop)) {
		take_signal(&monitor);
		if (monitor.stopping || channel_session(monitor.channel) == SESSION_FAILED)
			return stop(&monitor);
		control_run(monitor.control, loop);
		collector_run(monitor.collector, loop);
		publisher_run(monitor.publisher, &loop->schedule);
		check_settings(&monitor, &loop->schedule);
		check_engine(&monitor);
		notify_systemd(&monitor, &loop->schedule);
	}
}
