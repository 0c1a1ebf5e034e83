/*
 * The cards behind the host's devices. Readings go in; alarms and rows come out. The devices of one
 * card share its link, firmware and chip, so its alarms are all on the first that is monitored.
 */
#pragma once

#include "health/ports/host.h"
#include "model/card.h"

struct cards;

/* A device whose card is to be read. Valid only during the call that gets it. */
struct card_target {
	uint32_t index;
	const char *name, *address;
	unsigned revision; /* changes when its sysfs files must be looked up again */
};

/* Adds its rules to the host's checks. cards_configure() follows. */
struct cards *cards_create(struct host *host);
void cards_configure(struct cards *cards, const struct settings *settings);
void cards_destroy(struct cards *cards);

/* Follows the host's devices. Call it before each host_check(). True if the targets may differ. */
bool cards_update(struct cards *cards);
/* In the order of their indexes. */
void cards_visit_targets(const struct cards *cards,
			 void (*visit)(void *context, const struct card_target *target),
			 void *context);

void cards_observe(struct cards *cards, uint32_t index, const struct card_reading *reading);
/* Until the next reading its values are holes, and its alarms stay as they are. */
void cards_observe_hang(struct cards *cards, uint32_t index);

void cards_report(const struct cards *cards, struct card_report *report);
/* Worsens `unknown` if a card that the rules need has not been read yet. */
void cards_report_unread(const struct cards *cards, struct health *unknown);

/* Whether a threshold of that name is one of a card's. */
bool is_card_counter(const char *name);
