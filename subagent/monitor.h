/* The main thread. It owns the host's state, and never waits for a device, a disk or snmpd. */
#pragma once

#include "config/settings.h"

/* Runs until a signal ends it, and takes over the settings. Returns the exit status. */
int monitor_run(const struct settings_source *source, struct settings *settings);
