/* What the files that call net-snmp share. Once the SNMP thread runs, no other may call them. */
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

#include "config/snmp_config.h"
#include "publish/channel.h"
#include "view/view.h"

#define APPLICATION "rdma-snmpd"

struct snmp {
	struct channel *channel;
	struct view *view;
	atomic_bool stopping;
	msec_t master_start;	  /* when sysUpTime was zero */
	void (*send)(void *snmp); /* sends the offered event, if any, unless it must wait */

	/* As a subagent. */
	netsnmp_session *master;   /* NULL while snmpd is away */
	int notification;	   /* the request id of the one that awaits its answer, or 0 */
	bool refused, backing_off; /* snmpd refused the last one; it is too soon to try again */

	/* With `listen`. */
	struct sinks *sinks;
	netsnmp_session **servers; /* one for each address */
	size_t server_count;
};

static inline bool is_serving(const struct snmp *snmp)
{
	return !snmp->stopping && channel_session(snmp->channel) != SESSION_FAILED;
}

/* handler.c */
bool handler_register(struct snmp *snmp);
/* Adds snmpTrapOID and the event's objects to the PDU. False if memory ran out. */
bool pdu_add_event(const struct event *event, netsnmp_pdu *pdu);

/* agentx.c */
void agentx_serve(struct snmp *snmp, const char *address);

/* notifier.c */
void notifier_send(void *snmp);

/* listener.c */
bool listener_open(struct snmp *snmp, const struct settings *settings,
		   const struct snmp_config *config, struct error *error);
void listener_serve(struct snmp *snmp);

/* engine.c: the first goes before init_snmp(), and the second after it. */
void engine_restore(const char *state_dir, const struct snmp_config *config);
void engine_save(const char *state_dir);
/* As 0x and hexadecimal digits. */
const char *engine_id(void);

/* system_group.c */
bool system_group_register(const struct snmp_config *config);

/* sinks.c */
struct sinks *sinks_create(struct channel *channel);
void sinks_add_inform(struct sinks *sinks, netsnmp_session *session, unsigned line);
void sinks_send(void *snmp);
