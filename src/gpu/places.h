/* Where GPUs and RDMA devices are on the PCI tree. No driver takes part in these reads. */
#pragma once

#include "model/gpu.h"

/* Fills the survey's places: those of its GPUs, and of the devices in class/infiniband. */
void places_find(const char *sysfs, struct gpu_survey *survey);

/* Whether the list of PCI functions is free of NVIDIA GPUs. */
bool places_lack_gpus(const char *sysfs);
