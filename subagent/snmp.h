/* What the files that call net-snmp share. All of them run on the SNMP thread alone. */
#pragma once

/* net-snmp's own config.h names these too. */
#undef PACKAGE_BUGREPORT
#undef PACKAGE_NAME
#undef PACKAGE_STRING
#undef PACKAGE_TARNAME
#undef PACKAGE_URL
#undef PACKAGE_VERSION

/* clang-format off */
#include <net-snmp/net-snmp-config.h>
#include <net-snmp/net-snmp-includes.h>
#include <net-snmp/agent/net-snmp-agent-includes.h>
#include <net-snmp/agent/agent_callbacks.h>
/* clang-format on */

#include "publish/channel.h"
#include "view/view.h"

struct snmp {
	struct channel *channel;
	struct view *view;
	netsnmp_session *master; /* NULL while snmpd is away */
	msec_t master_start;
	int notification;	   /* the request id of the one that awaits its answer, or 0 */
	bool refused, backing_off; /* snmpd refused the last one; it is too soon to try again */
};

/* handler.c */
extern const oid root_oid[];
extern const size_t root_length;
/* Returns the length. */
size_t oid_to_absolute(const struct oid *below_root, oid out[MAX_OID_LEN]);
void varbind_store(const struct varbind *varbind, netsnmp_variable_list *variable);
bool handler_register(struct snmp *snmp);

/* notifier.c: sends the offered event, if there is one and snmpd is ready for it. */
void notifier_send(void *snmp);
