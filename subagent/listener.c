/* The role that `listen` chooses: net-snmp's master agent, in this process. */
#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"
#include "snmp.h"

/* Anyone who can send a packet can make net-snmp warn. */
#define WARNING_GAP (60 * SECONDS)
/* In bytes: a v3 message without its values, and a value with its name unless it is a long text. */
#define V3_HEADER_SIZE 160
#define VARBIND_SIZE 80

struct listener {
	struct snmp *snmp;
	const struct snmp_line *line; /* the one that net-snmp is reading */
	bool is_open, has_complained;
	msec_t warns_again_at;
};

/* What net-snmp says of a line may quote a secret, so only the fact is kept. */
static int on_log(int major, int minor, void *entry, void *context)
{
	const struct snmp_log_message *message = entry;
	struct listener *listener = context;

	(void)major, (void)minor;
	listener->has_complained = true;
	if (listener->is_open && clock_now() >= listener->warns_again_at) {
		listener->warns_again_at = clock_now() + WARNING_GAP;
		log_warning("net-snmp: %.*s", (int)strcspn(message->msg, "\n"), message->msg);
	}
	return 0;
}

static int on_inform_sink(int major, int minor, void *arguments, void *context)
{
	struct agent_add_trap_args *sink = arguments;
	const struct listener *listener = context;

	(void)major, (void)minor;
	sinks_add_inform(listener->snmp->sinks, sink->ss, listener->line->number);
	sink->rc = SNMPERR_SUCCESS;
	return 0;
}

/* net-snmp makes the keys for v3 traps only if the line has -e, so we add our own engine id. */
static char *line_text(const struct snmp_line *line)
{
	const char *version = snmp_line_option(line, 'v');
	bool lacks_engine = line->purpose == SNMP_TRAP_SINK && version &&
			    text_equal(version, "3") && !snmp_line_option(line, 'e');
	char *arguments = snmp_line_arguments(line);
	char *text = lacks_engine ? xasprintf("%s -e %s%s", line->words[0], engine_id(), arguments)
				  : xasprintf("%s%s", line->words[0], arguments);

	free(arguments);
	return text;
}

static bool apply(struct listener *listener, const struct snmp_line *line, struct error *error)
{
	char *text = line_text(line);

	listener->line = line;
	listener->has_complained = false;
	/* While this callback is there, net-snmp hands a new sink to it and doesn't keep it. */
	if (line->purpose == SNMP_INFORM_SINK)
		snmp_register_callback(SNMP_CALLBACK_APPLICATION,
				       SNMPD_CALLBACK_REGISTER_NOTIFICATIONS, on_inform_sink,
				       listener);
	netsnmp_config(text);
	snmp_unregister_callback(SNMP_CALLBACK_APPLICATION, SNMPD_CALLBACK_REGISTER_NOTIFICATIONS,
				 on_inform_sink, listener, 1);
	free(text);
	return !listener->has_complained ||
	       fail(error, "net-snmp refuses this line, or can't resolve a name in it; write %s %s",
		    line->words[0], line->usage);
}

/* net-snmp parses trapsess with getopt(), which is still in the mode that main() chose. */
static void reset_getopt(void)
{
	static char name[] = APPLICATION;

	optind = 0;
	(void)getopt(1, (char *[]){ name, NULL }, "");
}

static bool apply_all(struct listener *listener, const struct snmp_config *config,
		      struct error *error)
{
	/*
	 * If net-snmp can't parse a trapsess line, it sends to this host by the default transport.
	 * Our addresses all name theirs, so without a default that is an error instead.
	 */
	netsnmp_register_default_domain("snmptrap", "none");
	reset_getopt();
	FOR_EACH (line, config->lines, config->count)
		if (line->purpose != SNMP_ENGINE && line->purpose != SNMP_SYSTEM_TEXT &&
		    !apply(listener, line, error))
			return fail_at(error, "%s:%u", config->file, line->number);
	return true;
}

/*
 * A v3 poller says how long an answer it takes. When net-snmp 5.9.3 cuts the answer to a GETBULK or
 * GETNEXT to that length, it fails, or writes past its buffer. So we ask for as few repetitions as
 * should fit, and hide the limit: the request then has none, like one of v2c.
 */
static int on_packet(int operation, netsnmp_session *session, int request_id, netsnmp_pdu *pdu,
		     void *context)
{
	if (operation == NETSNMP_CALLBACK_OP_RECEIVED_MESSAGE && pdu->version == SNMP_VERSION_3 &&
	    (pdu->command == SNMP_MSG_GETBULK || pdu->command == SNMP_MSG_GETNEXT)) {
		long values = (pdu->msgMaxSize - V3_HEADER_SIZE) / VARBIND_SIZE;
		long rows = values / MAX(count_varbinds(pdu->variables), 1);

		if (pdu->command == SNMP_MSG_GETBULK)
			pdu->max_repetitions = MIN(pdu->max_repetitions, MAX(rows, 1));
		pdu->msgMaxSize = 0;
	}
	return handle_snmp_packet(operation, session, request_id, pdu, context);
}

/*
 * Not by init_master_agent(): it also opens a port for SMUX, and in Debian's build it reads
 * hosts.allow and hosts.deny for each packet, which is slow, and can run programs.
 */
static bool open_address(struct snmp *snmp, const char *address, struct error *error)
{
	netsnmp_session session;

	errno = 0;
	netsnmp_transport *transport = netsnmp_transport_open_server("snmp", address);

	if (!transport && errno == EACCES)
		return fail(
			error,
			"cannot listen on %s: a port below 1024 needs CAP_NET_BIND_SERVICE; see listen in rdma-snmp.conf(5)",
			address);
	if (!transport)
		return fail(error, "cannot listen on %s: %s", address,
			    errno == EADDRINUSE ? "it is already in use, perhaps by snmpd"
						: "this host has no such address");
	snmp_sess_init(&session);
	session.callback = on_packet;
	session.isAuthoritative = SNMP_SESS_AUTHORITATIVE;
	netsnmp_session *server = snmp_add(&session, transport, NULL, netsnmp_agent_check_parse);

	if (!server)
		return fail(error, "cannot listen on %s: %s", address,
			    snmp_api_errstring(session.s_snmp_errno));
	*ARRAY_APPEND(snmp->servers, snmp->server_count) = server;
	return true;
}

static bool open_addresses(struct snmp *snmp, const char *addresses, struct error *error)
{
	char *copy = xstrdup(addresses), *rest = copy;
	bool ok = true;

	for (const char *address; ok && (address = strsep(&rest, ","));)
		ok = open_address(snmp, address, error);
	free(copy);
	return ok;
}

bool listener_open(struct snmp *snmp, const struct settings *settings,
		   const struct snmp_config *config, struct error *error)
{
	/* Static, since net-snmp's callbacks keep its address. */
	static struct listener listener;

	listener.snmp = snmp;
	snmp->sinks = sinks_create(snmp->channel);
	snmp->send = sinks_send;
	snmp_register_callback(SNMP_CALLBACK_LIBRARY, SNMP_CALLBACK_LOGGING, on_log, &listener);
	if (init_agent(APPLICATION) || !handler_register(snmp) || !system_group_register(config))
		return fail(error, "cannot start net-snmp's agent library");
	snmp->master_start = clock_now() - (msec_t)netsnmp_get_agent_uptime() * 10;
	engine_restore(settings->state_dir, config);
	init_snmp(APPLICATION);
	netsnmp_set_lookup_cache_size(-1); /* the default size, as snmpd has it */
	if (!apply_all(&listener, config, error) || !open_addresses(snmp, settings->listen, error))
		return false;
	engine_save(settings->state_dir);
	listener.is_open = true;
	log_info("listening on %s, with the engine id %s", settings->listen, engine_id());
	channel_set_session(snmp->channel, SESSION_CONNECTED);
	return true;
}

void listener_serve(struct snmp *snmp)
{
	while (is_serving(snmp)) {
		sinks_send(snmp);
		/* net-snmp checks timeouts only when no packet came, so in a flood we must. */
		if (agent_check_and_process(1) > 0)
			snmp_timeout();
	}
	/* exit() does not free the ports while one of our threads hangs in the kernel. */
	for (size_t i = 0; i < snmp->server_count; i++)
		snmp_close(snmp->servers[i]);
}
