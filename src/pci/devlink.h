/* A PCI function's health reporters. Both replace those of `reading`. */
#pragma once

#include "model/card.h"
#include "sysfs/probe.h"

/* From the running kernel. It waits for the device's lock, which a driver holds as it recovers. */
void devlink_ask_kernel(const char *address, struct card_reading *reading);
/* From the files that `rdma-snmpctl capture` has written into the function's folder. */
void devlink_read_capture(struct probe *probe, const char *function, struct card_reading *reading);
