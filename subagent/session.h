/* The SNMP thread and its AgentX session. net-snmp isn't thread-safe, and can block on snmpd. */
#pragma once

#include "exchange.h"

enum session_state {
	SESSION_WAITING, /* for snmpd */
	SESSION_CONNECTED,
	SESSION_FAILED, /* for good; the reason has been logged */
};

struct session;

/* Call before any thread starts: it changes the environment. */
void session_prepare(void);

/* `monitor_wakeup` rings when the state changes. */
struct session *session_start(const char *address, struct exchange *exchange, int snmp_wakeup,
			      int monitor_wakeup);
enum session_state session_state(const struct session *session);

/* Tells whether the thread ended by the deadline. It may be blocked on a stopped snmpd. */
bool session_stop(struct session *session, msec_t deadline);
