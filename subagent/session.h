/* The SNMP thread and its AgentX session. net-snmp isn't thread-safe, and can block on snmpd. */
#pragma once

#include "publish/channel.h"

struct session;

/* Call before any thread starts: it changes the environment. */
void session_prepare(void);

/* The channel shows its state. */
struct session *session_start(const char *address, struct channel *channel, int snmp_wakeup);

/* Tells whether the thread ended by the deadline. It may be blocked on a stopped snmpd. */
bool session_stop(struct session *session, msec_t deadline);
