/* The rules on PCIe links and their errors, for a card or a GPU. */
#pragma once

#include "health/card/error_sums.h"
#include "model/pcie.h"

/* What a link has to do. */
struct pcie_demand {
	bool width_only;   /* an idle GPU lowers its speed */
	uint32_t rate;	   /* Mb/s that it must carry; 0 for no such demand */
	bool rate_unknown; /* no port has been up yet, so an alarm about the rate must stay */
};

extern const struct source_counter pcie_counters[AER_CLASSES];

/* Empty sums, for error_sums_configure(), error_sums_check() and error_sums_free(). */
struct error_sums pcie_error_sums(enum alarm_kind kind);
/* Takes each reading of each of the card's functions. */
void pcie_observe(struct error_sums *sums, const struct pcie_reading *reading);

/* A link that several entities share has one alarm, on the first that finds the fault. */
void pcie_check_links(struct check *check, enum alarm_kind kind, const struct pcie_reading *reading,
		      struct pcie_demand demand);
