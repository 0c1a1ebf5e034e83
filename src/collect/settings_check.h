/*
 * Holds the settings against the names on this host. It lists folders, and asks the netdevs'
 * drivers about a counter that is in none of them.
 */
#pragma once

#include "config/review.h"

/* Of `review` only `warn`, `matches` and `context` need be set. */
void settings_check(const struct settings *settings, struct review review);

/* Logs the warnings, from a thread of its own, so that a slow tree delays nothing. */
void settings_check_in_background(struct settings *settings);
