/*
 * Whether the saved state is this machine's, or came with another's disk image. Only the cards'
 * GUIDs can tell: an image brings its machine-id along, and DMI's UUID is for root alone.
 */
#include "base/alloc.h"
#include "base/log.h"
#include "health/ports/internal.h"

void origin_restore(struct host *host, const struct saved_state *saved, msec_t now)
{
	FOR_EACH (device, host->devices, host->device_count)
		if (saved->rebooted && device->has_rows && *device->guid)
			host->origin = ORIGIN_UNCONFIRMED;
	/* Setting a new machine up often restarts the agent within its first seconds. */
	for (size_t i = 0; i < saved->card_count; i++)
		if (saved->cards[i].origin_unknown)
			host->origin = ORIGIN_UNCONFIRMED;
	host->started = now;
	host->alarms.outbox.held = host->origin == ORIGIN_UNCONFIRMED;
}

static void release_events(struct host *host)
{
	host->saved_revision += host->alarms.outbox.held;
	host->alarms.outbox.held = false;
}

void origin_note_card(struct host *host, bool was_known)
{
	if (host->origin == ORIGIN_UNCONFIRMED || host->origin == ORIGIN_ONLY_NEW_CARDS)
		host->origin = was_known ? ORIGIN_OWN : ORIGIN_ONLY_NEW_CARDS;
	if (host->origin == ORIGIN_OWN)
		release_events(host);
}

static void drop_foreign_state(struct host *host, struct moment now)
{
	bool same_slots = true;

	log_info(
		"none of the cards in the saved state is here: it is another machine's, or they were all replaced; its alarms and expectations are dropped");
	FOR_EACH (device, host->devices, host->device_count) {
		same_slots &= device->attached || !device->has_rows;
		forget_device(host, device, now);
	}
	/* A new card in every slot may be this machine's repair, so its alarms get their clears. */
	alarms_drop_foreign(&host->alarms, same_slots, now);
	host->origin = ORIGIN_FOREIGN;
	host->saved_revision++;
}

/* Cards appear one by one at boot, and the first may be one that has been replaced. */
void origin_check(struct host *host, struct schedule *schedule)
{
	if (host->origin == ORIGIN_OWN || host->origin == ORIGIN_FOREIGN ||
	    !schedule_reached(schedule, host->started + host->settings->hold_down) ||
	    !(host->reconciled || host->undiscoverable))
		return;
	/* Without any card there is no evidence, and they may all have died. */
	if (host->origin == ORIGIN_ONLY_NEW_CARDS)
		drop_foreign_state(host, schedule->now);
	release_events(host);
}

bool host_state_was_foreign(const struct host *host)
{
	return host->origin == ORIGIN_FOREIGN;
}
