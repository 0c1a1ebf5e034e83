#include "session.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"
#include "base/thread.h"
#include "snmp.h"

#define APPLICATION "rdma-snmpd"
#define RECONNECT_SECONDS 1
#define KEEPALIVE_SECONDS 10
#define DUPLICATE_REGISTRATION "263"

struct session {
	struct snmp snmp;
	char *address;
	int wakeup_fd;
	atomic_bool stopping;
	pthread_t thread;
	bool has_thread;
	bool is_new;	   /* net-snmp has connected, and we haven't acted on it */
	int logged_reason; /* why we last said that we can't connect, or 0 */
};

static int on_connect(int major, int minor, void *master, void *context)
{
	struct session *session = context;

	(void)major, (void)minor;
	session->snmp.master = master;
	session->is_new = true;
	return 0;
}

static int on_disconnect(int major, int minor, void *master, void *context)
{
	struct session *session = context;

	(void)major, (void)minor, (void)master;
	if (channel_session(session->snmp.channel) == SESSION_CONNECTED) {
		log_info("snmpd has gone; notifications are queued until it is back");
		session->logged_reason = ENOENT;
	}
	session->snmp.master = NULL;
	session->snmp.notification = 0;
	channel_set_session(session->snmp.channel, SESSION_WAITING);
	return 0;
}

/* A refused registration shows only here: the call that makes it returns success. */
static int on_log(int major, int minor, void *entry, void *context)
{
	const struct snmp_log_message *message = entry;
	struct session *session = context;

	(void)major, (void)minor;
	if (!text_starts(message->msg, "registering pdu failed")) {
		log_warning("net-snmp: %.*s", (int)strcspn(message->msg, "\n"), message->msg);
		return 0;
	}
	if (strstr(message->msg, DUPLICATE_REGISTRATION))
		log_error(
			"another subagent, probably an rdma-snmpd that is already running, has registered %s with snmpd at %s",
			OID_ROOT, session->address);
	else
		log_error("snmpd at %s refuses to register %s: %s", session->address, OID_ROOT,
			  message->msg);
	channel_set_session(session->snmp.channel, SESSION_FAILED);
	return 0;
}

static void keep_alive(netsnmp_session *master)
{
	const netsnmp_transport *transport = snmp_sess_transport(snmp_sess_pointer(master));
	const int on = 1, seconds = KEEPALIVE_SECONDS;

	setsockopt(transport->sock, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on));
	setsockopt(transport->sock, IPPROTO_TCP, TCP_KEEPIDLE, &seconds, sizeof(seconds));
	setsockopt(transport->sock, IPPROTO_TCP, TCP_KEEPINTVL, &seconds, sizeof(seconds));
}

static void begin_session(struct session *session)
{
	struct snmp *snmp = &session->snmp;

	/*
	 * No pings: one that times out drops the session, and the notification that a paused snmpd
	 * still holds would be sent twice. A dead snmpd closes the socket, and net-snmp then sets
	 * its own alarm to reconnect.
	 */
	snmp_alarm_unregister_all();
	snmp->backing_off = false;
	if (!text_starts(session->address, "unix:"))
		keep_alive(snmp->master);
	snmp->master_start = clock_now() - (msec_t)netsnmp_get_agent_uptime() * 10;
	session->is_new = false;
	session->logged_reason = 0;
	log_info("connected to snmpd at %s", session->address);
	channel_set_session(session->snmp.channel, SESSION_CONNECTED);
}

/* The library's own warning gives no reason, and comes every second. */
static void explain_waiting(struct session *session)
{
	const char *path = text_starts(session->address, "unix:") ? session->address + 5 : NULL;
	int reason = path && access(path, W_OK) && errno == EACCES ? EACCES : ENOENT;

	if (reason == session->logged_reason)
		return;
	session->logged_reason = reason;
	if (reason == EACCES)
		log_warning(
			"cannot connect to %s: permission denied; see agentXPerms in rdma-snmpd(8)",
			path);
	else
		log_info("waiting for snmpd at %s", path ? path : session->address);
}

static void on_wakeup(int wakeup_fd, void *context)
{
	(void)context;
	wakeup_clear(wakeup_fd);
}

static bool start_library(struct session *session)
{
	static const struct {
		int store, which;
	} switches[] = {
		{ NETSNMP_DS_APPLICATION_ID, NETSNMP_DS_AGENT_ROLE }, /* subagent */
		{ NETSNMP_DS_APPLICATION_ID, NETSNMP_DS_AGENT_NO_CONNECTION_WARNINGS },
		{ NETSNMP_DS_LIBRARY_ID, NETSNMP_DS_LIB_DONT_READ_CONFIGS },
		{ NETSNMP_DS_LIBRARY_ID, NETSNMP_DS_LIB_DONT_PERSIST_STATE },
		{ NETSNMP_DS_LIBRARY_ID, NETSNMP_DS_LIB_DISABLE_PERSISTENT_LOAD },
		{ NETSNMP_DS_LIBRARY_ID, NETSNMP_DS_LIB_DISABLE_PERSISTENT_SAVE },
		{ NETSNMP_DS_LIBRARY_ID, NETSNMP_DS_LIB_ALARM_DONT_USE_SIG },
	};

	for (size_t i = 0; i < COUNT_OF(switches); i++)
		netsnmp_ds_set_boolean(switches[i].store, switches[i].which, 1);
	netsnmp_ds_set_string(NETSNMP_DS_APPLICATION_ID, NETSNMP_DS_AGENT_X_SOCKET,
			      session->address);
	netsnmp_register_loghandler(NETSNMP_LOGHANDLER_CALLBACK, LOG_WARNING);
	snmp_register_callback(SNMP_CALLBACK_LIBRARY, SNMP_CALLBACK_LOGGING, on_log, session);
	snmp_register_callback(SNMP_CALLBACK_APPLICATION, SNMPD_CALLBACK_INDEX_START, on_connect,
			       session);
	snmp_register_callback(SNMP_CALLBACK_APPLICATION, SNMPD_CALLBACK_INDEX_STOP, on_disconnect,
			       session);
	if (init_agent(APPLICATION) || !handler_register(&session->snmp))
		return false;
	/* After init_agent(), which overwrites them. A retry is a duplicate to a slow snmpd. */
	netsnmp_ds_set_int(NETSNMP_DS_APPLICATION_ID, NETSNMP_DS_AGENT_AGENTX_PING_INTERVAL,
			   RECONNECT_SECONDS);
	netsnmp_ds_set_int(NETSNMP_DS_LIBRARY_ID, NETSNMP_DS_LIB_RETRIES, 0);
	init_snmp(APPLICATION);
	return register_readfd(session->wakeup_fd, on_wakeup, NULL) == FD_REGISTERED_OK;
}

/* Exit alone closes no socket while a reader hangs in the kernel. */
static void hang_up(netsnmp_session *master)
{
	const netsnmp_transport *transport =
		master ? snmp_sess_transport(snmp_sess_pointer(master)) : NULL;

	if (transport)
		shutdown(transport->sock, SHUT_RDWR);
}

/*
 * It ends without snmp_shutdown(), which blocks on a stopped snmpd, and in a second instance
 * would remove the first one's registration. Closing the socket tells snmpd as much.
 */
static void *serve(void *context)
{
	struct session *session = context;

	if (!start_library(session)) {
		log_error("cannot start net-snmp's agent library");
		channel_set_session(session->snmp.channel, SESSION_FAILED);
	}
	while (!session->stopping && channel_session(session->snmp.channel) != SESSION_FAILED) {
		if (!session->snmp.master)
			explain_waiting(session);
		else if (session->is_new)
			begin_session(session);
		notifier_send(&session->snmp);
		agent_check_and_process(1);
	}
	hang_up(session->snmp.master);
	return NULL;
}

void session_prepare(void)
{
	/* Or the library loads every MIB, with hundreds of warnings, and makes folders. */
	setenv("MIBS", "", 1);
	setenv("MIBDIRS", "", 1);
	unsetenv("MIBFILES");
	setenv("SNMP_PERSISTENT_DIR", "/dev/null", 1);
	setenv("SNMPCONFPATH", "/dev/null", 1);
}

struct session *session_start(const char *address, struct channel *channel, int snmp_wakeup)
{
	struct session *session = xcalloc(1, sizeof(*session));

	session->snmp = (struct snmp){ .channel = channel, .view = view_create() };
	session->address = xstrdup(address);
	session->wakeup_fd = snmp_wakeup;
	int error = thread_start(&session->thread, "snmp", serve, session);

	if (error) {
		log_error("cannot start a thread: %s", strerror(error));
		channel_set_session(session->snmp.channel, SESSION_FAILED);
	}
	session->has_thread = !error;
	return session;
}

bool session_stop(struct session *session, msec_t deadline)
{
	session->stopping = true;
	wakeup_signal(session->wakeup_fd);
	/* A flag would not do: OpenSSL cleans up after the thread returns, and again at exit. */
	while (session->has_thread && pthread_tryjoin_np(session->thread, NULL)) {
		if (clock_now() >= deadline)
			return false;
		usleep(1000);
	}
	return true;
}
