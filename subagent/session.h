/* The SNMP thread. net-snmp isn't thread-safe, and can block on snmpd. */
#pragma once

#include "config/snmp_config.h"
#include "publish/channel.h"

struct session;

/* Call before any thread starts: it changes the environment. */
void session_prepare(void);

/*
 * With a `config` it listens, and else it is a subagent of snmpd. The channel shows its state; if
 * it can't listen, that shows before this returns.
 */
struct session *session_start(const struct settings *settings, const struct snmp_config *config,
			      struct channel *channel, int snmp_wakeup);

/* Tells whether the thread ended by the deadline. It may be blocked on a stopped snmpd. */
bool session_stop(struct session *session, msec_t deadline);
