/* Questions about the alarms that are active, for rules that don't know their keys. */
#pragma once

#include "health/alarms/check.h"

/*
 * While there is no reading to judge: leaves as they are the alarms with the entity and kind of
 * this key, and with its variant if it has one.
 */
void standing_keep(struct check *check, const struct alarm_key *like);
/* Whether any entity has an alarm with the counter and variant of this key. */
bool standing_anywhere(const struct check *check, const struct alarm_key *key);
