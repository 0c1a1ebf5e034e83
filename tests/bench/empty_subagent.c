/* The least that a net-snmp subagent can do: a column of the given number of zeros. */
#include "../../subagent/snmp.h"

static const oid column[] = { OID_ROOT_ARCS, 1, 1, 4, 1, 1 };
static oid rows;

static int handle(netsnmp_mib_handler *handler, netsnmp_handler_registration *registration,
		  netsnmp_agent_request_info *info, netsnmp_request_info *request)
{
	const struct counter64 zero = { 0, 0 };
	oid name[] = { OID_ROOT_ARCS, 1, 1, 4, 1, 1, 1 };

	(void)handler, (void)registration, (void)info;
	for (; request; request = request->next) {
		netsnmp_variable_list *variable = request->requestvb;
		oid *row = &name[OID_LENGTH(column)];

		*row = variable->name_length < OID_LENGTH(name)
			       ? 1
			       : variable->name[OID_LENGTH(column)] + 1;
		if (*row > rows)
			continue;
		snmp_set_var_objid(variable, name, OID_LENGTH(name));
		snmp_set_var_typed_value(variable, ASN_COUNTER64, &zero, sizeof(zero));
	}
	return SNMP_ERR_NOERROR;
}

int main(int argc, char **argv)
{
	if (argc != 3) {
		fputs("Usage: empty_subagent SOCKET ROWS\n", stderr);
		return 2;
	}
	rows = strtoul(argv[2], NULL, 10);
	netsnmp_ds_set_boolean(NETSNMP_DS_APPLICATION_ID, NETSNMP_DS_AGENT_ROLE, 1);
	netsnmp_ds_set_boolean(NETSNMP_DS_LIBRARY_ID, NETSNMP_DS_LIB_DONT_READ_CONFIGS, 1);
	netsnmp_ds_set_boolean(NETSNMP_DS_LIBRARY_ID, NETSNMP_DS_LIB_DONT_PERSIST_STATE, 1);
	netsnmp_ds_set_string(NETSNMP_DS_APPLICATION_ID, NETSNMP_DS_AGENT_X_SOCKET, argv[1]);
	init_agent("empty");
	netsnmp_register_handler(netsnmp_create_handler_registration(
		"empty", handle, column, OID_LENGTH(column), HANDLER_CAN_RONLY));
	init_snmp("empty");
	for (;;)
		agent_check_and_process(1);
}
