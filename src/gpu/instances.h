#pragma once

#include "gpu/library.h"
#include "model/gpu.h"

/* Lists a GPU's MIG instances, in order: all of them, or none if any call fails. */
void instances_list(const struct library *nvml, nv_device device, struct gpu_sighting *sighting);
