/* Which devices there are, and which of them are one card. */
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/text.h"
#include "health/card/internal.h"
#include "health/ports/view.h"

static int compare_index(const void *index, const void *entry)
{
	return compare_u32(index, &(*(struct card_device *const *)entry)->index);
}

static struct card_device *find_device(const struct cards *cards, uint32_t index)
{
	struct card_device **found =
		ARRAY_FIND(&index, cards->devices, cards->device_count, compare_index);

	return found ? *found : NULL;
}

static void configure_error_sums(const struct cards *cards, struct card *card)
{
	if (card->first)
		FOR_EACH (sums, card->errors, card->error_count)
			error_sums_configure(sums, cards->settings, SCOPE_DEVICE,
					     card->first->index, card->first->name);
}

static void create_error_sums(const struct cards *cards, struct card *card)
{
	const struct error_sums empty[] = {
		[ERRORS_OF_LINK] = pcie_error_sums(ALARM_PCIE),
		[ERRORS_OF_SWITCH] = { ALARM_PCIE, &pcie_switch_counter, .count = 1 },
		[ERRORS_OF_FIRMWARE] = { ALARM_FIRMWARE, &firmware_counter, .count = 1 },
	};

	card->error_count = COUNT_OF(empty);
	card->errors = xcopy(empty, card->error_count, sizeof(*empty));
	configure_error_sums(cards, card);
}

/*
 * Whether a monitored device has the same PCI function, and so is read in its place. The device
 * for a card's planes is such a case.
 */
static bool is_covered(const struct card *card, const struct card_device *device)
{
	for (size_t i = 0; i < card->device_count && !device->monitored; i++)
		if (card->devices[i]->monitored &&
		    text_equal(card->devices[i]->address, device->address))
			return true;
	return false;
}

static void assign_roles(struct cards *cards, struct card *card)
{
	card->first = NULL;
	for (size_t i = 0; i < card->device_count; i++) {
		struct card_device *device = card->devices[i];

		if (!card->first && device->monitored)
			card->first = device;
		device->is_target = *device->address && !is_covered(card, device);
		if (!device->is_target)
			device->state = NOT_READ_YET;
		host_recheck(cards->host, device->index);
	}
	configure_error_sums(cards, card);
	cards->targets_changed = true;
}

/* The addresses of one slot differ only in their last digit. */
static bool share_a_slot(const char *a, const char *b)
{
	return *a && strlen(a) == strlen(b) && !strncmp(a, b, strlen(a) - 1);
}

static struct card_device *add_device(struct cards *cards, uint32_t index, const char *address)
{
	struct card_device *device = xcalloc(1, sizeof(*device));
	size_t position = 0, in_card = 0;

	device->index = index;
	TEXT_COPY(device->address, address);
	for (size_t i = 0; i < cards->device_count; i++) {
		const struct card_device *other = cards->devices[i];

		position += other->index < index;
		if (share_a_slot(other->address, address)) {
			device->card = other->card;
			in_card += other->index < index;
		}
	}
	if (!device->card)
		device->card = xcalloc(1, sizeof(*device->card));
	*ARRAY_INSERT(device->card->devices, device->card->device_count, in_card) = device;
	return *ARRAY_INSERT(cards->devices, cards->device_count, position) = device;
}

static void free_card(struct card *card)
{
	FOR_EACH (sums, card->errors, card->error_count)
		error_sums_free(sums);
	free(card->errors);
	free(card->devices);
	free(card);
}

static void remove_device(struct cards *cards, size_t position)
{
	struct card_device *device = cards->devices[position];
	struct card *card = device->card;
	size_t in_card = 0;

	while (card->devices[in_card] != device)
		in_card++;
	ARRAY_REMOVE(card->devices, card->device_count, in_card);
	ARRAY_REMOVE(cards->devices, cards->device_count, position);
	assign_roles(cards, card);
	if (!card->device_count)
		free_card(card);
	card_reading_free(device->reading);
	tracker_free(&device->totals);
	free(device);
}

/* The host's devices and ours are both in the order of their indexes. */
struct merge {
	struct cards *cards;
	size_t position; /* ours before this one are up to date */
};

static void merge_device(void *context, const struct device_view *view, struct check *check)
{
	struct merge *merge = context;
	struct cards *cards = merge->cards;
	const char *address = view->info->pci_address;
	struct card_device *device = NULL;

	(void)check;
	if (view->info->virtual_function)
		return;
	while (!device && merge->position < cards->device_count &&
	       cards->devices[merge->position]->index <= view->index) {
		struct card_device *known = cards->devices[merge->position];

		if (known->index == view->index && text_equal(known->address, address))
			device = known;
		else
			remove_device(cards, merge->position);
	}
	if (!device)
		device = add_device(cards, view->index, address);
	merge->position++;
	if (device->status == view->status && device->monitored == view->monitored &&
	    text_equal(device->name, view->info->name) &&
	    text_equal(device->firmware, view->info->firmware) &&
	    text_equal(device->system_guid, view->info->system_guid))
		return;
	device->status = view->status;
	device->monitored = view->monitored;
	TEXT_COPY(device->name, view->info->name);
	TEXT_COPY(device->firmware, view->info->firmware);
	TEXT_COPY(device->system_guid, view->info->system_guid);
	device->revision = ++cards->last_revision;
	assign_roles(cards, device->card);
}

bool cards_update(struct cards *cards)
{
	struct merge merge = { .cards = cards };

	if (cards->host_revision == host_report_revision(cards->host))
		return false;
	cards->host_revision = host_report_revision(cards->host);
	cards->targets_changed = false;
	host_visit(cards->host, (struct host_visitor){ .device = merge_device, .context = &merge });
	while (merge.position < cards->device_count)
		remove_device(cards, merge.position);
	return cards->targets_changed;
}

void cards_visit_targets(const struct cards *cards,
			 void (*visit)(void *context, const struct card_target *target),
			 void *context)
{
	for (size_t i = 0; i < cards->device_count; i++) {
		const struct card_device *device = cards->devices[i];

		if (device->is_target)
			visit(context, &(struct card_target){ device->index, device->name,
							      device->address, device->revision });
	}
}

static uint32_t data_rate(const struct port_view *port)
{
	const struct link *link = port->link;
	/* InfiniBand up to QDR gives its signalling rate, of which 8b/10b leaves 80% for data. */
	bool is_coded = port->info->layer == LAYER_INFINIBAND && link->width > 0 &&
			link->speed / (uint32_t)link->width <= 10000;
	uint32_t fastest_member = 0;

	/* A bond's speed is the sum of several ports'. */
	for (size_t i = 0; port->bond && i < port->bond->member_count; i++)
		fastest_member = MAX(fastest_member, port->bond->members[i].speed);
	if (port->bond)
		return fastest_member;
	return is_coded ? link->speed / 10 * 8 : link->speed;
}

static void check_port(void *context, const struct port_view *port, struct check *check)
{
	struct card_device *device = find_device(context, port->device.index);

	(void)check;
	if (device)
		device->rate_found = MAX(device->rate_found, data_rate(port));
}

static void check_device(void *context, const struct device_view *view, struct check *check)
{
	struct card_device *device = find_device(context, view->index);

	if (!device)
		return;
	if (device->rate_found)
		device->rate = device->rate_found;
	device->rate_found = 0;
	if (device == device->card->first)
		card_check(check, context, device->card);
}

static void repaired(void *context, const struct device_view *view, const struct port_view *port,
		     struct check *check)
{
	const struct card_device *device = find_device(context, view->index);

	if (!port && device)
		FOR_EACH (sums, device->card->errors, device->card->error_count)
			error_sums_restart(check, sums);
}

struct cards *cards_create(struct host *host)
{
	struct cards *cards = xcalloc(1, sizeof(*cards));

	cards->host = host;
	host_add_rules(host, (struct host_visitor){ .device = check_device,
						    .port = check_port,
						    .repaired = repaired,
						    .context = cards });
	return cards;
}

void cards_configure(struct cards *cards, const struct settings *settings)
{
	cards->settings = settings;
	for (size_t i = 0; i < cards->device_count; i++) {
		cards->devices[i]->revision = ++cards->last_revision;
		configure_error_sums(cards, cards->devices[i]->card);
	}
}

void cards_destroy(struct cards *cards)
{
	while (cards->device_count)
		remove_device(cards, cards->device_count - 1);
	free(cards->devices);
	free(cards);
}

static void set_state(struct cards *cards, struct card_device *device, enum reading_state state)
{
	if (device->state != state)
		host_changed(cards->host, false);
	device->state = state;
	if (device->card->first)
		host_recheck(cards->host, device->card->first->index);
}

void cards_observe(struct cards *cards, uint32_t index, const struct card_reading *reading)
{
	struct card_device *device = find_device(cards, index);

	if (!device)
		return;
	struct card *card = device->card;
	bool has_values = card_reading_has_values(reading);

	set_state(cards, device, WAS_READ);
	device->was_found = reading->pcie.read_at;
	device->reporters_known = reading->reporters_known;
	card_reading_free(device->reading);
	device->reading = has_values ? card_reading_copy(reading) : NULL;
	if (!has_values)
		return;
	if (!card->errors)
		create_error_sums(cards, card);
	card_track_totals(device, reading);
	pcie_observe(&card->errors[ERRORS_OF_LINK], &reading->pcie);
	pcie_switch_observe(cards, card, reading);
	firmware_observe(&card->errors[ERRORS_OF_FIRMWARE], device->address, reading);
}

void cards_observe_hang(struct cards *cards, uint32_t index)
{
	struct card_device *device = find_device(cards, index);

	if (device)
		set_state(cards, device, READ_HANGS);
}

bool is_card_counter(const char *name)
{
	for (enum aer_class kind = 0; kind < AER_CLASSES; kind++)
		if (text_equal(name, pcie_counters[kind].name))
			return true;
	return text_equal(name, pcie_switch_counter.name) ||
	       text_equal(name, firmware_counter.name);
}
