#include "collect/device_list.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"

static bool read_device(struct poller *poller, enum read_level level)
{
	return reader_run(((struct device_entry *)poller)->reader, level);
}

static void add_entry(struct device_list *list, const char *name, msec_t now)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->entries[i]->state != ENTRY_REMOVED &&
		    text_equal(list->entries[i]->name, name))
			return;
	if (list->count >= MAX_DEVICES || strlen(name) >= NAME_SIZE) {
		if (!list->warned_of_limit)
			log_warning(
				"skipping %s and any more like it: the limit is %d devices, with names of up to %d bytes",
				name, MAX_DEVICES, NAME_SIZE - 1);
		list->warned_of_limit = true;
		return;
	}
	struct device_entry *entry = xcalloc(1, sizeof(*entry));

	poller_init(&entry->poller, read_device, list->epoch, now);
	entry->name = xstrdup(name);
	entry->reader = reader_create(list->settings, name, &list->budget);
	*ARRAY_APPEND(list->entries, list->count) = entry;
}

static void detach(struct device_list *list, struct device_entry *entry, enum entry_state state)
{
	if (entry->index) {
		host_detach(list->host, entry->index);
		list->unreconciled = true;
	}
	entry->index = 0;
	entry->state = state;
	entry->unconfirmed = false;
}

void device_list_update(struct device_list *list, const struct listing *names, msec_t now)
{
	const struct filter *filter = &list->settings->devices;

	for (size_t i = 0; i < list->count; i++) {
		struct device_entry *entry = list->entries[i];

		if (!listing_has(names, entry->name) || !filter_passes(filter, entry->name))
			detach(list, entry, ENTRY_REMOVED);
	}
	for (size_t i = 0; i < names->count; i++)
		if (filter_passes(filter, names->names[i]))
			add_entry(list, names->names[i], now);
}

void device_list_purge(struct device_list *list, struct pool *pool)
{
	for (size_t i = list->count; i--;) {
		struct device_entry *entry = list->entries[i];

		if (entry->state != ENTRY_REMOVED ||
		    (entry->poller.in_pool && !pool_recall(pool, &entry->poller.job)))
			continue;
		ARRAY_REMOVE(list->entries, list->count, i);
		reader_destroy(entry->reader);
		free(entry->name);
		free(entry);
	}
}

/* When two devices swap names, the one that is read first must wait for its index to be free. */
static void confirm_old_names(struct device_list *list, const struct device_info *info)
{
	for (size_t i = 0; i < list->count && *info->key; i++) {
		struct device_entry *other = list->entries[i];

		if (other->index && host_recognizes(list->host, other->index, info)) {
			other->unconfirmed = true;
			poller_request(&other->poller, READ_IDENTITY);
		}
	}
}

void device_list_observe(struct device_list *list, struct device_entry *entry, struct moment now)
{
	const struct device_reading *reading = reader_reading(entry->reader);

	if (!reading->level) { /* we had no descriptors to read it with */
		entry->state = entry->index ? ENTRY_ATTACHED : ENTRY_DETACHED;
	} else if (reading->status == DEVICE_GONE) {
		detach(list, entry, ENTRY_DETACHED);
	} else if (entry->index && host_recognizes(list->host, entry->index, &reading->info)) {
		entry->state = ENTRY_ATTACHED;
		host_observe(list->host, entry->index, reading, entry->poller.result.periodic, now);
	} else {
		detach(list, entry, ENTRY_AWAITING_INDEX);
		confirm_old_names(list, &reading->info);
	}
}

static bool needs_index(const struct device_entry *entry)
{
	return entry->state == ENTRY_NEW || entry->state == ENTRY_AWAITING_INDEX;
}

static void take_index(struct device_list *list, struct device_entry *entry, uint32_t index,
		       struct moment now)
{
	entry->index = index;
	if (!index) {
		if (!list->warned_of_limit)
			log_warning(
				"skipping %s: the limit is %d devices, those that are gone included; see rdma-snmpctl forget",
				entry->name, MAX_DEVICES);
		list->warned_of_limit = true;
		entry->state = ENTRY_DETACHED;
	} else if (entry->state == ENTRY_NEW) {
		entry->state = ENTRY_ATTACHED_BY_NAME;
	} else {
		entry->state = ENTRY_ATTACHED;
		host_observe(list->host, index, reader_reading(entry->reader), false, now);
	}
}

static void attach_together(struct device_list *list, struct moment now)
{
	struct attachment *attachments = NULL;
	size_t count = 0;

	for (size_t i = 0; i < list->count; i++) {
		const struct device_entry *entry = list->entries[i];

		if (needs_index(entry))
			*ARRAY_APPEND(attachments, count) = (struct attachment){
				.name = entry->name,
				.info = entry->state == ENTRY_NEW
						? NULL
						: &reader_reading(entry->reader)->info,
			};
	}
	if (count)
		host_attach(list->host, attachments, count, now);
	for (size_t i = 0, next = 0; next < count; i++)
		if (needs_index(list->entries[i]))
			take_index(list, list->entries[i], attachments[next++].index, now);
	free(attachments);
}

bool device_list_attach(struct device_list *list, bool complete, struct moment now)
{
	for (size_t i = 0; i < list->count; i++) {
		const struct device_entry *entry = list->entries[i];

		if ((entry->state == ENTRY_NEW && !entry->poller.slow) ||
		    (entry->unconfirmed && !entry->stuck))
			return false;
	}
	attach_together(list, now);
	/* A device that seems gone may yet turn out to be one whose first read is under way. */
	for (size_t i = 0; i < list->count; i++)
		complete &= list->entries[i]->state != ENTRY_ATTACHED_BY_NAME ||
			    list->entries[i]->stuck;
	if (!complete || !list->unreconciled)
		return false;
	list->unreconciled = false;
	return host_reconcile(list->host, now);
}
