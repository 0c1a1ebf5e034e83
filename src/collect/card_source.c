/* The cards behind the devices: PCIe, firmware health and heat. It runs after the ports' source. */
#include <stdlib.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"
#include "base/watchdog.h"
#include "collect/source.h"
#include "health/card/cards.h"
#include "pci/card_reader.h"
#include "sysfs/discovery.h"

struct card_entry {
	struct card_reader reader; /* must be first: we cast from its job to the entry */
	uint32_t index;
	char name[NAME_SIZE];
	unsigned revision, reader_revision; /* the card_target's; the last that the reader got */
	struct watchdog watchdog;
	bool hangs;
	bool dropped; /* it is freed when it comes back from the pool */
};

struct card_state {
	struct cards *cards;
	const struct settings *settings;
	struct pool *pool;
	msec_t epoch, now;
	bool is_live, reconfigured;
	uint64_t read_errors;
	struct card_entry **entries; /* by index; all are in the pool */
	size_t count;
	size_t position; /* while following the targets: the entries before it are up to date */
};

static void *create(struct host *host, const struct saved_state *saved, struct loop *loop)
{
	struct card_state *state = xcalloc(1, sizeof(*state));

	(void)saved;
	state->cards = cards_create(host);
	state->pool = pool_create("card", loop);
	/* The port source has the same epoch, so one wake-up serves both kinds of sample. */
	state->epoch = loop->schedule.now.monotonic;
	return state;
}

static void configure(void *self, struct settings *settings, msec_t now)
{
	struct card_state *state = self;

	(void)now;
	/* A reload can't change the root. */
	if (!state->settings)
		state->is_live = discovery_is_live(settings->sysfs);
	state->settings = settings;
	state->reconfigured = true;
	cards_configure(state->cards, settings);
}

static void submit(struct card_state *state, struct card_entry *entry)
{
	struct card_reader *reader = &entry->reader;
	msec_t due = state->now;

	if (entry->reader_revision == entry->revision)
		due = card_reader_due(reader, state->epoch, state->settings->sample_interval);
	else
		card_reader_set_device(reader, state->settings->sysfs, entry->name);
	entry->reader_revision = entry->revision;
	pool_submit(state->pool, &reader->job, due);
}

static void free_entry(struct card_entry *entry)
{
	card_reader_free(&entry->reader);
	free(entry);
}

static void drop_entry(struct card_state *state)
{
	struct card_entry *entry = state->entries[state->position];

	ARRAY_REMOVE(state->entries, state->count, state->position);
	entry->dropped = true;
	if (pool_recall(state->pool, &entry->reader.job))
		free_entry(entry);
}

static void follow_target(void *context, const struct card_target *target)
{
	struct card_state *state = context;
	struct card_entry *entry = NULL;

	while (!entry && state->position < state->count &&
	       state->entries[state->position]->index <= target->index) {
		struct card_entry *known = state->entries[state->position];

		if (known->index == target->index &&
		    text_equal(known->reader.address, target->address))
			entry = known;
		else
			drop_entry(state);
	}
	bool is_new = !entry;

	if (is_new) {
		entry = xcalloc(1, sizeof(*entry));
		entry->index = target->index;
		card_reader_init(&entry->reader, state->is_live, target->address);
		*ARRAY_INSERT(state->entries, state->count, state->position) = entry;
	}
	state->position++;
	if (entry->revision == target->revision)
		return;
	entry->revision = target->revision;
	TEXT_COPY(entry->name, target->name);
	if (is_new || pool_recall(state->pool, &entry->reader.job))
		submit(state, entry);
}

static void follow_targets(struct card_state *state)
{
	state->position = 0;
	cards_visit_targets(state->cards, follow_target, state);
	while (state->position < state->count)
		drop_entry(state);
}

static void take_result(struct card_state *state, struct card_entry *entry)
{
	const struct probe *probe = &entry->reader.probe;

	state->read_errors += probe->errors;
	/* What a read got before it hung is stale. A lack of descriptors says nothing of a card. */
	if (entry->hangs)
		entry->reader_revision = 0;
	else if (!probe->out_of_descriptors)
		cards_observe(state->cards, entry->index, &entry->reader.reading);
	entry->hangs = false;
	submit(state, entry);
}

static void run(void *self, struct loop *loop)
{
	struct card_state *state = self;

	state->now = loop->schedule.now.monotonic;
	if (cards_update(state->cards) || state->reconfigured)
		follow_targets(state);
	state->reconfigured = false;
	for (struct card_entry *entry; (entry = (struct card_entry *)pool_collect(state->pool));) {
		if (entry->dropped)
			free_entry(entry);
		else
			take_result(state, entry);
	}
	pool_run(state->pool, loop);
	for (size_t i = 0; i < state->count; i++) {
		struct card_entry *entry = state->entries[i];

		if (entry->hangs ||
		    !watchdog_expired(
			    &entry->watchdog,
			    job_busy_since(&entry->reader.job, entry->reader.probe.last_progress),
			    &loop->schedule))
			continue;
		log_warning("%s: a read of its card hangs; PCIe, firmware and heat are holes",
			    entry->name);
		entry->hangs = true;
		cards_observe_hang(state->cards, entry->index);
	}
}

static void report(void *self, struct snapshot *snapshot)
{
	const struct card_state *state = self;

	cards_report(state->cards, &snapshot->cards);
	cards_report_unread(state->cards, &snapshot->unknown);
	snapshot->read_errors += state->read_errors;
}

const struct source card_source = {
	.create = create,
	.configure = configure,
	.run = run,
	.report = report,
};
