/* The one handler, for the whole subtree. net-snmp itself refuses SET. */
#include <sys/param.h>

#include "base/alloc.h"
#include "snmp.h"

static const oid root_oid[] = { OID_ROOT_ARCS };
static const size_t root_length = COUNT_OF(root_oid);
static const oid trap_oid_name[] = { 1, 3, 6, 1, 6, 3, 1, 1, 4, 1, 0 };

static const u_char asn_types[] = {
	[SMI_INTEGER] = ASN_INTEGER,   [SMI_GAUGE] = ASN_GAUGE,
	[SMI_COUNTER] = ASN_COUNTER64, [SMI_TIMESTAMP] = ASN_TIMETICKS,
	[SMI_OCTETS] = ASN_OCTET_STR,  [SMI_OID] = ASN_OBJECT_ID,
};

_Static_assert(COUNT_OF(root_oid) + OID_CAPACITY <= MAX_OID_LEN, "the OID root is too long");

/* Returns the length. */
static size_t oid_to_absolute(const struct oid *below_root, oid out[MAX_OID_LEN])
{
	memcpy(out, root_oid, sizeof(root_oid));
	for (size_t i = 0; i < below_root->length; i++)
		out[root_length + i] = below_root->arcs[i];
	return root_length + below_root->length;
}

static void set_variable(const struct varbind *varbind, netsnmp_variable_list *variable)
{
	u_char type = asn_types[varbind->type];
	oid arcs[MAX_OID_LEN];

	snmp_set_var_objid(variable, arcs, oid_to_absolute(&varbind->name, arcs));
	if (varbind->type == SMI_COUNTER) {
		struct counter64 counter = { (uint32_t)(varbind->number >> 32),
					     (uint32_t)varbind->number };

		snmp_set_var_typed_value(variable, type, &counter, sizeof(counter));
	} else if (varbind->type == SMI_OCTETS) {
		snmp_set_var_typed_value(variable, type, varbind->octets, varbind->size);
	} else if (varbind->type == SMI_OID) {
		size_t length = oid_to_absolute(&varbind->oid, arcs);

		snmp_set_var_typed_value(variable, type, arcs, length * sizeof(oid));
	} else {
		snmp_set_var_typed_integer(variable, type, (long)varbind->number);
	}
}

bool pdu_add_event(const struct event *event, netsnmp_pdu *pdu)
{
	struct varbind varbinds[MAX_VARBINDS];
	size_t count = view_notification_varbinds(event, varbinds);
	struct oid name = view_notification_oid(event);
	oid arcs[MAX_OID_LEN];
	size_t length = oid_to_absolute(&name, arcs);
	bool whole = snmp_pdu_add_variable(pdu, trap_oid_name, COUNT_OF(trap_oid_name),
					   ASN_OBJECT_ID, arcs, length * sizeof(oid));

	for (size_t i = 0; i < count && whole; i++) {
		netsnmp_variable_list *variable = snmp_add_null_var(pdu, root_oid, root_length);

		whole = variable != NULL;
		if (whole)
			set_variable(&varbinds[i], variable);
	}
	return whole;
}

/* Arcs past the capacity can go: no cell is that long, so they change no comparison. */
static struct oid below_root(const netsnmp_variable_list *variable)
{
	struct oid name;

	name.length = 0;
	if (netsnmp_oid_is_subtree(root_oid, root_length, variable->name, variable->name_length))
		return name;
	name.length = MIN(variable->name_length - root_length, OID_CAPACITY);
	for (size_t i = 0; i < name.length; i++)
		name.arcs[i] = (uint32_t)variable->name[root_length + i];
	return name;
}

static bool may_see(netsnmp_pdu *pdu, const struct varbind *cell)
{
	oid arcs[MAX_OID_LEN];
	size_t length = oid_to_absolute(&cell->name, arcs);

	return in_a_view(arcs, &length, pdu, asn_types[cell->type]) == VACM_SUCCESS;
}

/*
 * Fills all repetitions of a GETBULK, which is cheaper than a call of the handler for each.
 * net-snmp then checks the poller's access only to the first of them, so we ask it about each.
 * If our cells end first, the variable that is left without a value goes on to the next subtree.
 */
static void answer_bulk(struct view_walk *walk, netsnmp_pdu *pdu, netsnmp_request_info *request)
{
	struct varbind cell;

	while (view_walk_next(walk, &cell)) {
		netsnmp_variable_list *variable = request->requestvb;

		if (!may_see(pdu, &cell))
			continue;
		set_variable(&cell, variable);
		if (!request->repeat || !variable->next_variable)
			return;
		request->repeat--;
		request->requestvb = variable->next_variable;
		snmp_set_var_objid(request->requestvb, variable->name, variable->name_length);
	}
}

static void answer(const struct snmp *snmp, const struct snapshot *snapshot,
		   netsnmp_agent_request_info *info, netsnmp_request_info *request)
{
	const struct view_clock clock = { clock_now(), snmp->master_start };
	const struct oid name = below_root(request->requestvb);
	enum lookup lookup = LOOKUP_NO_OBJECT;
	struct varbind cell;

	if (info->mode == MODE_GET || (info->mode == MODE_GETNEXT && request->inclusive))
		lookup = view_get(snmp->view, snapshot, clock, &name, &cell);
	if (lookup == LOOKUP_FOUND) {
		set_variable(&cell, request->requestvb);
	} else if (info->mode == MODE_GET) {
		netsnmp_set_request_error(info, request,
					  lookup == LOOKUP_NO_OBJECT ? SNMP_NOSUCHOBJECT
								     : SNMP_NOSUCHINSTANCE);
	} else {
		struct view_walk walk = view_walk_after(snmp->view, snapshot, clock, &name);

		if (info->mode == MODE_GETBULK)
			answer_bulk(&walk, info->asp->pdu, request);
		else if (view_walk_next(&walk, &cell))
			set_variable(&cell, request->requestvb);
	}
}

static int handle(netsnmp_mib_handler *handler, netsnmp_handler_registration *registration,
		  netsnmp_agent_request_info *info, netsnmp_request_info *requests)
{
	struct snmp *snmp = registration->my_reg_void;
	struct snapshot *snapshot = channel_snapshot(snmp->channel, snmp->send, snmp);

	(void)handler;
	for (netsnmp_request_info *request = requests; request; request = request->next)
		if (!request->processed)
			answer(snmp, snapshot, info, request);
	snapshot_release(snapshot);
	return SNMP_ERR_NOERROR;
}

bool handler_register(struct snmp *snmp)
{
	netsnmp_handler_registration *registration =
		netsnmp_create_handler_registration("rdma-snmp", handle, root_oid, root_length,
						    HANDLER_CAN_RONLY | HANDLER_CAN_GETBULK);

	if (!registration)
		return false;
	registration->my_reg_void = snmp;
	return netsnmp_register_handler(registration) == MIB_REGISTERED_OK;
}
