/*
 * The groups `system` and `snmpEngine`, by which NOC tools discover a host. net-snmp has them only
 * in the library that brings all of snmpd's modules, and Perl.
 */
#include <sys/utsname.h>

#include "base/alloc.h"
#include "base/text.h"
#include "snmp.h"

#define DISPLAY_STRING_SIZE 256
#define SERVICES 72 /* end-to-end and applications */
#define LARGEST_UDP_MESSAGE 65507

enum {
	SYSTEM_DESCR = 1,
	SYSTEM_OBJECT_ID,
	SYSTEM_UP_TIME,
	SYSTEM_CONTACT,
	SYSTEM_NAME,
	SYSTEM_LOCATION,
	SYSTEM_SERVICES
};
enum {
	ENGINE_ID = 1,
	ENGINE_BOOTS,
	ENGINE_TIME,
	ENGINE_MAX_MESSAGE_SIZE
};

static const char *const directives[SYSTEM_SERVICES + 1] = {
	[SYSTEM_CONTACT] = "sysContact",
	[SYSTEM_NAME] = "sysName",
	[SYSTEM_LOCATION] = "sysLocation",
};

/* sysDescr and sysObjectID are those of snmpd on Linux, so that tools know the kind of host. */
static const oid linux_agent[] = { 1, 3, 6, 1, 4, 1, 8072, 3, 2, 10 };

static void read_text(const struct snmp_config *config, oid object, char text[DISPLAY_STRING_SIZE])
{
	struct utsname host;

	uname(&host);
	if (object == SYSTEM_DESCR)
		text_format(text, DISPLAY_STRING_SIZE, "%s %s %s %s %s", host.sysname,
			    host.nodename, host.release, host.version, host.machine);
	else
		text_copy(text, DISPLAY_STRING_SIZE, object == SYSTEM_NAME ? host.nodename : "");
	for (size_t i = 0; directives[object] && i < config->count; i++)
		if (text_equal(config->lines[i].words[0], directives[object]))
			text_copy(text, DISPLAY_STRING_SIZE, config->lines[i].words[1]);
}

static void read_system(const struct snmp_config *config, oid object, netsnmp_variable_list *out)
{
	char text[DISPLAY_STRING_SIZE];

	if (object == SYSTEM_OBJECT_ID) {
		snmp_set_var_typed_value(out, ASN_OBJECT_ID, linux_agent, sizeof(linux_agent));
	} else if (object == SYSTEM_UP_TIME) {
		snmp_set_var_typed_integer(out, ASN_TIMETICKS,
					   (uint32_t)netsnmp_get_agent_uptime());
	} else if (object == SYSTEM_SERVICES) {
		snmp_set_var_typed_integer(out, ASN_INTEGER, SERVICES);
	} else {
		read_text(config, object, text);
		snmp_set_var_typed_value(out, ASN_OCTET_STR, text, strlen(text));
	}
}

static void read_engine(const struct snmp_config *config, oid object, netsnmp_variable_list *out)
{
	const u_long numbers[] = {
		[ENGINE_BOOTS] = snmpv3_local_snmpEngineBoots(),
		[ENGINE_TIME] = snmpv3_local_snmpEngineTime(),
		[ENGINE_MAX_MESSAGE_SIZE] = LARGEST_UDP_MESSAGE,
	};
	u_char id[SNMP_MAXBUF_SMALL];

	(void)config;
	if (object == ENGINE_ID)
		snmp_set_var_typed_value(out, ASN_OCTET_STR, id,
					 snmpv3_get_engineID(id, sizeof(id)));
	else
		snmp_set_var_typed_integer(out, ASN_INTEGER, (long)numbers[object]);
}

static struct group {
	const char *name;
	oid arcs[9];
	size_t length;
	oid last;
	void (*read)(const struct snmp_config *config, oid object, netsnmp_variable_list *out);
	const struct snmp_config *config;
} groups[] = {
	{ "system", { 1, 3, 6, 1, 2, 1, 1 }, 7, SYSTEM_SERVICES, read_system, NULL },
	{ "snmpEngine",
	  { 1, 3, 6, 1, 6, 3, 10, 2, 1 },
	  9,
	  ENGINE_MAX_MESSAGE_SIZE,
	  read_engine,
	  NULL },
};

/*
 * net-snmp's helper has turned every request into a GET, and goes on to the next object if we leave
 * one without a value. So we give no value to an object that the manager's VACM view hides. If
 * net-snmp had to remove that value from a GETBULK's last repetition, it would shift the values of
 * the next variable too.
 */
static int handle(netsnmp_mib_handler *handler, netsnmp_handler_registration *registration,
		  netsnmp_agent_request_info *info, netsnmp_request_info *requests)
{
	const struct group *group = registration->my_reg_void;

	(void)handler;
	for (netsnmp_request_info *request = requests; request; request = request->next) {
		netsnmp_variable_list *variable = request->requestvb;
		oid object = variable->name[group->length];

		if (!request->processed && object >= 1 && object <= group->last &&
		    in_a_view(variable->name, &variable->name_length, info->asp->pdu, ASN_NULL) ==
			    VACM_SUCCESS)
			group->read(group->config, object, variable);
	}
	return SNMP_ERR_NOERROR;
}

bool system_group_register(const struct snmp_config *config)
{
	for (struct group *group = groups; group < groups + COUNT_OF(groups); group++) {
		netsnmp_handler_registration *registration = netsnmp_create_handler_registration(
			group->name, handle, group->arcs, group->length, HANDLER_CAN_RONLY);

		if (!registration)
			return false;
		group->config = config;
		registration->my_reg_void = group;
		if (netsnmp_register_scalar_group(registration, 1, group->last) !=
		    MIB_REGISTERED_OK)
			return false;
	}
	return true;
}
