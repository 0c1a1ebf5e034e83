/*
 * Checks the device, port and counter names in the settings against those on this host. It lists
 * the folders in sysfs, and asks the netdevs' drivers about a counter that is in none of them.
 */
#pragma once

#include "config/review.h"

/* Of `review` only `warn`, `matches` and `context` need be set. */
void settings_check(const struct settings *settings, struct review review);

/* Logs the warnings, from a thread of its own, so that a slow tree delays nothing. */
void settings_check_in_background(struct settings *settings);
