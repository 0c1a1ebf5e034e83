/*
 * Follows the switches' counters from sweep to sweep, by the steps of tracker.h. Only each
 * counter's value and total are kept, since a fabric has millions of them.
 */
#pragma once

#include "model/switch_counters.h"

/* What is known after `sweep`. `before` is NULL for the first. The caller holds the result. */
struct switch_counters *switch_counters_advance(const struct switch_counters *before,
						const struct sweep *sweep);
