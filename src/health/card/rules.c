/* Which rules apply to a card, and when there is enough to judge it by. */
#include <sys/param.h>

#include "base/text.h"
#include "health/card/internal.h"

/* Fatal PCIe errors behind a switch, whose source the kernel's totals don't name. */
const struct source_counter pcie_switch_counter = {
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

void pcie_switch_observe(const struct cards *cards, struct card *card,
			 const struct card_reading *reading)
{
	const struct switch_errors *errors = &reading->switch_errors;
	struct error_sums *sums = &card->errors[ERRORS_OF_SWITCH];

	if (!errors->fatal.known)
		return;
	/* One error is one alarm, so the other cards below that root port see no rise. */
	if (first_card_below(cards, errors->root_port) != card)
		error_sums_forget_totals(sums);
	error_sums_add(sums, errors->root_port, 0, errors->fatal.value, reading->read_at);
	error_sums_sample(sums);
}

/* A card in two slots, such as Socket Direct, has one system GUID and shares its traffic out. */
static uint32_t slots_of(const struct cards *cards, const struct card *card)
{
	const char *guid = card->first->system_guid;
	uint32_t slots = 1;

	for (size_t i = 0; i < cards->device_count && guid_is_set(guid); i++) {
		const struct card_device *other = cards->devices[i];

		slots += other->card != card && other == other->card->devices[0] &&
			 text_equal(other->system_guid, guid);
	}
	return slots;
}

static void check_pcie(struct check *check, const struct cards *cards, const struct card *card)
{
	const struct pcie_reading *links = NULL;
	uint32_t rate = 0;

	/* The fastest port and not their sum: few cards are built to fill all ports at once. */
	for (size_t i = 0; i < card->device_count; i++) {
		const struct card_reading *values = values_of(card->devices[i]);

		rate = MAX(rate, card->devices[i]->rate);
		if (!links && values->pcie.link_count)
			links = &values->pcie;
	}
	if (links)
		pcie_check_links(check, ALARM_PCIE, links,
				 (struct pcie_demand){ .rate = rate / slots_of(cards, card),
						       .rate_unknown = !rate });
	if (card->errors) {
		error_sums_check(check, &card->errors[ERRORS_OF_LINK]);
		error_sums_check(check, &card->errors[ERRORS_OF_SWITCH]);
	}
}

/*
 * Whether to apply that kind's rules now. An alarm may come from any of the card's functions, so
 * until all have been read, this keeps the kind's alarms, and reports a read that hangs.
 */
static bool may_judge(struct check *check, const struct card *card, enum alarm_kind kind)
{
	const struct alarm_key key = check_key(check, kind);
	bool pending = false, found = false;

	if (!alarm_is_enabled(check->settings, kind))
		return false;
	for (size_t i = 0; i < card->device_count; i++) {
		const struct card_device *device = card->devices[i];

		if (device->state == READ_HANGS)
			check_not_ok(check, HEALTH_UNKNOWN,
				     "a read of its card's PCIe link, firmware or sensors hangs");
		pending |= device->is_target && device->state != WAS_READ;
		found |= device->was_found || device->reading;
	}
	if (found && !pending)
		return true;
	if (card->first->is_target)
		alarms_keep_all(check->alarms, &key);
	return false;
}

void card_check(struct check *check, const struct cards *cards, const struct card *card)
{
	if (may_judge(check, card, ALARM_PCIE))
		check_pcie(check, cards, card);
	if (may_judge(check, card, ALARM_FIRMWARE))
		firmware_check_reporters(check, card);
	if (may_judge(check, card, ALARM_HEAT))
		heat_check(check, card);
	if (alarm_is_enabled(check->settings, ALARM_FIRMWARE))
		firmware_check_version(check, card);
}
