/* From the view's OIDs and values to net-snmp's. */
#include "base/alloc.h"
#include "snmp.h"

const oid root_oid[] = { OID_ROOT_ARCS };
const size_t root_length = COUNT_OF(root_oid);

_Static_assert(COUNT_OF(root_oid) + OID_CAPACITY <= MAX_OID_LEN, "the OID root is too long");

size_t oid_to_absolute(const struct oid *below_root, oid out[MAX_OID_LEN])
{
	memcpy(out, root_oid, sizeof(root_oid));
	for (size_t i = 0; i < below_root->length; i++)
		out[root_length + i] = below_root->arcs[i];
	return root_length + below_root->length;
}

void varbind_store(const struct varbind *varbind, netsnmp_variable_list *variable)
{
	static const u_char asn_types[] = {
		[SMI_INTEGER] = ASN_INTEGER,   [SMI_GAUGE] = ASN_GAUGE,
		[SMI_COUNTER] = ASN_COUNTER64, [SMI_TIMESTAMP] = ASN_TIMETICKS,
		[SMI_OCTETS] = ASN_OCTET_STR,  [SMI_OID] = ASN_OBJECT_ID,
	};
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
