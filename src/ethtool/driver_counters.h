/* The counters of `ethtool -S`. */
#pragma once

#include "model/ethernet.h"

/*
 * The reading comes with the wanted names. It gets its `read_at`, and so does each counter that the
 * driver has, with its value. Returns 0, also for a driver without counters, or an errno value.
 */
int driver_counters_read(const struct netdev_id *netdev, struct netdev_reading *reading);

/* Gives the counter of that name its value, if it is wanted. */
void driver_counters_set(struct netdev_reading *reading, const char *name, uint64_t value);
