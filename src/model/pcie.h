/* A PCI function's way to the root port, and the errors on its link. For cards and GPUs alike. */
#pragma once

#include <stddef.h>

#include "base/clock.h"
#include "model/device.h"

#define PCI_ADDRESS_SIZE 24
#define MAX_PCIE_LINKS 5 /* four switches deep */

/* Both are ABSENT unless both are known. */
struct pcie_mode {
	int32_t speed; /* MT/s */
	int32_t width;
};

struct pcie_link {
	char address[PCI_ADDRESS_SIZE]; /* of function 0 at its lower end */
	struct pcie_mode now;
	struct pcie_mode best; /* that both of its ends can do */
};

enum aer_class {
	AER_CORRECTED,
	AER_NONFATAL,
	AER_FATAL,
	AER_CLASSES,
};

/* Each end of a link counts the errors in what it receives. */
enum link_end {
	END_FUNCTION,
	END_BRIDGE,
	LINK_ENDS,
};

struct aer_totals {
	char address[PCI_ADDRESS_SIZE];
	bool known[AER_CLASSES];
	uint64_t counts[AER_CLASSES];
};

struct pcie_reading {
	msec_t read_at; /* 0 if the function was never found */
	/* From the function up. None without a root port, or if a hypervisor makes them up. */
	struct pcie_link links[MAX_PCIE_LINKS];
	size_t link_count;
	struct pcie_mode own_best; /* that the function itself can do */
	struct aer_totals errors[LINK_ENDS];
};

extern const struct pcie_mode unknown_pcie_mode;

/* In Mb/s in each direction, after line coding; 0 if the mode is unknown. */
uint32_t pcie_capacity(struct pcie_mode mode);
/* Whether it has a link or an error total to show. */
bool pcie_has_values(const struct pcie_reading *reading);
/* The link that carries least, or NULL unless there are links and all are known. */
const struct pcie_link *pcie_narrowest(const struct pcie_reading *reading);
