#include "session.h"

#include "base/alloc.h"
#include "base/log.h"
#include "base/thread.h"
#include "snmp.h"

struct session {
	struct snmp snmp;
	char *agentx; /* NULL if we listen */
	int wakeup_fd;
	pthread_t thread;
	bool has_thread;
};

static void on_wakeup(int wakeup_fd, void *context)
{
	(void)context;
	wakeup_clear(wakeup_fd);
}

/*
 * Up to net-snmp 5.9.4 a handler gets the priorities from its pri_max up, and in 5.9.5 those from
 * it down. So with either release, one of these two gets every warning and the other none.
 */
static void catch_log(void)
{
	static const int ends[] = { LOG_EMERG, LOG_DEBUG };

	for (size_t i = 0; i < COUNT_OF(ends); i++) {
		netsnmp_log_handler *handler =
			netsnmp_register_loghandler(NETSNMP_LOGHANDLER_CALLBACK, LOG_WARNING);

		if (handler)
			handler->pri_max = ends[i];
	}
}

/* In either role, net-snmp reads and writes no file of its own. */
static bool configure_library(struct session *session, struct error *error)
{
	static const int switches[] = {
		NETSNMP_DS_LIB_DONT_READ_CONFIGS,	NETSNMP_DS_LIB_DONT_PERSIST_STATE,
		NETSNMP_DS_LIB_DISABLE_PERSISTENT_LOAD, NETSNMP_DS_LIB_DISABLE_PERSISTENT_SAVE,
		NETSNMP_DS_LIB_ALARM_DONT_USE_SIG,
	};

	for (size_t i = 0; i < COUNT_OF(switches); i++)
		netsnmp_ds_set_boolean(NETSNMP_DS_LIBRARY_ID, switches[i], 1);
	catch_log();
	return register_readfd(session->wakeup_fd, on_wakeup, NULL) == FD_REGISTERED_OK ||
	       fail(error, "cannot start net-snmp's agent library");
}

static void *serve(void *context)
{
	struct session *session = context;

	if (session->agentx)
		agentx_serve(&session->snmp, session->agentx);
	else
		listener_serve(&session->snmp);
	return NULL;
}

static bool start_thread(struct session *session, struct error *error)
{
	int problem = thread_start(&session->thread, "snmp", serve, session);

	session->has_thread = !problem;
	return !problem || fail(error, "cannot start a thread: %s", strerror(problem));
}

void session_prepare(void)
{
	/* Without these, net-snmp loads every MIB, with hundreds of warnings, and makes folders. */
	setenv("MIBS", "", 1);
	setenv("MIBDIRS", "", 1);
	unsetenv("MIBFILES");
	setenv("SNMP_PERSISTENT_DIR", "/dev/null", 1);
	setenv("SNMPCONFPATH", "/dev/null", 1);
}

struct session *session_start(const struct settings *settings, const struct snmp_config *config,
			      struct channel *channel, int snmp_wakeup)
{
	struct session *session = xcalloc(1, sizeof(*session));
	struct error error;

	session->snmp.channel = channel;
	session->snmp.view = view_create();
	session->agentx = config ? NULL : xstrdup(settings->agentx);
	session->wakeup_fd = snmp_wakeup;
	if (!configure_library(session, &error) ||
	    (config && !listener_open(&session->snmp, settings, config, &error)) ||
	    !start_thread(session, &error)) {
		log_error("%s", error.text);
		channel_set_session(channel, SESSION_FAILED);
	}
	return session;
}

bool session_stop(struct session *session, msec_t deadline)
{
	session->snmp.stopping = true;
	wakeup_signal(session->wakeup_fd);
	/*
	 * Join the thread instead of waiting for a flag: OpenSSL cleans up after the thread's
	 * function has returned, and that must not overlap with its cleanup at exit.
	 */
	return !session->has_thread || thread_join(session->thread, deadline);
}
