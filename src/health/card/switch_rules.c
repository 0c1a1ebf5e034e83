/* The rule on fatal PCIe errors behind a switch, whose source the kernel's totals don't name. */
#include "base/text.h"
#include "health/card/internal.h"

const struct source_counter switch_counter = {
	"pcie_switch_fatal_errors",
	"this card, its PCIe switch or another device behind that has failed; drain the node, and look for AER in the kernel log"
};

static const struct card *first_card_below(const struct cards *cards, const char *root_port)
{
	for (size_t i = 0; i < cards->device_count; i++) {
		const struct card_device *device = cards->devices[i];

		if (device->monitored && device->reading &&
		    text_equal(device->reading->switch_errors.root_port, root_port))
			return device->card;
	}
	return NULL;
}

void switch_observe(const struct cards *cards, struct card *card,
		    const struct card_reading *reading)
{
	const struct switch_errors *errors = &reading->switch_errors;
	struct error_sums *sums = &card->errors->pcie_switch;

	if (!errors->fatal.known)
		return;
	/* One error is one alarm, so the other cards below that root port see no rise. */
	if (first_card_below(cards, errors->root_port) != card)
		error_sums_forget_totals(sums);
	error_sums_add(sums, errors->root_port, 0, errors->fatal.value, reading->read_at);
	error_sums_sample(sums);
}
