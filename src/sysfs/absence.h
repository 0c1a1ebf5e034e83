/* Why a device may have left class/infiniband, from what its PCI function still shows. */
#pragma once

#include "model/reading.h"

/* Never ABSENCE_UNCHECKED. It reads nothing that asks the card's firmware. */
enum absence absence_explain(const char *root, const char *pci_address);
