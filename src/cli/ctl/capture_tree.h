/* Which parts of sysfs a capture holds. */
#pragma once

#include "cli/ctl/replica.h"

/* `status` is a direct report on the same tree, or NULL. Returns the number of devices. */
size_t capture_tree(struct replica *replica, json_object *status);
