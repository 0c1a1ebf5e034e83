/* The host into the state that survives a restart, and back. */
#include "base/alloc.h"
#include "base/text.h"
#include "health/ports/internal.h"

static void save_device(const struct watched_device *device, bool doubted,
			struct saved_state *saved)
{
	struct saved_device *known = ARRAY_APPEND(saved->devices, saved->device_count);

	known->index = device->index;
	TEXT_COPY(known->key, device->key);
	TEXT_COPY(known->name, device->info.name);
	known->virtual_function = device->info.virtual_function;
	known->expected = device->has_rows;
	if (!device->speeds_were_rates && !device->info.virtual_function) {
		struct saved_card *card = ARRAY_APPEND(saved->cards, saved->card_count);

		card->index = device->index;
		card->doubted = doubted;
		/* Or the next start would take a new card for proof that the state is ours. */
		if (!doubted || !device->guid_is_new)
			TEXT_COPY(card->guid, device->guid);
		card->role = device->info.role;
	}
	for (size_t i = 0; i < device->port_count; i++) {
		const struct watched_port *port = device->ports[i];

		*ARRAY_APPEND(saved->ports, saved->port_count) =
			(struct saved_port){ port->index, port->seen_active, port->best_speed };
	}
}

void host_save(const struct host *host, struct saved_state *saved)
{
	alarms_save(&host->alarms, saved);
	saved->last_device_index = host->last_device_index;
	for (size_t i = 0; i < host->device_count; i++) {
		save_device(host->devices[i], host->alarms.outbox.held, saved);
		history_save(host->devices[i], saved);
	}
}

static void restore_device(struct host *host, const struct saved_device *known, msec_t now)
{
	struct watched_device *device = inventory_add_device(host, known->index, now);

	TEXT_COPY(device->key, known->key);
	TEXT_COPY(device->info.name, known->name);
	/* If the card never shows up again, its alarm should still say which slot is empty. */
	if (text_starts(known->key, PCI_KEY)) {
		const char *address = known->key + strlen(PCI_KEY);

		TEXT_FORMAT(device->info.pci_address, "%.*s", (int)strcspn(address, " "), address);
	}
	device->info.virtual_function = known->virtual_function;
	device->has_rows = known->expected;
	device->identified = device->speeds_were_rates = true;
	inventory_apply_settings(host, device);
}

static void restore_card(struct host *host, const struct saved_card *known)
{
	struct watched_device *device = inventory_device(host, known->index);

	if (!device)
		return;
	TEXT_COPY(device->guid, known->guid);
	device->info.role = known->role;
	device->was_eswitch = known->role == DEVICE_ESWITCH;
	device->speeds_were_rates = false;
}

static void restore_port(struct host *host, const struct saved_port *known, msec_t now)
{
	struct watched_device *device = inventory_device(host, known->index / PORTS_PER_INDEX);

	if (!device)
		return;
	struct watched_port *port =
		inventory_port(host, device, known->index % PORTS_PER_INDEX, now);

	port->seen_active = known->seen_active;
	port->best_speed = known->best_speed;
}

void host_restore(struct host *host, const struct saved_state *saved, msec_t now)
{
	host->last_device_index = saved->last_device_index;
	for (size_t i = 0; i < saved->device_count; i++)
		restore_device(host, &saved->devices[i], now);
	for (size_t i = 0; i < saved->card_count; i++)
		restore_card(host, &saved->cards[i]);
	for (size_t i = 0; i < saved->port_count; i++)
		restore_port(host, &saved->ports[i], now);
	origin_restore(host, saved, now);
	history_restore(host, saved, now);
	/* The state file has all of this already. */
	host->saved_revision = 0;
}
