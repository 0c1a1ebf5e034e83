/*
 * The main thread and its loop. It owns the state of the host. It waits for no device and not for
 * snmpd, and reads the disk only at a start or a reload.
 */
#pragma once

#include "config/settings.h"

/* Runs until a signal ends it, and takes over the settings. Returns the exit status. */
int monitor_run(const struct settings_source *source, struct settings *settings);
