/* Asks NVML for the state of one GPU: its memory, NVLinks and clocks. */
#pragma once

#include "gpu/nvml_device.h"

struct gpu_state nvml_read_state(const struct nvml_device *device, const struct library *nvml);
