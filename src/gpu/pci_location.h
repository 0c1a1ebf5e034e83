/* GPUs and RDMA devices on the PCI tree. No driver takes part in these reads. */
#pragma once

#include "model/gpu.h"
#include "pci/pcie_reader.h"

/* Both add to the reading's locations. An empty address adds nothing. */
void pci_locate_gpu(const char *sysfs, const char *address, struct gpu_reading *reading);
void pci_locate_rdma_devices(const char *sysfs, struct gpu_reading *reading);

/* Its `read_at` is 0 if there is no such function. */
struct pcie_reading pci_read_links(const char *sysfs, const char *address, struct probe *probe);

struct gpu_bus pci_list_gpus(const char *sysfs);
