/* Makes the host from the saved state, and the state to save from the host. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/text.h"
#include "health/ports/internal.h"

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

struct host *host_create(const struct settings *settings, const struct saved_state *saved,
			 struct moment now)
{
	struct host *host = xcalloc(1, sizeof(*host));

	host->verdict = NOT_CHECKED_YET;
	alarms_init(&host->alarms, saved);
	host_configure(host, settings);
	host->last_device_index = saved->last_device_index;
	FOR_EACH (device, saved->devices, saved->device_count)
		restore_device(host, device, now.monotonic);
	FOR_EACH (card, saved->cards, saved->card_count)
		restore_card(host, card);
	FOR_EACH (port, saved->ports, saved->port_count)
		restore_port(host, port, now.monotonic);
	origin_restore(host, saved, now.monotonic);
	history_restore(host, saved, now.monotonic);
	/* The state file has all of this already. */
	host->saved_revision = 0;
	return host;
}

void host_configure(struct host *host, const struct settings *settings)
{
	host->settings = settings;
	host->alarms.throttle.limit = settings->notify_limit;
	host->report_revision++;
	host->expectation_count = 0;
	FOR_EACH (device, host->devices, host->device_count)
		inventory_apply_settings(host, device);
}

static void save_device(const struct watched_device *device, bool origin_unknown,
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
		card->origin_unknown = origin_unknown;
		/*
		 * While the state may be another machine's, a new card's GUID is not saved: the
		 * next start would find that card, and take it for proof that the state is ours.
		 */
		if (!origin_unknown || !device->guid_is_new)
			TEXT_COPY(card->guid, device->guid);
		card->role = device->info.role;
	}
	FOR_EACH (port, device->ports, device->port_count)
		*ARRAY_APPEND(saved->ports, saved->port_count) =
			(struct saved_port){ port->index, port->seen_active, port->best_speed };
}

void host_save(const struct host *host, struct saved_state *saved)
{
	alarms_save(&host->alarms, saved);
	saved->last_device_index = host->last_device_index;
	FOR_EACH (device, host->devices, host->device_count) {
		save_device(device, host->alarms.outbox.held, saved);
		history_save(device, saved);
	}
}

void host_destroy(struct host *host)
{
	inventory_free(host);
	alarms_free(&host->alarms);
	free(host->added_rules);
	free(host->expectations);
	free(host);
}

void host_set_discoverable(struct host *host, bool discoverable)
{
	host->undiscoverable = !discoverable;
}

struct alarms *host_alarms(struct host *host)
{
	return &host->alarms;
}

uint64_t host_saved_revision(const struct host *host)
{
	return host->saved_revision + host->alarms.outbox.revision;
}

uint64_t host_report_revision(const struct host *host)
{
	return host->report_revision + host_saved_revision(host);
}

void host_changed(struct host *host, bool saved_too)
{
	host->report_revision++;
	host->saved_revision += saved_too;
}
