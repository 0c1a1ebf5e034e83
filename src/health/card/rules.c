/* Which rules apply to a card, and when there is enough to judge it by. */
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "health/card/internal.h"
#include "health/card/standing.h"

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
	const struct alarm_key owner = card_key(card, ALARM_PCIE);
	const struct pcie_reading *links = NULL;
	uint32_t rate = 0;

	/* The fastest port and not their sum: few cards are built to fill all ports at once. */
	for (size_t i = 0; i < card->device_count; i++) {
		const struct card_reading *values = values_of(card->devices[i]);

		rate = MAX(rate, card->devices[i]->rate);
		if (!links && values && values->pcie.link_count)
			links = &values->pcie;
	}
	if (links)
		pcie_check_links(check, &owner, links,
				 (struct pcie_demand){ .rate = rate / slots_of(cards, card),
						       .rate_unknown = !rate });
	if (card->errors) {
		error_sums_check(check, &card->errors->pcie);
		error_sums_check(check, &card->errors->pcie_switch);
	}
}

static void check_reporters(struct check *check, const struct cards *cards, const struct card *card)
{
	(void)cards;
	firmware_check_reporters(check, card);
}

static void check_heat(struct check *check, const struct cards *cards, const struct card *card)
{
	(void)cards;
	heat_check(check, card);
}

/* An alarm may come from any of the card's functions, so none ends before all have been read. */
static bool can_be_judged(const struct card *card, bool *hangs)
{
	bool pending = false, found = false;

	for (size_t i = 0; i < card->device_count; i++) {
		const struct card_device *device = card->devices[i];

		*hangs |= device->state == READ_HANGS;
		pending |= device->is_target && device->state != WAS_READ;
		found |= device->was_found || device->reading;
	}
	return found && !pending;
}

void card_check(struct check *check, const struct cards *cards, const struct card *card)
{
	static const struct {
		enum alarm_kind kind;
		void (*check)(struct check *, const struct cards *, const struct card *);
	} rules[] = {
		{ ALARM_PCIE, check_pcie },
		{ ALARM_FIRMWARE, check_reporters },
		{ ALARM_HEAT, check_heat },
	};
	bool hangs = false, judged = can_be_judged(card, &hangs);

	for (size_t i = 0; i < COUNT_OF(rules); i++) {
		const struct alarm_key owner = card_key(card, rules[i].kind);

		if (!settings_enable(check->settings, owner.kind))
			continue;
		if (hangs)
			check_not_ok(check, HEALTH_UNKNOWN,
				     "a read of its card's PCIe link, firmware or sensors hangs");
		if (judged)
			rules[i].check(check, cards, card);
		else if (card->first->is_target)
			standing_keep(check, &owner);
	}
	if (settings_enable(check->settings, ALARM_FIRMWARE))
		firmware_check_version(check, card);
}
