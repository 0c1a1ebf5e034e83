/* The default role: a subagent of snmpd. */
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "snmp.h"

#define RECONNECT_SECONDS 1
#define KEEPALIVE_SECONDS 10
#define DUPLICATE_REGISTRATION "263"

struct agentx {
	struct snmp *snmp;
	const char *address;
	bool is_new;	   /* net-snmp has connected, and we haven't acted on it */
	int logged_reason; /* why we last said that we can't connect, or 0 */
};

static int on_connect(int major, int minor, void *master, void *context)
{
	struct agentx *agentx = context;

	(void)major, (void)minor;
	agentx->snmp->master = master;
	agentx->is_new = true;
	return 0;
}

static int on_disconnect(int major, int minor, void *master, void *context)
{
	struct agentx *agentx = context;

	(void)major, (void)minor, (void)master;
	if (channel_session(agentx->snmp->channel) == SESSION_CONNECTED) {
		log_info("snmpd has gone; notifications are queued until it is back");
		agentx->logged_reason = ENOENT;
	}
	agentx->snmp->master = NULL;
	agentx->snmp->notification = 0;
	channel_set_session(agentx->snmp->channel, SESSION_WAITING);
	return 0;
}

/* A refused registration shows only here: the call that makes it returns success. */
static int on_log(int major, int minor, void *entry, void *context)
{
	const struct snmp_log_message *message = entry;
	struct agentx *agentx = context;

	(void)major, (void)minor;
	if (!text_starts(message->msg, "registering pdu failed")) {
		log_warning("net-snmp: %.*s", (int)strcspn(message->msg, "\n"), message->msg);
		return 0;
	}
	if (strstr(message->msg, DUPLICATE_REGISTRATION))
		log_error(
			"another subagent, probably an rdma-snmpd that is already running, has registered %s with snmpd at %s",
			OID_ROOT, agentx->address);
	else
		log_error("snmpd at %s refuses to register %s: %s", agentx->address, OID_ROOT,
			  message->msg);
	channel_set_session(agentx->snmp->channel, SESSION_FAILED);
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

static void begin_session(struct agentx *agentx)
{
	struct snmp *snmp = agentx->snmp;

	/*
	 * No pings: one that times out drops the session, and the notification that a paused snmpd
	 * still holds would be sent twice. A dead snmpd closes the socket, and net-snmp then sets
	 * its own alarm to reconnect.
	 */
	snmp_alarm_unregister_all();
	snmp->backing_off = false;
	if (!text_starts(agentx->address, "unix:"))
		keep_alive(snmp->master);
	snmp->master_start = clock_now() - (msec_t)netsnmp_get_agent_uptime() * 10;
	agentx->is_new = false;
	agentx->logged_reason = 0;
	log_info("connected to snmpd at %s", agentx->address);
	channel_set_session(agentx->snmp->channel, SESSION_CONNECTED);
}

/* The library's own warning gives no reason, and comes every second. */
static void explain_waiting(struct agentx *agentx)
{
	const char *path = text_starts(agentx->address, "unix:") ? agentx->address + 5 : NULL;
	int reason = path && access(path, W_OK) && errno == EACCES ? EACCES : ENOENT;

	if (reason == agentx->logged_reason)
		return;
	agentx->logged_reason = reason;
	if (reason == EACCES)
		log_warning(
			"cannot connect to %s: permission denied; see agentXPerms in rdma-snmpd(8)",
			path);
	else
		log_info("waiting for snmpd at %s", path ? path : agentx->address);
}

static bool start_library(struct agentx *agentx)
{
	netsnmp_ds_set_boolean(NETSNMP_DS_APPLICATION_ID, NETSNMP_DS_AGENT_ROLE, 1); /* subagent */
	netsnmp_ds_set_boolean(NETSNMP_DS_APPLICATION_ID, NETSNMP_DS_AGENT_NO_CONNECTION_WARNINGS,
			       1);
	netsnmp_ds_set_string(NETSNMP_DS_APPLICATION_ID, NETSNMP_DS_AGENT_X_SOCKET,
			      agentx->address);
	snmp_register_callback(SNMP_CALLBACK_LIBRARY, SNMP_CALLBACK_LOGGING, on_log, agentx);
	snmp_register_callback(SNMP_CALLBACK_APPLICATION, SNMPD_CALLBACK_INDEX_START, on_connect,
			       agentx);
	snmp_register_callback(SNMP_CALLBACK_APPLICATION, SNMPD_CALLBACK_INDEX_STOP, on_disconnect,
			       agentx);
	if (init_agent(APPLICATION) || !handler_register(agentx->snmp))
		return false;
	/*
	 * Set these after init_agent(), which overwrites them. No retries, since a slow snmpd would
	 * get the same PDU twice.
	 */
	netsnmp_ds_set_int(NETSNMP_DS_APPLICATION_ID, NETSNMP_DS_AGENT_AGENTX_PING_INTERVAL,
			   RECONNECT_SECONDS);
	netsnmp_ds_set_int(NETSNMP_DS_LIBRARY_ID, NETSNMP_DS_LIB_RETRIES, 0);
	/*
	 * All that a subagent needs of init_snmp(): timers, and the callback that connects. The
	 * rest sets up SNMPv3, TLS and the MIB parser, which AgentX doesn't use, and touches 2 MB.
	 */
	init_snmp_alarm();
	snmp_call_callbacks(SNMP_CALLBACK_LIBRARY, SNMP_CALLBACK_POST_READ_CONFIG, NULL);
	return true;
}

/* exit() does not close the socket while one of our threads hangs in the kernel. */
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
void agentx_serve(struct snmp *snmp, const char *address)
{
	/* Static, since net-snmp's callbacks keep its address. */
	static struct agentx agentx;

	agentx = (struct agentx){ .snmp = snmp, .address = address };
	snmp->send = notifier_send;
	if (!start_library(&agentx)) {
		log_error("cannot start net-snmp's agent library");
		channel_set_session(snmp->channel, SESSION_FAILED);
	}
	while (is_serving(snmp)) {
		if (!snmp->master)
			explain_waiting(&agentx);
		else if (agentx.is_new)
			begin_session(&agentx);
		notifier_send(snmp);
		agent_check_and_process(1);
	}
	hang_up(snmp->master);
}
