/*
 * The main thread and its loop. It owns the state of the host. It waits for no device and not for
 * snmpd, and reads the disk only at a start or a reload.
 */
#pragma once

#include "config/settings.h"
#include "config/snmp_config.h"

/*
 * Runs until a signal ends it, and takes over the settings. `snmp_config` is NULL without `listen`.
 * Returns the exit status.
 */
int monitor_run(const struct settings_source *source, struct settings *settings,
		const struct snmp_config *snmp_config);
