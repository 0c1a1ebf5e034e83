/*
 * Whether the saved state is this machine's, or came with another's disk image. Only the cards'
 * GUIDs can tell: an image brings its machine-id along, and DMI's UUID is for root alone.
 */
#include "base/log.h"
#include "health/ports/internal.h"

void origin_doubt(struct host *host, msec_t now)
{
	for (size_t i = 0; i < host->device_count; i++)
		if (host->devices[i]->has_rows && *host->devices[i]->guid)
			host->origin = ORIGIN_DOUBTED;
	host->started = now;
	host->alarms.outbox.held = host->origin == ORIGIN_DOUBTED;
}

void origin_note_card(struct host *host, bool was_known)
{
	if (host->origin == ORIGIN_DOUBTED || host->origin == ORIGIN_ONLY_NEW_CARDS)
		host->origin = was_known ? ORIGIN_OWN : ORIGIN_ONLY_NEW_CARDS;
	if (host->origin == ORIGIN_OWN)
		host->alarms.outbox.held = false;
}

static void disown(struct host *host, struct moment now)
{
	log_info(
		"none of the cards in the saved state is here, so it is another machine's; its alarms and expectations are dropped");
	for (size_t i = 0; i < host->device_count; i++)
		forget_device(host, host->devices[i], now);
	alarms_disown(&host->alarms, now);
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
		disown(host, schedule->now);
	host->alarms.outbox.held = false;
}

bool host_state_was_foreign(const struct host *host)
{
	return host->origin == ORIGIN_FOREIGN;
}
