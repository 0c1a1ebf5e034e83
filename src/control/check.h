/* Whether the host is fit for a job. */
#pragma once

#include "model/snapshot.h"

/* The host's health without the alarms of the `ignored` kinds. Counts the alarms that remain. */
struct health check_fitness(const struct snapshot *snapshot, uint32_t ignored, size_t *alarm_count);
