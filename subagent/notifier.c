/*
 * Sends events as AgentX Notify PDUs. net-snmp's own send_v2trap() loses a trap without a word
 * while snmpd is away; this way each gets an answer, and stays queued until it has one.
 */
#include "base/alloc.h"
#include "base/log.h"
#include "snmp.h"

#define AGENTX_NOTIFY 12
/*
 * A stopped snmpd still has the PDU in its socket and will send it on, so a second one would be
 * a duplicate. A dead one closes the socket, which ends the wait.
 */
#define ANSWER_TIMEOUT_SECONDS (7L * 24 * 3600)

static void end_backoff(unsigned alarm, void *context)
{
	(void)alarm;
	((struct snmp *)context)->backing_off = false;
}

static int take_answer(int operation, netsnmp_session *session, int request_id, netsnmp_pdu *answer,
		       void *context)
{
	struct snmp *snmp = context;

	(void)session;
	if (request_id != snmp->notification || operation == NETSNMP_CALLBACK_OP_RESEND)
		return 1;
	snmp->notification = 0;
	if (operation != NETSNMP_CALLBACK_OP_RECEIVED_MESSAGE)
		return 1;
	if (answer->errstat && !snmp->refused)
		log_warning(
			"snmpd refuses a notification with AgentX error %ld; trying again each second",
			answer->errstat);
	snmp->refused = answer->errstat != 0;
	if (snmp->refused)
		snmp->backing_off = snmp_alarm_register(1, 0, end_backoff, snmp) != 0;
	else
		channel_accept(snmp->channel);
	return 1;
}

void notifier_send(void *context)
{
	struct snmp *snmp = context;
	struct event event;

	if (!snmp->master || snmp->notification || snmp->backing_off ||
	    !channel_offered(snmp->channel, &event))
		return;
	netsnmp_pdu *pdu = snmp_pdu_create(AGENTX_NOTIFY);

	if (!pdu || !pdu_add_event(&event, pdu)) {
		snmp_free_pdu(pdu);
		return;
	}
	pdu->version = snmp->master->version;
	pdu->sessid = snmp->master->sessid;
	pdu->flags |= UCD_MSG_FLAG_PDU_TIMEOUT;
	pdu->time = ANSWER_TIMEOUT_SECONDS;
	snmp->notification = snmp_async_send(snmp->master, pdu, take_answer, snmp);
	if (!snmp->notification)
		snmp_free_pdu(pdu);
}
