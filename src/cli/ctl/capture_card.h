/* The part of a capture that shows the card behind a device. */
#pragma once

#include "cli/ctl/sysfs_copy.h"

/* `device` is one of those in a status report on the same tree. */
void capture_card(struct sysfs_copy *copy, json_object *device);
