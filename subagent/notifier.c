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

static const oid trap_oid_name[] = { 1, 3, 6, 1, 6, 3, 1, 1, 4, 1, 0 };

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

static netsnmp_pdu *build(const struct event *event)
{
	netsnmp_pdu *pdu = snmp_pdu_create(AGENTX_NOTIFY);
	struct varbind varbinds[MAX_VARBINDS];
	size_t count = view_notification_varbinds(event, varbinds);
	struct oid name = view_notification_oid(event);
	oid arcs[MAX_OID_LEN];
	size_t length = oid_to_absolute(&name, arcs);
	bool whole = pdu && snmp_pdu_add_variable(pdu, trap_oid_name, COUNT_OF(trap_oid_name),
						  ASN_OBJECT_ID, arcs, length * sizeof(oid));

	for (size_t i = 0; i < count && whole; i++) {
		netsnmp_variable_list *variable = snmp_add_null_var(pdu, root_oid, root_length);

		whole = variable != NULL;
		if (whole)
			varbind_store(&varbinds[i], variable);
	}
	if (!whole)
		snmp_free_pdu(pdu);
	return whole ? pdu : NULL;
}

void notifier_send(void *context)
{
	struct snmp *snmp = context;
	struct event event;

	if (!snmp->master || snmp->notification || snmp->backing_off ||
	    !channel_offered(snmp->channel, &event))
		return;
	netsnmp_pdu *pdu = build(&event);

	if (!pdu)
		return;
	pdu->version = snmp->master->version;
	pdu->sessid = snmp->master->sessid;
	pdu->flags |= UCD_MSG_FLAG_PDU_TIMEOUT;
	pdu->time = ANSWER_TIMEOUT_SECONDS;
	snmp->notification = snmp_async_send(snmp->master, pdu, take_answer, snmp);
	if (!snmp->notification)
		snmp_free_pdu(pdu);
}
