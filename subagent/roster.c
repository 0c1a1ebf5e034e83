#include "roster.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"

void roster_release(struct roster *roster, struct slot *slot)
{
	if (slot->index)
		host_detach(roster->host, slot->index);
	roster->unsettled |= slot->index != 0;
	slot->index = 0;
	slot->arriving = slot->doubted = slot->guessed = false;
}

void roster_drop(struct roster *roster, struct slot *slot)
{
	size_t position = 0;

	while (roster->slots[position] != slot)
		position++;
	ARRAY_REMOVE(roster->slots, roster->count, position);
	slot_destroy(slot);
}

static void add_slot(struct roster *roster, const char *name)
{
	for (size_t i = 0; i < roster->count; i++)
		if (roster->slots[i]->listed && text_equal(roster->slots[i]->name, name))
			return;
	if (roster->count >= MAX_DEVICES || strlen(name) >= NAME_SIZE) {
		if (!roster->warned_of_limit)
			log_warning(
				"skipping %s and any more like it: the limit is %d devices, with names of up to %d bytes",
				name, MAX_DEVICES, NAME_SIZE - 1);
		roster->warned_of_limit = true;
		return;
	}
	*ARRAY_APPEND(roster->slots, roster->count) =
		slot_create(name, roster->settings, &roster->budget);
}

void roster_update(struct roster *roster, const struct listing *names)
{
	const struct filter *filter = &roster->settings->devices;

	for (size_t i = roster->count; i--;) {
		struct slot *slot = roster->slots[i];

		if (listing_has(names, slot->name) && filter_passes(filter, slot->name))
			continue;
		roster_release(roster, slot);
		slot->listed = false;
		if (!slot->running)
			roster_drop(roster, slot);
	}
	for (size_t i = 0; i < names->count; i++)
		if (filter_passes(filter, names->names[i]))
			add_slot(roster, names->names[i]);
}

/* When two devices swap names, the one that is read first must wait for its index to be free. */
void roster_arrive(struct roster *roster, struct slot *slot)
{
	const struct device_info *info = &slot->reading->info;

	slot->arriving = true;
	for (size_t i = 0; i < roster->count && *info->key; i++) {
		struct slot *other = roster->slots[i];

		if (other->index && host_recognizes(roster->host, other->index, info)) {
			other->doubted = true;
			other->wanted = READ_IDENTITY;
		}
	}
}

bool roster_admit(struct roster *roster, struct moment now)
{
	size_t count = 0;

	for (size_t i = 0; i < roster->count; i++) {
		const struct slot *slot = roster->slots[i];

		if ((slot->arriving && !slot->reading && !slot_is_late(slot, now.monotonic)) ||
		    (slot->doubted && !slot->stuck))
			return false;
		count += slot->arriving;
	}
	if (!count)
		return true;

	struct attachment *attachments = xcalloc(count, sizeof(*attachments)),
			  *attachment = attachments;
	struct device_info *names_only = xcalloc(count, sizeof(*names_only));

	for (size_t i = 0; i < roster->count; i++) {
		const struct slot *slot = roster->slots[i];
		struct device_info *name_only = &names_only[attachment - attachments];

		if (!slot->arriving)
			continue;
		TEXT_COPY(name_only->name, slot->name);
		*attachment++ =
			(struct attachment){ slot->reading ? &slot->reading->info : name_only,
					     slot->reading != NULL, 0 };
	}
	host_attach(roster->host, attachments, count, now);
	attachment = attachments;
	for (size_t i = 0; i < roster->count; i++) {
		struct slot *slot = roster->slots[i];

		if (!slot->arriving)
			continue;
		slot->arriving = false;
		slot->index = attachment++->index;
		slot->guessed = slot->index && !slot->reading;
		if (slot->index && slot->reading)
			host_observe(roster->host, slot->index, slot->reading, false, now);
		if (!slot->index && !roster->warned_of_limit)
			log_warning(
				"skipping %s: the limit is %d devices, those that are gone included; see rdma-snmpctl forget",
				slot->name, MAX_DEVICES);
		roster->warned_of_limit |= !slot->index;
	}
	free(attachments);
	free(names_only);
	return true;
}

bool roster_is_guessing(const struct roster *roster)
{
	for (size_t i = 0; i < roster->count; i++)
		if (roster->slots[i]->guessed && !roster->slots[i]->stuck)
			return true;
	return false;
}
