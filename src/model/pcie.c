#include "model/pcie.h"

#include <sys/param.h>

const struct pcie_mode unknown_pcie_mode = { ABSENT, ABSENT };

uint32_t pcie_capacity(struct pcie_mode mode)
{
	if (mode.speed <= 0)
		return 0;
	uint64_t raw = (uint64_t)mode.speed * (uint64_t)mode.width;

	/* Generations 1 and 2 code 8 bits in 10, and 3 to 5 code 128 in 130. Later ones don't. */
	if (mode.speed <= 5000)
		raw = raw * 8 / 10;
	else if (mode.speed <= 32000)
		raw = raw * 128 / 130;
	return (uint32_t)MIN(raw, UINT32_MAX);
}

bool pcie_has_values(const struct pcie_reading *reading)
{
	bool found = reading->link_count;

	for (enum link_end end = 0; end < LINK_ENDS; end++)
		for (enum aer_class kind = 0; kind < AER_CLASSES; kind++)
			found |= reading->errors[end].known[kind];
	return found;
}

const struct pcie_link *pcie_narrowest(const struct pcie_reading *reading)
{
	const struct pcie_link *narrowest = reading->links;

	for (size_t i = 1; i < reading->link_count; i++)
		if (pcie_capacity(reading->links[i].now) < pcie_capacity(narrowest->now))
			narrowest = &reading->links[i];
	return reading->link_count && pcie_capacity(narrowest->now) ? narrowest : NULL;
}
