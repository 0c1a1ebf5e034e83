/* Reads a PCI function's links and AER totals from sysfs. No driver takes part in these reads. */
#pragma once

#include "model/card.h"
#include "sysfs/probe.h"

/* All zero at first. It keeps what doesn't change, so that a read takes few files. */
struct pcie_reader {
	char *folder; /* the function's, without links; NULL until it is found */
	bool has_aer[LINK_ENDS], bridge_is_root;
	size_t steps_to_root; /* 0 unless a switch lies between, and the root port counts errors */
	uint64_t root_fatal;  /* that port's total, as last read */
	uint64_t attributed_fatal; /* those of them that other functions count as their own */
	struct pcie_reading reading;
};

/* For the functions of src/pci, whose folders are absolute paths. */
void pci_probe_init(struct probe *probe);

/*
 * Finds the links above the function that `link` leads to, and what their ends can do. If it leads
 * nowhere, as while a driver recovers from an error, the function that was found before stays.
 */
void pcie_locate(struct pcie_reader *reader, struct probe *probe, const char *link);
/* Renews `reader->reading`. */
void pcie_read(struct pcie_reader *reader, struct probe *probe, msec_t now);
struct switch_errors pcie_read_switch_errors(struct pcie_reader *reader, struct probe *probe);
void pcie_reader_free(struct pcie_reader *reader);
