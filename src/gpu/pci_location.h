/* Where GPUs and RDMA devices are on the PCI tree. No driver takes part in these reads. */
#pragma once

#include "model/gpu.h"

/* Both add to the reading's locations. An empty address adds nothing. */
void pci_locate_gpu(const char *sysfs, const char *address, struct gpu_reading *reading);
void pci_locate_rdma_devices(const char *sysfs, struct gpu_reading *reading);

struct gpu_bus pci_list_gpus(const char *sysfs);
