/* One permanent copy of each counter name, shared by every port and snapshot. */
#pragma once

#define INTERN_LIMIT 16384

/* Equal texts give the same pointer. NULL once there are INTERN_LIMIT others. Thread-safe. */
const char *intern(const char *text);
