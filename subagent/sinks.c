/*
 * Sends events when there is no snmpd. Trap sinks get each once, from net-snmp's own list. Inform
 * sinks are kept here, since net-snmp doesn't tell whether its informs arrive: an event is accepted
 * when one of them has acknowledged it. Nothing here waits for a receiver.
 */
#include "base/alloc.h"
#include "base/log.h"
#include "snmp.h"

#define BACKOFF_SECONDS 1

/* A net-snmp that lacks this name never calls back for that reason. */
#ifndef NETSNMP_CALLBACK_OP_SEC_ERROR
#define NETSNMP_CALLBACK_OP_SEC_ERROR (-1)
#endif

struct sink {
	struct sinks *all;
	netsnmp_session *session;
	unsigned line;
	int request; /* the id of the inform of the offered event, or 0 */
	bool backing_off, is_failing;

	/* A v3 inform needs the receiver's engine id, which a probe asks for unless -e gave it. */
	bool discovers;
	int probe;	       /* its request id, or 0 */
	struct event *waiting; /* events to send once the probe is answered */
	size_t waiting_count;
};

struct sinks {
	struct channel *channel;
	struct sink **informs;
	size_t count;
	bool has_event; /* the trap sinks have it, and no inform sink has acknowledged it */
	struct event event;
};

static const oid uptime_name[] = { 1, 3, 6, 1, 2, 1, 1, 3, 0 };

struct sinks *sinks_create(struct channel *channel)
{
	struct sinks *sinks = xcalloc(1, sizeof(*sinks));

	sinks->channel = channel;
	return sinks;
}

void sinks_add_inform(struct sinks *sinks, netsnmp_session *session, unsigned line)
{
	struct sink *sink = xcalloc(1, sizeof(*sink));

	*sink = (struct sink){ .all = sinks, .session = session, .line = line };
	sink->discovers = session->version == SNMP_VERSION_3 && !session->securityEngineIDLen;
	/* net-snmp's own probe waits for the answer, six seconds if the receiver is down. */
	session->flags |= SNMP_FLAGS_DONT_PROBE;
	*ARRAY_APPEND(sinks->informs, sinks->count) = sink;
}

static netsnmp_pdu *build(const struct event *event)
{
	netsnmp_pdu *pdu = snmp_pdu_create(SNMP_MSG_INFORM);
	u_long uptime = (uint32_t)netsnmp_get_agent_uptime();

	if (pdu &&
	    snmp_pdu_add_variable(pdu, uptime_name, COUNT_OF(uptime_name), ASN_TIMETICKS, &uptime,
				  sizeof(uptime)) &&
	    pdu_add_event(event, pdu))
		return pdu;
	snmp_free_pdu(pdu);
	return NULL;
}

static void accept_event(struct sinks *sinks)
{
	for (size_t i = 0; i < sinks->count; i++)
		sinks->informs[i]->request = 0;
	sinks->has_event = false;
	channel_accept(sinks->channel);
}

/* A receiver that was set up anew has another engine id, or counts its boots from 1 again. */
static void forget_engine(struct sink *sink)
{
	netsnmp_session *session = sink->session;

	if (session->securityEngineIDLen)
		set_enginetime(session->securityEngineID, (u_int)session->securityEngineIDLen, 0, 0,
			       TRUE);
	if (!sink->discovers)
		return;
	SNMP_FREE(session->securityEngineID);
	SNMP_FREE(session->contextEngineID);
	session->securityEngineIDLen = session->contextEngineIDLen = 0;
	session->flags &= ~(u_long)SNMP_FLAGS_USER_CREATED;
}

static void end_backoff(unsigned alarm, void *context)
{
	struct sink *sink = context;

	(void)alarm;
	sink->backing_off = false;
	/* Not in the callback of the failure, after which net-snmp still uses the engine id. */
	if (sink->is_failing)
		forget_engine(sink);
}

static void back_off(struct sink *sink, const char *reason)
{
	if (!sink->is_failing)
		log_warning(
			"the inform sink on line %u of the snmp-config: %s; a notification stays queued until some receiver acknowledges it",
			sink->line, reason);
	sink->is_failing = true;
	if (!sink->backing_off)
		sink->backing_off = snmp_alarm_register(BACKOFF_SECONDS, 0, end_backoff, sink) != 0;
}

static int take_answer(int operation, netsnmp_session *session, int request_id, netsnmp_pdu *answer,
		       void *context)
{
	struct sink *sink = context;
	bool received = operation == NETSNMP_CALLBACK_OP_RECEIVED_MESSAGE;
	int report =
		received && answer->command == SNMP_MSG_REPORT ? snmpv3_get_report_type(answer) : 0;

	(void)session;
	/* After such a report net-snmp sends again by itself, with the receiver's time. */
	if (operation == NETSNMP_CALLBACK_OP_RESEND || report == SNMPERR_NOT_IN_TIME_WINDOW)
		return 1;
	bool acknowledged = received && answer->command == SNMP_MSG_RESPONSE && !answer->errstat;
	/* A report on a message that the receiver couldn't decrypt has no request id. */
	bool is_current = sink->request && (request_id == sink->request || report ||
					    operation == NETSNMP_CALLBACK_OP_SEC_ERROR);

	if (acknowledged && sink->is_failing) {
		log_info("the inform sink on line %u of the snmp-config answers again", sink->line);
		sink->is_failing = false;
	}
	if (acknowledged && is_current)
		accept_event(sink->all);
	if (is_current)
		sink->request = 0;
	if (!acknowledged)
		back_off(sink, report	  ? snmp_api_errstring(report)
			       : received ? "it answers with an error"
					  : "no answer");
	return 1;
}

static int take_probe(int operation, netsnmp_session *session, int request_id, netsnmp_pdu *answer,
		      void *context)
{
	(void)session, (void)request_id, (void)answer;
	/* If it was answered, net-snmp now copies the engine id into the session. */
	if (operation != NETSNMP_CALLBACK_OP_RESEND)
		((struct sink *)context)->probe = 0;
	return 1;
}

/* Returns the request id, or 0. */
static int send_pdu(struct sink *sink, netsnmp_pdu *pdu, netsnmp_callback callback)
{
	int request = pdu ? snmp_async_send(sink->session, pdu, callback, sink) : 0;

	if (!request) {
		snmp_free_pdu(pdu);
		back_off(sink, snmp_api_errstring(sink->session->s_snmp_errno));
	}
	return request;
}

/* RFC 3414, section 4: an empty request from no user is answered with the engine id. */
static void send_probe(struct sink *sink)
{
	netsnmp_pdu *pdu = snmp_pdu_create(SNMP_MSG_GET);

	if (pdu) {
		pdu->securityName = xstrdup("");
		pdu->securityLevel = SNMP_SEC_LEVEL_NOAUTH;
	}
	sink->probe = send_pdu(sink, pdu, take_probe);
}

static void send_inform(struct sink *sink, const struct event *event)
{
	int request = send_pdu(sink, build(event), take_answer);

	if (sink->all->has_event && event->sequence == sink->all->event.sequence)
		sink->request = request;
}

static void end_discovery(struct sink *sink)
{
	if (!sink->session->securityEngineIDLen)
		back_off(sink, "no answer");
	else if (usm_create_user_from_session(sink->session) != SNMPERR_SUCCESS)
		back_off(sink, "net-snmp can't make its keys");
	else
		for (size_t i = 0; i < sink->waiting_count; i++)
			send_inform(sink, &sink->waiting[i]);
	SNMP_FREE(sink->waiting);
	sink->waiting_count = 0;
}

static void offer(struct sink *sink, const struct event *event)
{
	if (!sink->discovers || sink->session->securityEngineIDLen) {
		send_inform(sink, event);
		return;
	}
	*ARRAY_APPEND(sink->waiting, sink->waiting_count) = *event;
	if (!sink->probe)
		send_probe(sink);
}

static void begin_event(struct sinks *sinks)
{
	netsnmp_pdu *pdu = build(&sinks->event);

	if (!pdu)
		return;
	send_v2trap(pdu->variables);
	snmp_free_pdu(pdu);
	sinks->has_event = true;
	for (size_t i = 0; i < sinks->count; i++)
		offer(sinks->informs[i], &sinks->event);
	if (!sinks->count)
		accept_event(sinks);
}

void sinks_send(void *context)
{
	struct sinks *sinks = ((struct snmp *)context)->sinks;

	for (size_t i = 0; i < sinks->count; i++) {
		struct sink *sink = sinks->informs[i];

		if (sink->waiting_count && !sink->probe)
			end_discovery(sink);
		if (sinks->has_event && !sink->request && !sink->probe && !sink->backing_off)
			offer(sink, &sinks->event);
	}
	if (!sinks->has_event && channel_offered(sinks->channel, &sinks->event))
		begin_event(sinks);
}
