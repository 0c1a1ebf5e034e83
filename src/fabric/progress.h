/* How long work tells its caller how far it is. A NULL function is a caller who doesn't care. */
#pragma once

#include <stdint.h>

/* `total` is 0 when it is unknown. */
typedef void progress_fn(const char *task, uint64_t done, uint64_t total);
